"""Copy Market-1501's or DeepFashion's pictures into a folder for each person or outfit."""

import argparse
import re
import shutil
import sys
from collections import defaultdict
from pathlib import Path

from dgpose_tf.datasets.load import load_dataset
from dgpose_tf.datasets.pictures import check_pictures
from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import atomic

# Market's `0224_c6s1_055726_02.jpg` is person 0224. DeepFashion's `...id0000553705_4full.jpg` is item
# 00005537 in colour 05.
_APPEARANCE = re.compile(r"^\d{4}(?=_c\d)|id\d{10}(?=_)")


def prepare(labels: Path, out: Path, images: Path | None = None) -> None:
    """Pictures in which no joint was found are left out, and so are appearances with one picture."""
    dataset = load_dataset(labels, images=images)
    groups = defaultdict(list)
    for picture in dataset[dataset.picture_index[dataset.labelled]].pictures:
        if not (match := _APPEARANCE.search(picture.name)):
            raise DGPoseError(f"{labels}: {picture.name} is not named like a Market-1501 or DeepFashion picture")
        groups[match[0]].append(picture)
    kept = {name: pictures for name, pictures in groups.items() if len(pictures) > 1}
    check_pictures([picture for pictures in kept.values() for picture in pictures])
    with atomic(out) as staged:
        staged.mkdir()
        for name, pictures in kept.items():
            (staged / name).mkdir()
            for picture in pictures:
                shutil.copyfile(str(picture.source), staged / name / Path(picture.name).name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="such as market-annotation-train.csv")
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--images", type=Path, help="where the pictures are, if not near the labels")
    try:
        prepare(**vars(parser.parse_args()))
    except DGPoseError as error:
        sys.exit(str(error))
