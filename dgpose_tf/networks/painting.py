"""The `fast` preset's appearance networks.

Each element of the pose (a joint, a rigid part, the body) and each cell of a coarse background grid has a
short code. The reader takes it from under that element, and the decoder paints it back there.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from dgpose_tf.networks.layers import Tensor
from dgpose_tf.networks.mapper import ExactMapper
from dgpose_tf.pose.heatmaps import element_count

GRID = 4  # background cells along each side
CODE = 8  # numbers for each element


@keras.saving.register_keras_serializable("dgpose")
class Regions(layers.Layer):
    """Maps [B, H, W, C] to each pixel's shares [B, H, W, K] among the elements and the cells of the grid.

    `priorities` weigh each map against the grid. With none, the maps are not heatmaps, and the grid has it all.
    """

    def __init__(self, priorities: Sequence[float], grid: int = GRID, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.priorities, self.grid = list(priorities), grid

    def compute_output_shape(self, input_shape: Sequence[int]) -> Sequence[int]:
        return (*input_shape[:-1], len(self.priorities) + self.grid**2)

    def call(self, maps: Tensor) -> Tensor:
        side = maps.shape[1]
        position = np.clip((np.arange(side) + 0.5) * self.grid / side - 0.5, 0, self.grid - 1)
        tents = np.maximum(0, 1 - np.abs(position[:, None] - np.arange(self.grid)))
        grid = np.einsum("ya,xb->yxab", tents, tents).reshape(side, side, -1)
        grid = ops.broadcast_to(ops.cast(grid, maps.dtype), (ops.shape(maps)[0], *grid.shape))
        if not self.priorities:
            return grid
        weights = ops.concatenate([maps * ops.cast(np.array(self.priorities), maps.dtype), grid], -1)
        return weights / ops.sum(weights, -1, keepdims=True)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"priorities": list(self.priorities), "grid": self.grid}


def _regions(mapper: ExactMapper) -> Regions:
    """A joint or a part outweighs the background out to two standard deviations. The body is a faint halo."""
    priorities = [8.0] * (element_count(mapper.skeleton) - 1) + [0.5]
    return Regions(priorities[: mapper.elements] if mapper.is_spatial else [], name="regions")


def _maps(mapper: ExactMapper) -> Tensor:
    return keras.Input((mapper.side, mapper.side, mapper.channels))


@keras.saving.register_keras_serializable("dgpose")
class Pool(layers.Layer):
    """Features [B, H, W, C] and regions [B, H, W, K] to each region's mean [B, K, C]."""

    def call(self, features: Tensor, regions: Tensor) -> Tensor:
        return ops.einsum("bhwk,bhwc->bkc", regions, features) / (ops.sum(regions, (1, 2))[..., None] + 0.1)


@keras.saving.register_keras_serializable("dgpose")
class Paint(layers.Layer):
    """Codes [B, K, C] and regions [B, H, W, K] to features [B, H, W, C]."""

    def call(self, codes: Tensor, regions: Tensor) -> Tensor:
        return ops.einsum("bhwk,bkc->bhwc", regions, codes)


def _conv(x: Tensor, filters: int, name: str, size: int = 3, stride: int = 1) -> Tensor:
    x = layers.Conv2D(filters, size, stride, "same", kernel_initializer="he_normal", name=name)(x)
    return layers.LeakyReLU(0.2, name=f"{name}_act")(x)


def appearance_reader(mapper: ExactMapper) -> keras.Model:
    """Pictures in −1 to 1 and their heatmaps to the mean and the raw spread of z, each [B, K, CODE]."""
    pictures, heatmaps = keras.Input((mapper.side, mapper.side, 3)), _maps(mapper)
    features = layers.Concatenate(name="features")([pictures, _conv(pictures, 13, "texture")])
    pooled = Pool(name="pool")(features, _regions(mapper)(heatmaps))
    mean = layers.Dense(CODE, kernel_initializer="he_normal", name="mean")(pooled)
    hidden = layers.Concatenate(name="hidden")([pooled, layers.Dense(16, "relu", name="summary")(pooled)])
    spread = layers.Dense(CODE, bias_initializer=keras.initializers.Constant(-2), name="spread")(hidden)
    return keras.Model([pictures, heatmaps], [mean, spread], name="appearance_reader")


def appearance_prior(mapper: ExactMapper) -> keras.Model:
    """Heatmaps to the mean and the raw spread of p(z | y), which starts as the standard normal."""
    heatmaps = _maps(mapper)
    shape = (_regions(mapper).compute_output_shape(heatmaps.shape)[-1], CODE)
    x = layers.Flatten()(_conv(layers.AveragePooling2D(mapper.side // 8)(heatmaps), 16, "coarse", 1))
    x = layers.Dense(32, "relu", name="summary")(x)
    heads = [
        layers.Dense(shape[0] * CODE, kernel_initializer="zeros", bias_initializer=keras.initializers.Constant(start))
        for start in (0.0, float(np.log(np.e - 1)))
    ]
    return keras.Model([heatmaps], [layers.Reshape(shape)(head(x)) for head in heads], name="prior")


def painting_decoder(mapper: ExactMapper) -> keras.Model:
    """z [B, K, CODE] and heatmaps to pictures in −1 to 1. Most of the work is at half and quarter size."""
    heatmaps = _maps(mapper)
    regions = _regions(mapper)(heatmaps)
    z = keras.Input((regions.shape[-1], CODE))
    canvas = Paint(name="paint")(layers.Dense(16, name="palette")(z), regions)
    full = layers.Concatenate(name="canvas")([canvas, heatmaps])
    half = _conv(full, 48, "down2", 2, 2)
    quarter = _conv(_conv(half, 64, "down4", 3, 2), 48, "middle")
    x = layers.Add(name="join2")([half, layers.UpSampling2D(name="up2")(quarter)])
    x = layers.Conv2DTranspose(16, 2, 2, name="up1")(_conv(x, 32, "refine2"))
    x = _conv(layers.Concatenate(name="join1")([x, full]), 32, "refine1", 1)
    x = layers.Concatenate(name="direct")([x, canvas])
    pictures = layers.Conv2D(3, 1, activation="tanh", kernel_initializer="zeros", name="picture")(x)
    return keras.Model([z, heatmaps], pictures, name="decoder")


def patch_discriminator(side: int) -> keras.Model:
    """Pictures in −1 to 1 to logits [B, side/8, side/8, 1] that each patch is real."""
    x = pictures = keras.Input((side, side, 3))
    for index, filters in enumerate((16, 32, 64)):
        x = _conv(x, filters, f"down{index}", 4, 2)
    return keras.Model(pictures, layers.Conv2D(1, 1, name="logits")(x), name="discriminator")
