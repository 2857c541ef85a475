"""Estimate pose in a picture, a folder of pictures or a video."""

import argparse
import sys

from dgpose_tf.cli.options import add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a picture, a folder or a video")
    add_model(parser)
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="new labels: .json (COCO), .csv (DeepLabCut) or .yaml (YOLO); without it, joints are printed",
    )
    parser.add_argument("--overlay", metavar="PATH", help="a new picture, folder or video with the poses drawn")
    parser.add_argument(
        "--box",
        action="append",
        nargs=4,
        type=float,
        metavar=("X", "Y", "W", "H"),
        help="a subject's box; repeat it for several subjects",
    )
    parser.add_argument("--no-smoothing", action="store_true", help="give each video frame's joints unfiltered")


def run(args: argparse.Namespace) -> int:
    import dgpose_tf as dg
    from dgpose_tf.datasets.pictures import describe
    from dgpose_tf.datasets.save import check_target, save_dataset
    from dgpose_tf.files import refuse_existing
    from dgpose_tf.inference.predictions import predict_files

    if args.out:
        check_target(args.out)
    if args.overlay:
        refuse_existing(args.overlay)
    estimator = dg.PoseEstimator(args.model)
    data, faults = predict_files(
        estimator, args.input, overlay=args.overlay, boxes=args.box, smooth=not args.no_smoothing
    )
    for fault in faults:
        print(f"dgpose: {fault}", file=sys.stderr)
    if not len(data):
        return 1
    if args.out:
        save_dataset(data, args.out, threshold=estimator.framing.threshold)
    else:
        width = max(map(len, data.skeleton.joints))
        for index, joints, scores in zip(data.picture_index, data.joints, data.scores, strict=True):
            print(describe(data.pictures[index]))
            for name, (x, y), score in zip(data.skeleton.joints, joints, scores, strict=True):
                print(f"  {name:{width}}  x {x:7.1f}  y {y:7.1f}  score {score:.2f}")
    found = len(set(data.picture_index.tolist()))
    unit = "picture" if data.pictures[0].frame is None else "frame"
    print(f"Found a subject in {found} of {len(data)} {unit}{'s' * (len(data) > 1)}.")
    return 1 if faults else 0
