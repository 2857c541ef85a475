"""Print the benchmark table. A part that needs data or a peer runs only if it is given."""

import argparse
import importlib
import os
import platform
import sys

# Each part, and the options that it needs.
PARTS = {
    "step": (),
    "pipeline": (),
    "memory": (),
    "interfaces": (),
    "labels": (),
    "recipes": ("lsp", "extended"),
    "movenet": ("lsp", "movenet"),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--lsp", help="the Leeds Sports Pose folder")
parser.add_argument("--extended", help="the LSP-extended folder")
parser.add_argument("--movenet", help="MoveNet Lightning's int8 .tflite file")
parser.add_argument("--footage", nargs="*", default=[], help="other labelled people, to score both models on")
parser.add_argument("--steps", type=int, default=1600, help="of the default recipe; the plain one gets 3 times as long")
parser.add_argument("--torch-python", default=sys.executable, help="a Python with the `benchmark` extra")
args = parser.parse_args()
if unknown := set(args.parts) - PARTS.keys():
    parser.error(f"no such part: {unknown.pop()}")

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
print("\n| What | Figure |\n| --- | --- |")
for part in args.parts or PARTS:
    if missing := [option for option in PARTS[part] if not getattr(args, option)]:
        print(f"| {part} | not run: needs --{' and --'.join(missing)} |")
        continue
    for what, figure in importlib.import_module(f"benchmarks.{part}").rows(args):
        print(f"| {what} | {figure} |", flush=True)
