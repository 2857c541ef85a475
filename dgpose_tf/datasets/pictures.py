"""The pixels behind a data set's pictures."""

import numpy as np

from dgpose_tf.datasets.dataset import Picture
from dgpose_tf.media.images import image_size, read_image


def picture_size(picture: Picture) -> tuple[int, int]:
    """The real upright (width, height)."""
    if isinstance(picture.source, np.ndarray):
        return picture.source.shape[1], picture.source.shape[0]
    return image_size(picture.source)


def read_picture(picture: Picture, shrink: int = 1) -> np.ndarray:
    """Upright uint8 RGB [H, W, 3], perhaps up to `shrink` times smaller."""
    if isinstance(picture.source, np.ndarray):
        return picture.source
    return read_image(picture.source, shrink)


def check_pictures(pictures) -> np.ndarray:
    return np.array([picture_size(picture) for picture in pictures])
