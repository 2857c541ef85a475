"""What the input pipeline delivers alone, beside what `model.fit` consumes."""

import argparse
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2

import dgpose_tf as dg
from benchmarks.tools import Rows, apart, seconds
from dgpose_tf.media.images import write_image


def photos(folder: str, count: int, size: tuple[int, int]) -> dg.Dataset:
    """Drawn people as JPEG files of a 4:3 `size`."""
    data = dg.draw_figures(count)
    pictures = [
        picture._replace(source=str(Path(folder, f"{size[0]}-{picture.name}.jpg"))) for picture in data.pictures
    ]
    for drawn, stored in zip(data.pictures, pictures, strict=True):
        write_image(stored.source, cv2.resize(drawn.source, size, interpolation=cv2.INTER_CUBIC))
    return replace(data, pictures=pictures, joints=data.joints * (size[0] / 320))


def rates() -> dict:
    model, found = dg.SemiDGPose.from_preset(), {}
    with tempfile.TemporaryDirectory() as folder:
        for name, count, size in (("12-megapixel", 32, (4000, 3000)), ("640×480", 256, (640, 480))):
            data = photos(folder, count, size)
            batches = data.batches(model.batch_spec).repeat(1024 // count)
            for _ in batches.repeat(2):
                pass
            found[f"Input pipeline alone, {name} photos, after the first pass"] = 1024 / seconds(
                partial(list, batches), 3
            )
        model.compile(steps=10**6)
        model.fit(batches, verbose=0)
        for name, progress in (("early, on small pictures", 0.0), ("late, at full size", 0.9)):
            model.progress.assign(progress)
            started = time.perf_counter()
            model.fit(batches, epochs=2, verbose=0)
            found[f"`model.fit`, all terms, {name}"] = 2048 / (time.perf_counter() - started)
    return found


def rows(_: argparse.Namespace) -> Rows:
    for what, rate in apart(rates).items():
        yield what, f"{rate:.0f} images/s"
