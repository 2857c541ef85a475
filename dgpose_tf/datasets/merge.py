"""Joining data sets by joint name."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.errors import DGPoseError
from dgpose_tf.pose.names import is_placeholder
from dgpose_tf.pose.skeleton import Skeleton


def _union(first: Skeleton, second: Skeleton) -> Skeleton:
    if not len(first):
        return second
    ours, theirs = first.shared_with(second)
    if len(theirs) == len(second) and (first.bones or not second.bones):
        return first
    spelling = {second.joints[j]: first.joints[i] for i, j in zip(ours, theirs, strict=True)}

    def links(kind: str) -> list[tuple[str, str]]:
        known = {frozenset(link) for link in getattr(first, kind)}
        added = [(spelling.get(a, a), spelling.get(b, b)) for a, b in getattr(second, kind)]
        return [*getattr(first, kind), *(link for link in added if frozenset(link) not in known)]

    joints = [*first.joints, *(name for name in second.joints if name not in spelling)]
    return Skeleton.from_names(joints, links("bones"), links("flip_pairs"))


def union(skeletons: Sequence[Skeleton]) -> Skeleton:
    """Every joint, bone and pair of `skeletons`, in the order and spelling in which each first appears."""
    return reduce(_union, skeletons, Skeleton(()))


def merge(datasets: Sequence[Dataset]) -> Dataset:
    """One data set with every joint that any of them has. A joint that one lacks is missing there."""
    if len(datasets) == 1:
        return datasets[0]
    skeleton = Skeleton(())
    for dataset in datasets:
        if dataset.skeleton is skeleton or not len(dataset.skeleton):
            continue
        if len(skeleton) and not skeleton.shared_with(dataset.skeleton)[0]:
            raise DGPoseError(f"{dataset.name}: wrong skeleton: it shares no joint name with {datasets[0].name}")
        numbered = all(map(is_placeholder, skeleton.joints + dataset.skeleton.joints))
        if numbered and len(skeleton) not in (0, len(dataset.skeleton)):
            raise DGPoseError(
                f"{dataset.name}: wrong joint count: it has {len(dataset.skeleton)} numbered joints, and "
                f"{datasets[0].name} has {len(skeleton)}; name the joints to merge them"
            )
        skeleton = _union(skeleton, dataset.skeleton)
    parts = [dataset.with_skeleton(skeleton) for dataset in datasets]
    starts = np.cumsum([0, *map(len, parts)])
    return Dataset(
        skeleton,
        [picture for part in parts for picture in part.pictures],
        np.concatenate([part.picture_index + start for part, start in zip(parts, starts, strict=False)]),
        np.concatenate([part.joints for part in parts]),
        np.concatenate([part.boxes for part in parts]),
        np.concatenate([part.occluded for part in parts]),
        np.concatenate([part.scores for part in parts]),
        " + ".join(part.name for part in parts),
        np.concatenate([part.pairs + start for part, start in zip(parts, starts, strict=False)]),
    )
