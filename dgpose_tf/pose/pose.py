"""One subject's estimated pose."""

from dataclasses import dataclass

import numpy as np

from dgpose_tf.pose.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Pose:
    """`joints` [J, 2] are (x, y) in pixels of the upright picture, and `scores` [J] lie in 0 to 1.

    A joint with a low score keeps its coordinates. If `present` is false, none of them means anything.
    """

    skeleton: Skeleton
    joints: np.ndarray
    scores: np.ndarray
    present: bool = True

    def __getitem__(self, name: str) -> np.ndarray:
        """The (x, y) of the joint with this name."""
        return self.joints[self.skeleton.index(name)]
