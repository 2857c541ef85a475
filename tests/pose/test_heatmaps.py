import numpy as np
import pytest
import tensorflow as tf
from scipy.stats import multivariate_normal

import dgpose_tf as dg
from dgpose_tf.pose.heatmaps import heatmaps, pose_vector

JOINTS = np.random.default_rng(0).uniform(0.1, 0.9, (1, 14, 2)).astype("float32")
ALL = np.ones((1, 14), "float32")


def gaussian(centre, axis, along, across):
    turn = np.array([axis, [-axis[1], axis[0]]]).T
    density = multivariate_normal(centre, turn @ np.diag([along**2, across**2]) @ turn.T)
    return density.pdf((np.mgrid[:64, :64][::-1].transpose(1, 2, 0) + 0.5) / 64) / density.pdf(centre)


@pytest.fixture(scope="module")
def maps():
    return heatmaps(dg.HUMAN, JOINTS, ALL, 64).numpy()[0]


def test_a_joint_is_a_round_gaussian_of_one_and_a_half_pixels(maps):
    assert maps.shape == (64, 64, 14 + 10 + 1)
    np.testing.assert_allclose(maps[..., 3], gaussian(JOINTS[0, 3], (1, 0), 1.5 / 64, 1.5 / 64), atol=1e-4)


def test_a_part_is_a_gaussian_along_its_bone(maps):
    neck, top = JOINTS[0, 12:]
    length = np.linalg.norm(top - neck)
    expected = gaussian((neck + top) / 2, (top - neck) / length, length / 4, 0.8 * length / 4)
    np.testing.assert_allclose(maps[..., 14], expected, atol=1e-3)


def test_the_body_is_a_gaussian_on_the_principal_axes(maps):
    axes = np.linalg.eigh(np.cov(JOINTS[0].T))[1].T[::-1]
    along, across = np.ptp(JOINTS[0] @ axes.T, axis=0) / 4
    np.testing.assert_allclose(maps[..., -1], gaussian(JOINTS[0].mean(0), axes[0], along, across), atol=1e-4)


def test_a_missing_joint_blanks_itself_and_its_parts_and_its_position_does_not_matter():
    mask, moved = ALL.copy(), JOINTS.copy()
    mask[0, 13], moved[0, 13] = 0, 7
    found = heatmaps(dg.HUMAN, JOINTS, mask, 64).numpy()
    assert np.flatnonzero(found.max((0, 1, 2)) == 0).tolist() == [13, 14]
    np.testing.assert_allclose(found, heatmaps(dg.HUMAN, moved, mask, 64), atol=1e-6)


def test_the_vector_holds_joints_then_part_centres_then_the_body_centre():
    vector = pose_vector(dg.HUMAN, JOINTS, ALL).numpy().reshape(25, 2)
    expected = [JOINTS[0, 0], JOINTS[0, 12:].mean(0), JOINTS[0].mean(0)]
    np.testing.assert_allclose(vector[[0, 14, 24]], 2 * np.array(expected) - 1, atol=1e-6)


@pytest.mark.parametrize("skeleton", [dg.HUMAN, dg.Skeleton.from_names(["nose"])])
@pytest.mark.parametrize("present", [0.0, 1.0])
def test_gradients_are_finite_even_when_all_joints_coincide(skeleton, present):
    joints = tf.Variable(tf.fill((1, len(skeleton), 2), 0.1))
    with tf.GradientTape() as tape:
        left_edge = tf.reduce_sum(heatmaps(skeleton, joints, tf.fill((1, len(skeleton)), present), 32)[:, :, :2])
    gradient = tape.gradient(left_edge, joints).numpy()
    assert np.isfinite(gradient).all()
    assert gradient.any() == bool(present)
