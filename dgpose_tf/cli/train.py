"""Train a model on your labels. Repeating the command resumes."""

import argparse

from dgpose_tf.cli.options import add_data, quiet_native_logs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--out", required=True, metavar="RUN", help="the run folder")
    parser.add_argument(
        "--unlabelled",
        action="append",
        default=[],
        metavar="PATH",
        help="pictures or video with no labels; may be repeated",
    )
    parser.add_argument("--kind", choices=["semi", "conditional"], default="semi", help="the model (default: semi)")
    parser.add_argument("--preset", choices=["fast", "paper"], default="fast", help="its networks (default: fast)")
    parser.add_argument("--size", type=int, help="the side of a crop (default: 192 for fast semi, otherwise 64)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=float, help="how long to train (default: 10)")
    length.add_argument("--steps", type=int, help="or how many steps, for a result that repeats exactly")
    parser.add_argument("--batch-size", type=int, help="over all devices (default: 32 for fast, 64 for paper)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checkpoint-every", type=int, default=500, metavar="STEPS", help="(default: 500)")
    parser.add_argument(
        "--init",
        default="shipped",
        metavar="shipped|imagenet|PATH",
        help="the first weights; PATH is a run, a .keras file or a folder of ImageNet weights (default: shipped)",
    )


def run(args: argparse.Namespace) -> None:
    import dgpose_tf as dg
    from dgpose_tf.runs.folder import RunFolder

    minutes = 10.0 if args.minutes is None and args.steps is None else args.minutes
    rows = {"fast": 32, "paper": 64}[args.preset] if args.batch_size is None else args.batch_size
    settings = dg.Settings(args.kind, args.preset, args.steps, minutes, rows, args.seed, args.init, args.size)
    data = dg.load_dataset(args.data, args.unlabelled, images=args.images)
    with quiet_native_logs():
        from dgpose_tf.runs.train import train
    train(data, args.out, settings, checkpoint_every=args.checkpoint_every)
    folder = RunFolder(args.out)
    if (history := folder.history()) and "val_pck" in history[-1]:
        print(f"Held-out PCK@0.2 is {history[-1]['val_pck']:.1f}.")
    print(f"The model and its pictures are in {folder.path}")
