"""What both exports share: a network with its weights as constants, and pictures to check it on."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from dgpose_tf.datasets.drawn import draw_figures
from dgpose_tf.errors import DGPoseError
from dgpose_tf.networks.estimator import Estimator

TOLERANCE = 0.5  # pixels of the network's input


def frozen(estimator: Estimator) -> Callable[[tf.Tensor], tf.Tensor]:
    """Crops to heatmaps, with no variables: left in a graph, they convert to a file that gives wrong joints."""
    network = estimator.network
    if not all(np.isfinite(weights).all() for weights in network.get_weights()):
        raise DGPoseError("the model's weights are not finite, so it cannot be exported")
    state = [
        [tf.constant(variable.numpy()) for variable in group]
        for group in (network.trainable_variables, network.non_trainable_variables)
    ]
    return lambda crops: network.stateless_call(*state, crops, training=False)[0]


def check_pictures(side: int) -> list[np.ndarray]:
    return [np.asarray(picture.source) for picture in draw_figures(6, size=(side, side)).pictures]


def check_joints(exported: np.ndarray, expected: np.ndarray, what: str) -> None:
    """Joints are in pixels of the network's input. Rounding may tip a few between two equal peaks."""
    errors = np.linalg.norm(exported - expected, axis=-1)
    if not np.mean(errors <= TOLERANCE) >= 0.75:
        raise DGPoseError(f"the {what} was not written: its joints are {np.mean(errors):.1f} px from Keras's")
