"""What decides a run's result. A run resumes only with the same settings."""

import hashlib
from dataclasses import dataclass

import numpy as np

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.errors import DGPoseError

HELD_OUT_SHARE, HELD_OUT_MOST = 0.1, 250


@dataclass(frozen=True)
class Settings:
    """A run lasts `steps`, or else `minutes`."""

    kind: str = "semi"
    preset: str = "fast"
    steps: int | None = None
    minutes: float | None = None
    batch_size: int = 32
    seed: int = 0
    init: str = "shipped"
    size: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in ("semi", "conditional"):
            raise DGPoseError(f"the kind must be 'semi' or 'conditional', not {self.kind!r}")
        if self.init != "shipped" and (self.kind, self.preset) != ("semi", "fast"):
            raise DGPoseError("only the fast preset of the semi model starts from other weights; leave out --init")
        if (self.steps is None) == (self.minutes is None):
            raise DGPoseError("give a run either steps or minutes")
        if not 0 < (self.steps or self.minutes or 0) < np.inf:
            raise DGPoseError("a run's steps or minutes must be above 0")
        if not 0 <= self.seed < 2**31:
            raise DGPoseError(f"the seed must lie between 0 and {2**31 - 1}, not {self.seed}")


def fingerprint(data: Dataset) -> str:
    """The same for the same labels wherever the project is kept, and whatever unlabelled pictures join them."""
    rows = data.labelled
    digest = hashlib.sha256(np.nan_to_num(data.joints[rows], nan=-1).tobytes())
    digest.update("\0".join(data.skeleton.joints).encode())
    return digest.hexdigest()[:16]


def training_split(data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """(What a run trains on, what it holds out). Pictures that the labels set aside for testing are in neither."""
    train, held_out = data.subset("train", ""), data.subset("validation")
    count = len(np.unique(train.picture_index[train.labelled]))
    if count < (1 if held_out.labelled.any() else 2):
        raise DGPoseError(f"{data.name}: training needs 2 labelled pictures outside the test set, and it has {count}")
    if not held_out.labelled.any():
        return train.split(min(HELD_OUT_SHARE, HELD_OUT_MOST / count), seed)
    return train, held_out
