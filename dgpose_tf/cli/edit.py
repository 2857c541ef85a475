"""Redraw a subject with its pose changed. Moves are in shares of the subject's longer side."""

import argparse

from dgpose_tf.cli import drawing
from dgpose_tf.errors import DGPoseError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=drawing.SOURCE_HELP)
    parser.add_argument("--height", type=float, default=1.0, help="a factor")
    parser.add_argument("--width", type=float, default=1.0, help="a factor")
    step = {"nargs": 3, "action": "append", "default": [], "metavar": ("NAME", "RIGHT", "DOWN")}
    parser.add_argument("--move", help="move a joint, a part, or `body`", **step)  # type: ignore[arg-type]
    parser.add_argument("--detach", help="cut a part off and move it", **step)  # type: ignore[arg-type]
    parser.add_argument("--hide", nargs="+", default=[], metavar="NAME", help="leave out these joints and parts")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="leave out all but these")
    parser.add_argument("--copies", type=int, choices=range(1, 9), default=1, metavar="N", help="up to 8, side by side")
    drawing.add_generator(parser)


def _steps(options: list[list[str]]) -> list[tuple[str, float, float]]:
    try:
        return [(name, float(right), float(down)) for name, right, down in options]
    except ValueError as error:
        raise DGPoseError(f"a move is a name and two numbers: {error}") from None


def run(args: argparse.Namespace) -> None:
    moves, cuts, generator = _steps(args.move), _steps(args.detach), drawing.generator(args)
    subject = generator.with_pose(next(drawing.subjects(args.input)))
    pose, pieces = subject[1].with_skeleton(generator.skeleton).scaled(args.height, args.width), []
    for name, right, down in moves:
        pose = pose.moved(right, down) if name == "body" else pose.moved(right, down, name)
    pose = (pose.only(*args.only) if args.only else pose).hidden(*args.hide)
    for name, right, down in cuts:
        pose, piece = pose.detached(name, right, down)
        pieces.append(piece)
    places = [1.25 * ((index + 0.5) / args.copies - 0.5) for index in range(args.copies)]
    poses = [part.moved(place, 0) for place in places for part in (pose, *pieces)]
    drawing.save(args.out, [generator.transfer(subject, poses)])
