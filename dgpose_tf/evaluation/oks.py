"""COCO's average precision by object keypoint similarity (OKS), as pycocotools computes it."""

import io
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.datasets.formats import stored
from dgpose_tf.datasets.formats.skeletons import COCO
from dgpose_tf.errors import DGPoseError

DEFAULT_SIGMA = 0.067  # for joints that COCO lacks: the mean of its 17
AREA_SHARE = 0.53  # of the box; it stands in for the area of the outline, which most labels lack
_SMALLEST_SIDE = 32  # pixels, of the box made up for a subject that has only one joint
_FAR = 1e9  # where a joint that was not predicted counts as lying
_STATS = {"oks_ap": 0, "oks_ap50": 1, "oks_ap75": 2, "oks_ar": 5}


def _areas(truth: Dataset) -> np.ndarray:
    sides = stored.boxes(truth)[:, 2:].astype(np.float64)
    longer = sides.max(1, keepdims=True)
    # The tight box of joints in a line has no area.
    guessed = np.where(longer > 0, np.maximum(sides, longer / 4), _SMALLEST_SIDE)
    return AREA_SHARE * np.where(np.isnan(truth.boxes[:, 2:]), guessed, sides).prod(1)


def _collection(truth: Dataset, points: np.ndarray, **columns: np.ndarray) -> Any:
    """The labelled rows of `points` [N, J, 3] and `columns`, as pycocotools holds annotations."""
    from pycocotools.coco import COCO as Collection

    columns |= {"image_id": truth.picture_index, "keypoints": points.reshape(len(points), -1)}
    columns |= {"area": _areas(truth), "bbox": stored.boxes(truth), "num_keypoints": points[..., 2].sum(1)}
    collection: Any = Collection()
    collection.dataset = {
        "images": [{"id": index} for index in np.unique(truth.picture_index).tolist()],
        "categories": [{"id": 1}],
        "annotations": [
            {"id": row + 1, "category_id": 1, "iscrowd": 0} | {k: v[row].tolist() for k, v in columns.items()}
            for row in np.flatnonzero(truth.labelled).tolist()
        ],
    }
    collection.createIndex()
    return collection


def oks_ap(truth: Dataset, joints: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """`oks_ap` (over OKS 0.5 to 0.95), `oks_ap50`, `oks_ap75` and `oks_ar`, each from 0 to 1.

    `joints` [N, J, 2] and `scores` [N, J] go row for row with the subjects of `truth`, in its joint order.
    A prediction is ranked by its mean score. Subjects with no labelled joint are left out.
    """
    from pycocotools.cocoeval import COCOeval

    if np.shape(joints) != truth.joints.shape or np.shape(scores) != truth.scores.shape:
        raise DGPoseError(
            f"joints and scores must have shapes {truth.joints.shape} and {truth.scores.shape}, "
            f"not {np.shape(joints)} and {np.shape(scores)}"
        )
    if not truth.labelled.any():
        raise DGPoseError(f"{truth.name}: there are no labelled joints to compare with")
    labelled = np.isfinite(truth.joints[..., 0])
    with redirect_stdout(io.StringIO()):
        real = _collection(truth, np.dstack([np.nan_to_num(truth.joints), labelled]))
        points = np.dstack([np.nan_to_num(joints, nan=_FAR), labelled])
        judge = COCOeval(real, _collection(truth, points, score=np.nan_to_num(scores).mean(1)), "keypoints")
        ours, theirs = truth.skeleton.shared_with(COCO)
        sigmas = np.full(len(truth.skeleton), DEFAULT_SIGMA)
        sigmas[ours] = judge.params.kpt_oks_sigmas[theirs]
        judge.params.kpt_oks_sigmas = sigmas
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    return {name: float(judge.stats[index]) for name, index in _STATS.items()}
