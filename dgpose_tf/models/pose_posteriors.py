"""q(y | x), as each kind of pose network gives it."""

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from dgpose_tf.models.adversarial import Batch
from dgpose_tf.models.dgpose import in_view, labelled_in_view
from dgpose_tf.models.distribution import Noise
from dgpose_tf.models.priors import PosePrior
from dgpose_tf.networks import paper
from dgpose_tf.networks.estimator import Estimator
from dgpose_tf.networks.heatmap_net import outcomes
from dgpose_tf.pose.heatmaps import gaussians, pose_vector

tfd = tfp.distributions


class HeatmapPosterior:
    """A categorical over each heatmap for the labels, and the Gaussian around its peak for sampling and the KL."""

    def __init__(self, estimator: Estimator, outputs: tf.Tensor) -> None:
        self._estimator, self._outputs = estimator, outputs

    def surprise(self, batch: Batch) -> tf.Tensor:
        """−log q(y | x) of each row's labels."""
        predicted, wanted = outcomes(self._outputs, batch["joints"])
        target = tfd.Categorical(logits=tf.math.log(wanted + 1e-30))
        return tf.reduce_sum(target.cross_entropy(tfd.Categorical(logits=predicted)) * batch["mask"], 1)

    def kl(self, prior: PosePrior) -> tf.Tensor:
        joints, spreads, _ = self._estimator.read(self._outputs)
        flat = (-1, 2 * joints.shape[1])
        posterior = tfd.MultivariateNormalDiag(tf.reshape(joints, flat), tf.reshape(spreads, flat))
        return posterior.kl_divergence(prior.distribution())

    def scene(self, mapper: keras.Model, batch: Batch, noise: Noise) -> list[tf.Tensor]:
        """Eq. 5 decodes a row's label. Eq. 4 decodes a sample, through which the picture teaches the pose."""
        joints, spreads, scores = self._estimator.read(self._outputs)
        labelled = tf.reduce_max(batch["mask"], 1, keepdims=True) > 0
        pose = tf.where(labelled[..., None], batch["joints"], noise.sample(tfd.Normal(joints, spreads)))
        return mapper([pose, tf.where(labelled, labelled_in_view(batch), in_view(scores, self._estimator.framing))])


class VectorPosterior:
    """The paper's: a Gaussian over the extended pose vector in −1 to 1, against a standard normal prior."""

    def __init__(self, estimator: Estimator, outputs: tf.Tensor) -> None:
        self._skeleton, pose = estimator.skeleton, tf.cast(outputs[..., : -paper.CODE], tf.float32)
        self._normal = tfd.Normal(pose[:, 0], paper.to_spread(pose[:, 1]))

    def surprise(self, batch: Batch) -> tf.Tensor:
        pose = self._skeleton, batch["joints"], labelled_in_view(batch)
        return -tf.reduce_sum(self._normal.log_prob(pose_vector(*pose)) * tf.repeat(gaussians(*pose).mask, 2, 1), 1)

    def kl(self, prior: PosePrior) -> tf.Tensor:
        return tf.reduce_sum(self._normal.kl_divergence(tfd.Normal(0.0, 1.0)), 1)

    def scene(self, mapper: keras.Model, batch: Batch, noise: Noise) -> list[tf.Tensor]:
        labelled = tf.reduce_max(batch["mask"], 1, keepdims=True) > 0
        labels = pose_vector(self._skeleton, batch["joints"], labelled_in_view(batch))
        return mapper.of_vector(tf.where(labelled, labels, noise.sample(self._normal)))
