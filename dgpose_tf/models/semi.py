"""Semi-DGPose (Sec. 4.2.2): pose and appearance are both latent, and pose labels are optional."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.datasets.spec import Augmentation, BatchSpec
from dgpose_tf.errors import check_version
from dgpose_tf.files import PathLike
from dgpose_tf.models import hardware, presets
from dgpose_tf.models.adversarial import AdversarialModel, Batch, Player, Term
from dgpose_tf.models.distribution import Noise
from dgpose_tf.models.optimizers import Annealed, Muon
from dgpose_tf.models.prior import PosePrior
from dgpose_tf.networks.encoder import Encoder
from dgpose_tf.networks.estimator import Estimator
from dgpose_tf.networks.heatmap_net import outcomes, read_heatmaps

tfd = tfp.distributions
VERSION = 1
NETWORKS = ("encoder", "prior", "mapper", "decoder", "discriminator")
BOUND = ("regression", "reconstruction", "kl_appearance", "kl_pose")
SMALLEST_SPREAD = 1e-3


@dataclass(frozen=True)
class Objective:
    """The weights of Eq. 3 to 9. Every term is in nats for one picture."""

    alpha: float = 100.0  # of log q(y | x) in Eq. 5
    gamma: float = 1.0  # of the labelled bound in Eq. 3
    gan: float = 10.0
    generative_every: int = 8  # the terms that need the decoder are estimated on every nth row
    small_until: float = 0.7  # the share of the run in which most steps see smaller pictures


def _rows(tensors: Any, every: int, first: int = 0) -> Any:
    """Every nth row. A gather is far quicker than a strided slice."""

    def pick(tensor: tf.Tensor) -> tf.Tensor:
        rows = tensor.shape[0]
        return tf.gather(
            tensor, list(range(first, rows, every)) if rows else tf.range(first, tf.shape(tensor)[0], every)
        )

    return tensors if every == 1 else tf.nest.map_structure(pick, tensors)


@keras.saving.register_keras_serializable("dgpose")
class SemiDGPose(AdversarialModel):
    """Called on uint8 crops [B, S, S, 3], it gives `joints` [B, J, 2] in 0 to 1, and `scores` [B, J]."""

    def __init__(
        self,
        encoder: Encoder,
        prior: PosePrior,
        mapper: keras.Model,
        decoder: keras.Model,
        discriminator: keras.Model,
        augmentation: Augmentation,
        objective: Objective,
        **kwargs: Any,
    ) -> None:
        super().__init__((*BOUND, "gan", "discriminator", "pck"), **kwargs)
        self.encoder, self.prior, self.mapper = encoder, prior, mapper
        self.decoder, self.discriminator = decoder, discriminator
        self.augmentation, self.objective = augmentation, objective
        self.picture_side = decoder.output_shape[1]
        self.loss_unit = 3.0 * self.picture_side**2

    @classmethod
    def from_preset(
        cls,
        preset: str = "fast",
        data: Dataset | None = None,
        *,
        init: PathLike | None = "imagenet",
        spec: BatchSpec | None = None,
        seed: int = 0,
        **objective: Any,
    ) -> "SemiDGPose":
        """A built model. `data` sets the pose prior and, unless `spec` does, the skeleton, framing and augmentation.

        `init` is "imagenet", a folder with those weights, a model or run to start from, or None for random.
        Other keywords are fields of `Objective`.
        """
        spec = spec or (BatchSpec() if data is None else BatchSpec.from_labels(data))
        networks = presets.semi_networks(preset, spec, data, init, seed)
        return cls(*networks, spec.augmentation, Objective(**objective), seed=seed)

    def get_estimator(self) -> Estimator:
        return self.encoder.estimator

    @property
    def batch_spec(self) -> BatchSpec:
        estimator = self.get_estimator()
        return BatchSpec(
            estimator.skeleton, estimator.framing, self.augmentation, self.objective.generative_every
        )

    @property
    def players(self) -> dict[str, Player]:
        return {
            "optimizer": Player((self.encoder, self.decoder), (*BOUND, "gan")),
            "discriminator_optimizer": Player((self.discriminator,), ("discriminator",)),
        }

    def default_optimizers(self) -> dict[str, keras.Optimizer]:
        return {
            "optimizer": Muon(Annealed(3e-3)),
            "discriminator_optimizer": keras.optimizers.Adam(Annealed(5e-4), beta_1=0.5),
        }

    def call(self, inputs: Batch | tf.Tensor) -> dict[str, tf.Tensor]:
        return self.encoder(inputs["images"] if isinstance(inputs, dict) else inputs)

    def pictures(self, images: tf.Tensor) -> tf.Tensor:
        """uint8 crops as the decoder's targets: at its size, in −1 to 1."""
        factor = images.shape[1] // self.picture_side
        return tf.nn.avg_pool2d(tf.cast(images, tf.float32), factor, factor, "VALID") / 127.5 - 1

    def appearance(self, pictures: tf.Tensor, heatmaps: tf.Tensor) -> tfd.Normal:
        """q(z | x, y)."""
        mean, spread = (tf.cast(output, tf.float32) for output in self.encoder.reader([pictures, heatmaps]))
        return tfd.Normal(mean, tf.nn.softplus(spread) + SMALLEST_SPREAD)

    def reconstruct(self, images: tf.Tensor) -> tf.Tensor:
        """uint8 crops, redrawn by the decoder from their estimated pose and appearance, as uint8."""
        pose = self(images)
        heatmaps = self.mapper([pose["joints"], self._in_view(pose["scores"])])
        generated = self.decoder([self.appearance(self.pictures(images), heatmaps).mean(), heatmaps])
        return tf.cast(tf.round((tf.cast(generated, tf.float32) + 1) * 127.5), tf.uint8)

    def _in_view(self, scores: tf.Tensor) -> tf.Tensor:
        return tf.stop_gradient(tf.minimum(scores / self.get_estimator().framing.threshold, 1.0))

    def _regression(self, batch: Batch, training: bool) -> tuple[tf.Tensor, Term]:
        """The heatmaps of a batch, and −log q(y | x) of its labels."""
        images = self._resized(batch["images"]) if training else batch["images"]
        logits = self.get_estimator().network(images, training=training)
        predicted, wanted = outcomes(logits, batch["joints"])
        surprise = tfd.Categorical(logits=tf.math.log(wanted + 1e-30)).cross_entropy(
            tfd.Categorical(logits=predicted)
        )
        weight = self.objective.gamma * self.objective.alpha
        return logits, Term(
            tf.reduce_sum(surprise * batch["mask"], 1), weight, tf.reduce_max(batch["mask"], 1)
        )

    def terms(self, batch: Batch, noise: Noise, training: bool) -> dict[str, Term]:
        every = self.objective.generative_every if training else 1
        count = math.gcd(hardware.halves(batch["images"].shape[0]), every)
        logits, halves = zip(
            *(self._regression(_rows(batch, count, half), training) for half in range(count)), strict=True
        )
        values, weights, applies = zip(*halves, strict=True)
        return {
            "regression": Term(tf.concat(values, 0), weights[0], tf.concat(applies, 0)),
            **self._generative(_rows(batch, every), _rows(logits[0], every // count), noise, training),
        }

    def _generative(self, batch: Batch, logits: tf.Tensor, noise: Noise, training: bool) -> dict[str, Term]:
        labels, labelled, pictures = (
            batch["joints"],
            tf.reduce_max(batch["mask"], 1),
            self.pictures(batch["images"]),
        )
        seen = batch["mask"] * tf.cast(tf.reduce_all((labels >= 0) & (labels <= 1), -1), tf.float32)
        joints, spreads, scores = read_heatmaps(logits)
        # Eq. 5 decodes the label, and Eq. 4 a sample of q(y | x), through which the picture teaches the pose.
        pose = tf.where(labelled[:, None, None] > 0, labels, noise.sample(tfd.Normal(joints, spreads)))
        heatmaps = self.mapper([pose, tf.where(labelled[:, None] > 0, seen, self._in_view(scores))])
        appearance = self.appearance(pictures, heatmaps)
        generated = tf.cast(self.decoder([noise.sample(appearance), heatmaps], training=training), tf.float32)

        flat = (-1, 2 * joints.shape[1])
        pose_posterior = tfd.MultivariateNormalDiag(tf.reshape(joints, flat), tf.reshape(spreads, flat))
        share = 1 + (self.objective.gamma - 1) * labelled
        close = tf.norm(joints - labels, axis=-1) <= 0.2 * batch["lengths"][:, None]
        counted = seen * tf.sign(batch["lengths"][:, None])
        return {
            "reconstruction": Term(tf.reduce_sum(tf.abs(generated - pictures), (1, 2, 3)), share),
            "kl_appearance": Term(
                tf.reduce_sum(appearance.kl_divergence(tfd.Normal(0.0, 1.0)), (1, 2)), share
            ),
            "kl_pose": Term(pose_posterior.kl_divergence(self.prior.distribution()), applies=1 - labelled),
            **self.gan_terms(pictures, generated, self.objective.gan, training),
            "pck": Term(
                tf.reshape(tf.cast(close, tf.float32), [-1]) * 100, applies=tf.reshape(counted, [-1])
            ),
        }

    def _resized(self, images: tf.Tensor) -> tf.Tensor:
        """Early steps learn as much from pictures two thirds the size, in half the time.

        One step in four keeps the full size, so the model works whenever it is stopped. XLA needs fixed shapes.
        """
        if self.jit_compile or not self.objective.small_until:
            return images
        small = max(round(images.shape[1] / 48), 2) * 32
        early = (self.progress.value < self.objective.small_until) & (self.step.value % 4 != 3)
        return tf.cond(
            early, lambda: tf.cast(tf.image.resize(images, (small, small)), tf.uint8), lambda: images
        )

    def get_config(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "seed": self.seed,
            "augmentation": asdict(self.augmentation),
            "objective": asdict(self.objective),
            **{name: keras.saving.serialize_keras_object(getattr(self, name)) for name in NETWORKS},
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "SemiDGPose":
        check_version(config.get("version"), VERSION, "the model")
        return cls(
            **{name: keras.saving.deserialize_keras_object(config[name]) for name in NETWORKS},
            augmentation=Augmentation(**config["augmentation"]),
            objective=Objective(**config["objective"]),
            seed=config["seed"],
        )
