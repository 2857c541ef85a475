"""The percentage of correct keypoints."""

import numpy as np

from dgpose_tf.pose.geometry import pck_lengths
from dgpose_tf.pose.skeleton import HUMAN, Skeleton

THRESHOLDS = [step / 100 for step in range(51)]  # of a PCK curve
LIMBS = Skeleton.from_names(HUMAN.joints[:12])  # all but the neck and the top of the head


def distances(truth: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """[N, J] in pixels: NaN where there is no label, and infinite where there is no answer."""
    return np.linalg.norm(np.nan_to_num(joints, nan=np.inf) - truth, axis=-1)


def relative_errors(skeleton: Skeleton, truth: np.ndarray, joints: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """`distances` in PCK lengths, and NaN where there is no length. `sides` [N] are the subjects' longer sides."""
    lengths = pck_lengths(skeleton, truth, sides)
    return distances(truth, joints) / np.where(lengths > 0, lengths, np.nan)[:, None]


def pck(errors: np.ndarray, threshold: float = 0.2) -> float | None:
    """The percentage of the measured errors that are within `threshold`, or None if there are none."""
    measured = errors[~np.isnan(errors)]
    return float(100 * np.mean(measured <= threshold)) if measured.size else None


def limb_pck(skeleton: Skeleton, errors: np.ndarray) -> float | None:
    """PCK@0.2 on the 12 limb joints, if the skeleton has them. On LSP's test half, this is the LSP score."""
    limbs = skeleton.shared_with(LIMBS)[0]
    return pck(errors[:, limbs]) if len(limbs) == len(LIMBS) else None


def calibration(errors: np.ndarray, scores: np.ndarray) -> list[dict[str, float]]:
    """For each tenth of the score's range with ten joints or more: their mean score, and the share correct."""
    measured = ~np.isnan(errors)
    correct, scores = errors[measured] <= 0.2, scores[measured]
    bins = [np.minimum((scores * 10).astype(int), 9) == tenth for tenth in range(10)]
    return [
        {
            "score": float(scores[rows].mean()),
            "correct": float(correct[rows].mean()),
            "joints": int(rows.sum()),
        }
        for rows in bins
        if rows.sum() >= 10
    ]
