"""Score a model against labels: PCK and OKS AP of its poses; L1, PSNR and SSIM of its reconstructions."""

import argparse
from typing import Any

from dgpose_tf.cli.options import add_data, add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_model(parser)
    parser.add_argument("--out", metavar="FOLDER", help="a new folder for the figures as JSON, and their plots")
    parser.add_argument("--judge", metavar="MODEL", help="an outside estimator that scores the reconstructed poses")
    parser.add_argument("--all", action="store_true", help="score every picture, even those meant for training")


def run(args: argparse.Namespace) -> None:
    import dgpose_tf as dg
    from dgpose_tf.files import atomic, refuse_existing
    from dgpose_tf.locate import model_file
    from dgpose_tf.runs.folder import unseen_pictures

    if args.out:
        refuse_existing(args.out)
    data = dg.load_dataset(args.data, images=args.images)
    data, which = (data, "all") if args.all else unseen_pictures(data, args.model)
    file = model_file(args.model, shipped="estimator.tflite")
    model: Any = file if file.suffix.lower() == ".tflite" and not args.judge else dg.load_model(args.model)
    reports = [dg.evaluate(model, data)] if not hasattr(model, "decoder") or "pck" in model.logs else []
    if args.judge or hasattr(model, "decoder"):
        reports.append(dg.evaluate_pictures(model, data, args.judge))
    print(f"{len(data)} pictures: {which}", *reports, sep="\n\n")
    if args.out:
        with atomic(args.out) as folder:
            for report in reports:
                report.write(folder)
