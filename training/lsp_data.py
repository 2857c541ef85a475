"""The data that the LSP scripts share."""

import argparse

import experiment
import numpy as np

import dgpose_tf as dg
from dgpose_tf.datasets.merge import merge
from dgpose_tf.datasets.pictures import read_picture
from dgpose_tf.pose.framing import square_around, to_view
from dgpose_tf.pose.geometry import bounds, mirrored

# For the shipped estimator. People may be anywhere in a user's frame, cut off by its edge, in company, or not there.
EVERYDAY = dg.Augmentation(
    rotation=35,
    whole=0.12,
    partial=0.06,
    empty=0.035,
    occlusion=0.4,
    surround=0.5,
    blur=0.1,
    stretch=1.3,
    tint=0.2,
    crowd=0.2,
    posts=0.4,
)
MOST_REPEATS = 10
# Distances between poses, in sides of their box: one that cuts a vote by e, and what a missing joint counts as.
ALIKE, MISSING = 0.03, 0.25


def parser(description: str, out: bool = True) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("lsp", help="the Leeds Sports Pose folder, with joints.mat and images/")
    result.add_argument("extended", help="the LSP-extended folder")
    if out:
        result.add_argument("--out", required=True, help="a new folder")
    return result


def parts(args: argparse.Namespace) -> tuple[dg.Dataset, dg.Dataset, dg.Dataset, dg.Dataset]:
    """(LSP's own training pictures, LSP-extended, validation, test).

    Validation is a fifth of LSP's first half, and test is its second half.
    """
    lsp = dg.load_dataset(args.lsp)
    own, validation = lsp.subset("train").split(0.2)
    return own, dg.load_dataset(args.extended), experiment.held_out_for_validation(validation), lsp.subset("test")


def load(args: argparse.Namespace, repeats: int = 3) -> tuple[dg.Dataset, dg.Dataset, dg.Dataset]:
    """(Training, validation, test). LSP's own pictures repeat: their labels are cleaner and include hidden joints."""
    own, extended, validation, test = parts(args)
    return sum([own] * repeats, extended), validation, test


def _stood_up(data: dg.Dataset) -> dg.Dataset:
    """Those who lie or hang upside down, with their pictures turned by quarters to put them on their feet."""
    joints = np.ma.masked_invalid(data.joints)
    across, down = (joints[:, :6].mean(1) - joints[:, [8, 9, 12]].mean(1)).filled(0).T  # from shoulders to legs
    quarters = np.round(np.arctan2(-across, down) / (np.pi / 2)).astype(int) % 4
    images, turned = [], []
    for row in np.flatnonzero(quarters):
        pixels, joints = read_picture(data.pictures[data.picture_index[row]]), data.joints[row]
        for _ in range(quarters[row]):
            pixels, joints = np.rot90(pixels), joints[:, ::-1] * (1, -1) + (0, pixels.shape[1])
        images.append(pixels)
        turned.append(joints)
    return dg.Dataset.from_arrays(images, np.array(turned), data.skeleton)


def _in_box(joints: np.ndarray) -> np.ndarray:
    """Poses [N, J, 2] centred in a square of side 1."""
    return to_view(joints, square_around(*bounds(joints), 1)).astype("f")


def _likeness(data: dg.Dataset, examples: dg.Dataset) -> np.ndarray:
    """[N], with a mean of 1. Each example and its mirror image share a vote among the poses most like them."""
    poses, wanted, votes = _in_box(data.joints), _in_box(examples.joints), np.zeros(len(data.joints))
    for pose in (*wanted, *(mirrored(examples.skeleton, pose) for pose in wanted)):
        distances = np.nan_to_num(np.linalg.norm(poses - pose, axis=-1), nan=MISSING).mean(-1)
        votes += (shares := np.exp(-distances / ALIKE)) / shares.sum()
    return votes / votes.mean()


def mostly_ordinary(own: dg.Dataset, extended: dg.Dataset) -> dg.Dataset:
    """Both sets, weighted towards the poses of LSP's own, most of whose people stand or run.

    Nearly half of LSP-extended lies or hangs upside down. Each of those gains a copy that stands on its feet.
    Every picture counts once, and up to `MOST_REPEATS` times as its pose resembles LSP's, which all count so often.
    """
    pool = extended + _stood_up(extended)
    repeats = np.round(2 * _likeness(pool, own))
    again = [pool[pool.picture_index[repeats > count]] for count in range(1, MOST_REPEATS)]
    return merge([pool, *again, *[own] * MOST_REPEATS])
