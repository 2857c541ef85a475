"""p(y), the prior over poses."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

JITTER = 0.02  # the least spread in any direction, as a share of the crop


@keras.saving.register_keras_serializable("dgpose")
class PosePrior(keras.Model):
    """A Gaussian over joints in 0 to 1 of the crop. Until `fit_to`, it is the standard normal on −1 to 1."""

    def __init__(self, joints: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.joints, size = joints, 2 * joints
        self.mean = self.add_weight((size,), keras.initializers.Constant(0.5), trainable=False, name="mean")
        self.scale = self.add_weight(
            (size, size), keras.initializers.Identity(0.5), trainable=False, name="scale"
        )
        self.built = True

    def fit_to(self, joints: np.ndarray) -> None:
        """Take the mean and covariance of `joints` [N, J, 2], each from the subjects that have those joints."""
        values = joints.reshape(len(joints), -1).astype(float)
        seen = np.isfinite(values)
        mean = np.where(seen.any(0), np.nansum(values, 0) / np.maximum(seen.sum(0), 1), 0.5)
        centred, counts = np.where(seen, values - mean, 0), seen.T.astype(float) @ seen
        # One pretended subject drawn from the standard prior keeps a rarely labelled joint wide.
        covariance = (centred.T @ centred + np.eye(len(mean)) * 0.25) / (counts + 1)
        variances, directions = np.linalg.eigh(covariance)
        self.mean.assign(mean)
        self.scale.assign(np.linalg.cholesky(directions * np.maximum(variances, JITTER**2) @ directions.T))

    def distribution(self) -> tfp.distributions.Distribution:
        """Over [2J] as x, y of each joint in turn."""
        return tfp.distributions.MultivariateNormalTriL(
            tf.identity(self.mean.value), tf.identity(self.scale.value)
        )

    def get_config(self) -> dict[str, Any]:
        return {"joints": self.joints}
