"""Write labels of any known format as COCO, DeepLabCut or YOLO."""

import argparse

from dgpose_tf.cli.inspect import add_data_arguments, count, load_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument(
        "--out",
        required=True,
        metavar="FILE",
        help="NAME.json (COCO), NAME.csv (DeepLabCut) or NAME.yaml (YOLO)",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.0,
        metavar="SCORE",
        help="write a model's joints with a lower score as unlabelled (default: keep all)",
    )


def run(args: argparse.Namespace) -> None:
    from dgpose_tf.datasets.save import check_target, save_dataset

    check_target(args.out)
    dataset = load_data(args)
    save_dataset(dataset, args.out, threshold=args.threshold)
    print(f"Wrote {args.out}: {count(len(dataset), 'picture')}, {count(dataset.labelled.sum(), 'subject')}")
