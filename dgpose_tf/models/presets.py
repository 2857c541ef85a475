"""The networks that each preset starts with, and their first weights."""

from pathlib import Path

import keras
import numpy as np

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.datasets.spec import BatchSpec, subject_views
from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import PathLike
from dgpose_tf.models.prior import PosePrior
from dgpose_tf.models.storage import load_estimator
from dgpose_tf.networks import imagenet, painting
from dgpose_tf.networks.encoder import Encoder
from dgpose_tf.networks.estimator import Estimator
from dgpose_tf.networks.heatmap_net import heatmap_network
from dgpose_tf.networks.mapper import GaussianMapper
from dgpose_tf.pose.framing import to_view
from dgpose_tf.pose.heatmaps import element_count
from dgpose_tf.pose.skeleton import Skeleton

PRESETS = ("fast",)
FROZEN = 3  # the first convolutions see the largest maps and have the least to learn


def _carry_over(source: Estimator, network: keras.Model, skeleton: Skeleton) -> None:
    """Copy all weights but the heatmaps of joints that `source` does not have."""
    ours, theirs = skeleton.shared_with(source.skeleton)
    for layer in network.layers[1:]:
        weights = source.network.get_layer(layer.name).get_weights()
        if layer.name == "logits":
            kernel, bias, _ = layer.get_weights()
            kernel[..., ours], bias[ours] = weights[0][..., theirs], weights[1][theirs]
            weights[:2] = kernel, bias
        layer.set_weights(weights)


def _pose_network(skeleton: Skeleton, init: PathLike | None) -> keras.Model:
    network = heatmap_network(len(skeleton), 0 if init is None else FROZEN)
    if init == "imagenet":
        imagenet.load_imagenet(network, imagenet.download())
    elif init is not None and (Path(init) / imagenet.FILE).is_file():
        imagenet.load_imagenet(network, Path(init) / imagenet.FILE)
    elif init is not None:
        _carry_over(load_estimator(None if init == "shipped" else init), network, skeleton)
    return network


def semi_networks(
    preset: str, spec: BatchSpec, data: Dataset | None, init: PathLike | None, seed: int
) -> tuple[Encoder, PosePrior, keras.Model, keras.Model, keras.Model]:
    """(Encoder, prior, mapper, decoder, discriminator)."""
    if preset not in PRESETS:
        raise DGPoseError(f"the preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    keras.utils.set_random_seed(seed)
    skeleton, framing = spec.skeleton, spec.framing
    prior = PosePrior(len(skeleton))
    if data is not None:
        data = data.for_model(skeleton)
        joints = to_view(data.joints, subject_views(data, framing)[:])
        mirrored = (joints * (-1, 1) + (1, 0))[:, skeleton.flip_order]
        prior.fit_to(np.concatenate([joints, mirrored]) if spec.augmentation.flip else joints)
    side = next(
        framing.size // factor
        for factor in (16, 8, 4, 3, 2, 1)
        if framing.size % (8 * factor) == 0 and framing.size // factor >= min(48 + 8, framing.size)
    )
    elements = element_count(skeleton)
    estimator = Estimator(_pose_network(skeleton, init), skeleton, framing)
    return (
        Encoder(estimator, painting.appearance_reader(side, elements)),
        prior,
        GaussianMapper(skeleton, side),
        painting.painting_decoder(side, elements),
        painting.patch_discriminator(side),
    )
