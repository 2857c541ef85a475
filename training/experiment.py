"""What the experiments on any data set share: their options, and a short run that is scored on held-out pictures."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import dgpose_tf as dg
from dgpose_tf.pose.geometry import bounds
from dgpose_tf.runs.settings import training_split


def parser(description: str, steps: int) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("data", nargs="+", help="label files or data set folders")
    result.add_argument("--out", required=True, help="a folder for the runs; repeating the command resumes them")
    result.add_argument("--preset", choices=["fast", "paper"], default="fast")
    result.add_argument("--steps", type=int, default=steps, help="of each run")
    result.add_argument("--batch-size", type=int, default=32)
    return result


def with_share_of_labels(data: dg.Dataset, share: float) -> dg.Dataset:
    """The training and validation parts. A training subject whose joints are hidden keeps the box around them."""
    train, held_out = training_split(data, seed=0)
    hidden = np.random.default_rng(0).random((len(train.joints), 1)) >= share
    low, high = bounds(train.joints)
    boxes = np.where(hidden, np.concatenate([low, high - low], 1), train.boxes)
    train = replace(train, joints=np.where(hidden[..., None], np.nan, train.joints), boxes=boxes)
    return train + replace(held_out, pictures=[picture._replace(subset="validation") for picture in held_out.pictures])


def run(
    args: argparse.Namespace, data: dg.Dataset, name: str, kind: str, make: Callable[[dg.Dataset], Any]
) -> tuple[Any, dg.Dataset]:
    """(The model that `make` builds, once trained; the pictures that it held out)."""

    def build(settings: dg.Settings, train: dg.Dataset) -> Any:
        model = make(train)
        model.compile(steps=settings.steps)
        return model

    settings = dg.Settings(kind, args.preset, args.steps, batch_size=args.batch_size)
    return dg.train(data, Path(args.out, name), settings, build=build), training_split(data, settings.seed)[1]
