"""The data that the LSP scripts share."""

import argparse

import experiment
import numpy as np

import dgpose_tf as dg
from dgpose_tf.datasets.pictures import read_picture


def parser(description: str, out: bool = True) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("lsp", help="the Leeds Sports Pose folder, with joints.mat and images/")
    result.add_argument("extended", help="the LSP-extended folder")
    if out:
        result.add_argument("--out", required=True, help="a new folder")
    return result


def load(args: argparse.Namespace, repeats: int = 3) -> tuple[dg.Dataset, dg.Dataset, dg.Dataset]:
    """(Training, validation, test). Validation is a fifth of LSP's first half, and test is its second half.

    LSP's own 800 training pictures are repeated: their labels are cleaner and include hidden joints.
    """
    lsp = dg.load_dataset(args.lsp)
    own, validation = lsp.subset("train").split(0.2)
    validation = experiment.held_out_for_validation(validation)
    return sum([own] * repeats, dg.load_dataset(args.extended)), validation, lsp.subset("test")


def _descent(data: dg.Dataset, lower: list[int]) -> np.ndarray:
    """[N, 2], from each person's neck and shoulders to their `lower` joints, or 0 where either is missing."""
    joints = np.ma.masked_invalid(data.joints)
    return (joints[:, lower].mean(1) - joints[:, [8, 9, 12]].mean(1)).filled(0)


def _turned(data: dg.Dataset, quarters: np.ndarray) -> dg.Dataset:
    """Each subject whose number of `quarters` is not 0, with its picture turned that far anticlockwise."""
    images, turned = [], []
    for row in np.flatnonzero(quarters):
        pixels, joints = read_picture(data.pictures[data.picture_index[row]]), data.joints[row]
        for _ in range(quarters[row]):
            pixels, joints = np.rot90(pixels), joints[:, ::-1] * (1, -1) + (0, pixels.shape[1])
        images.append(pixels)
        turned.append(joints)
    return dg.Dataset.from_arrays(images, np.array(turned), data.skeleton)


def mostly_upright(data: dg.Dataset) -> dg.Dataset:
    """Nearly half of LSP-extended lies or hangs upside down, and few other people do.

    Each of those gains a copy that stands on its feet. The rest count twice, and all upright backs once more.
    """
    across, down = _descent(data, [0, 1, 2, 3, 4, 5]).T
    quarters = np.round(np.arctan2(-across, down) / (np.pi / 2)).astype(int) % 4
    upright = data[data.picture_index[quarters == 0]] + _turned(data, quarters)
    to_left = upright.joints[:, 9, 0] - upright.joints[:, 8, 0]
    backs = upright[upright.picture_index[to_left < -0.2 * np.linalg.norm(_descent(upright, [2, 3]), axis=1)]]
    return data + upright + backs
