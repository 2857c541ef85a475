"""Time the loading of a COCO file the size of COCO's own training set."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

import dgpose_tf as dg
from benchmarks.tools import Rows, apart, peak_gigabytes
from dgpose_tf.datasets.formats.skeletons import COCO

COUNT = 150_000


def write_labels(path: Path, count: int) -> None:
    """`count` people, about 2.3 to a picture, each with an outline of 40 points."""
    rng, pictures = np.random.default_rng(0), max(1, round(count / 2.3))
    head = {
        "categories": [{"id": 1, "name": "person", "keypoints": COCO.joints}],
        "images": [{"id": i, "file_name": f"{i:012d}.jpg", "width": 640, "height": 480} for i in range(pictures)],
    }
    with path.open("w") as out:
        out.write(json.dumps(head)[:-1] + ', "annotations": [')
        for row in range(count):
            annotation = {
                "id": row,
                "image_id": row % pictures,
                "category_id": 1,
                "iscrowd": 0,
                "bbox": rng.uniform(1, 240, 4).round(2).tolist(),
                "keypoints": rng.integers(0, (640, 480, 3), (len(COCO), 3)).ravel().tolist(),
                "segmentation": [rng.uniform(0, 480, 80).round(2).tolist()],
            }
            out.write("," * bool(row) + json.dumps(annotation))
        out.write("]}")


def load(path: str) -> tuple[float, float]:
    """(Seconds, peak gigabytes)."""
    started = time.perf_counter()
    if len(dg.load_dataset(path).joints) != COUNT:
        raise RuntimeError("some annotations were not read")
    return time.perf_counter() - started, peak_gigabytes()


def rows(_: argparse.Namespace) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        write_labels(path := Path(folder, "labels.json"), COUNT)
        elapsed, peak = apart(load, str(path))
    yield f"Load {COUNT:,} COCO annotations", f"{elapsed:.1f} s; {peak:.2f} GB at the peak"
