import numpy as np
import pytest

import dgpose_tf as dg


@pytest.fixture
def pose(people):
    return dg.Pose.from_labels(dg.HUMAN, people.joints[0])


def shown(pose):
    return {name for name, score in zip(dg.HUMAN.joints, pose.scores, strict=True) if score}


def test_scaling_keeps_the_feet_on_the_ground_and_the_frame_as_it_was(pose):
    edited = pose.scaled(height=0.8, width=1.5)
    assert np.ptp(edited.joints, axis=0) == pytest.approx(np.ptp(pose.joints, axis=0) * (1.5, 0.8))
    assert edited.joints[:, 1].max() == pytest.approx(pose.joints[:, 1].max())
    np.testing.assert_array_equal(edited.moved(1, 1).corners(), pose.corners())


def test_moving_a_part_moves_its_two_joints_by_a_share_of_the_body(pose):
    steps = pose.moved(0.5, 0, "head").joints - pose.joints
    assert np.flatnonzero(steps.any(1)).tolist() == [12, 13]
    assert steps[13] == pytest.approx([np.ptp(pose.joints, axis=0).max() / 2, 0])


def test_a_detached_part_leaves_the_joint_that_it_hung_from(pose):
    body, piece = pose.detached("left_lower_arm", 0.2, 0)
    assert shown(pose) - shown(body) == {"left_wrist"}
    assert shown(piece) == {"left_elbow", "left_wrist"}
    assert piece["left_elbow"][0] > body["left_elbow"][0]


def test_an_unknown_name_lists_the_joints_and_the_parts(pose):
    with pytest.raises(dg.DGPoseError, match=r"'tail'.*right_ankle.*torso"):
        pose.hidden("tail")
