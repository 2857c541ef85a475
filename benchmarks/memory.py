"""Memory and start-up time as a data set grows to the size of the paper's Human3.6M."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

import dgpose_tf as dg
from benchmarks.pipeline import photos
from benchmarks.tools import Rows, apart, peak_gigabytes

STEPS = 100


def train(labels: str) -> tuple[float, float]:
    """(Seconds from reading the labels to the end of the first step, peak gigabytes)."""
    started, ends = time.perf_counter(), []
    data = dg.load_dataset(labels)
    model = dg.SemiDGPose.from_preset(data=data)
    model.compile(steps=STEPS)

    import keras

    clock = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter()))
    model.fit(data.batches(model.batch_spec).take(STEPS), verbose=0, callbacks=[clock])
    return ends[0] - started, peak_gigabytes()


def rows(_: argparse.Namespace) -> Rows:
    for count in (30_000, 300_000):
        with tempfile.TemporaryDirectory() as folder:
            few = photos(folder, 100, (320, 240))
            pictures = [
                few.pictures[i % 100]._replace(name=f"{i}.jpg", source=f"{folder}/{i}.jpg", size=(320, 240))
                for i in range(count)
            ]
            for index, picture in enumerate(pictures):
                os.link(few.pictures[index % 100].source, picture.source)
            many = dg.Dataset.from_columns(few.skeleton, pictures, np.tile(few.joints, (count // 100, 1, 1)), "many")
            many.save(labels := Path(folder, "labels.json"))
            start, peak = apart(train, str(labels))
        yield f"{count:,} pictures, {STEPS} steps", f"{peak:.2f} GB at the peak; first step after {start:.0f} s"
