"""Writing labels, in the format that the file's suffix names."""

import importlib
from pathlib import Path

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import PathLike, refuse_existing

_WRITERS = {".json": "coco", ".csv": "deeplabcut", ".yaml": "yolo", ".yml": "yolo"}


def check_target(path: PathLike) -> None:
    """Refuse a name that `save_dataset` would refuse, before the work whose result would go there."""
    target = Path(path)
    if target.suffix.lower() not in _WRITERS:
        raise DGPoseError(f"{path}: the name must end in .json (COCO), .csv (DeepLabCut) or .yaml (YOLO)")
    refuse_existing(target)
    if _WRITERS[target.suffix.lower()] == "yolo":
        refuse_existing(target.with_suffix(""))  # the folder for its pictures and labels


def save_dataset(dataset: Dataset, path: PathLike, *, threshold: float = 0.0) -> None:
    """Write .json as COCO, .csv as DeepLabCut or .yaml as YOLO: whole or not at all, and over nothing.

    A joint with a score under `threshold` is written as unlabelled. COCO also keeps its coordinates.
    """
    check_target(path)
    if not len(dataset.skeleton):
        raise DGPoseError(f"{dataset.name}: there are only pictures, and no labels to write")
    writer = importlib.import_module(f"{__package__}.formats.{_WRITERS[Path(path).suffix.lower()]}")
    writer.write(dataset, Path(path), threshold)
