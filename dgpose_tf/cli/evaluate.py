"""Score a model against labels: PCK by joint, its curve, and OKS AP."""

import argparse

from dgpose_tf.cli.options import add_data, add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_model(parser)
    parser.add_argument(
        "--out", metavar="FOLDER", help="a new folder for the figures as JSON, and their plots"
    )
    parser.add_argument(
        "--all", action="store_true", help="score every picture, even those meant for training"
    )


def run(args: argparse.Namespace) -> None:
    import dgpose_tf as dg
    from dgpose_tf.files import refuse_existing
    from dgpose_tf.runs.folder import unseen_pictures

    if args.out:
        refuse_existing(args.out)
    data = dg.load_dataset(args.data, images=args.images)
    data, which = (data, "all") if args.all else unseen_pictures(data, args.model)
    report = dg.evaluate(args.model, data)
    print(f"{len(data)} pictures: {which}\n{report}")
    if args.out:
        report.save(args.out)
