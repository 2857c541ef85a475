"""Time the loading of a COCO file the size of COCO's own training set."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from dgpose_tf.datasets.formats.skeletons import COCO

# In a fresh process, so that the peak is that of loading alone.
_LOAD = """
import sys, time
from dgpose_tf import load_dataset
assert len(load_dataset(sys.argv[1]).joints) == int(sys.argv[2])
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
print(time.process_time(), status["VmHWM"].split()[0])
"""


def write_labels(path: Path, count: int) -> None:
    """`count` people, about 2.3 to a picture, each with an outline of 40 points."""
    rng, pictures = np.random.default_rng(0), max(1, round(count / 2.3))
    head = {
        "categories": [{"id": 1, "name": "person", "keypoints": COCO.joints}],
        "images": [
            {"id": i, "file_name": f"{i:012d}.jpg", "width": 640, "height": 480} for i in range(pictures)
        ],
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


def measure(count: int = 150_000) -> dict[str, float]:
    """CPU `seconds`, imports included, and `peak_mb` of memory (on Linux), for a file of `file_mb`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "labels.json"
        write_labels(path, count)
        seconds, peak = subprocess.check_output([sys.executable, "-c", _LOAD, path, str(count)]).split()
        return {
            "seconds": float(seconds),
            "peak_mb": int(peak) / 1024,
            "file_mb": path.stat().st_size / 2**20,
        }


if __name__ == "__main__":
    print(
        "150,000 annotations, {file_mb:.0f} MB: {seconds:.1f} s, {peak_mb:.0f} MB at the peak".format(
            **measure()
        )
    )
