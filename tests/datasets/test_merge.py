from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dgpose_tf import Dataset, DGPoseError


def labelled(**xs):
    return Dataset.from_arrays([np.zeros((4, 4), np.uint8)], [[[x, 0] for x in xs.values()]], list(xs))


def test_joints_merge_by_name_whatever_their_order_or_spelling():
    both = labelled(left_ear=1, nose=2) + labelled(REar=3, Nose=4, leftear=5)
    assert both.skeleton.joints == ("left_ear", "nose", "REar") and both.picture_index.tolist() == [0, 1]
    assert both.skeleton.flip_pairs == (("left_ear", "REar"),)
    assert_array_equal(both.joints[..., 0], [[1, 2, np.nan], [5, 4, 3]])


def test_skeletons_with_nothing_in_common_are_refused():
    with pytest.raises(DGPoseError, match="wrong skeleton"):
        labelled(nose=1) + labelled(wing=1)


def test_numbered_joints_of_different_counts_are_not_matched_by_guess():
    with pytest.raises(DGPoseError, match="wrong joint count"):
        labelled(joint_0=1) + labelled(joint_0=1, joint_1=2)


def test_pairs_follow_their_pictures():
    paired = replace(labelled(nose=1) + labelled(nose=2), pairs=np.array([[0, 1]]))
    merged = labelled(nose=0) + paired
    assert merged.pairs.tolist() == [[1, 2]] and merged[[2, 1]].pairs.tolist() == [[1, 0]]
    assert not len(merged[:2].pairs)
