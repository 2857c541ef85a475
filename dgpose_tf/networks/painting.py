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

GRID = 4  # background cells along each side
CODE = 8  # numbers for each element


@keras.saving.register_keras_serializable("dgpose")
class Regions(layers.Layer):
    """Heatmaps [B, H, W, E] to each pixel's shares [B, H, W, E + grid²] among the elements and the grid."""

    def __init__(self, grid: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grid = grid

    def compute_output_shape(self, input_shape: Sequence[int]) -> Sequence[int]:
        return (*input_shape[:-1], input_shape[-1] + self.grid**2)

    def call(self, heatmaps: Tensor) -> Tensor:
        _, side, _, elements = heatmaps.shape
        position = np.clip((np.arange(side) + 0.5) * self.grid / side - 0.5, 0, self.grid - 1)
        tents = np.maximum(0, 1 - np.abs(position[:, None] - np.arange(self.grid)))
        grid = np.einsum("ya,xb->yxab", tents, tents).reshape(side, side, -1)
        # A joint or a part outweighs the background to two standard deviations. The body is a faint halo.
        priority = ops.cast(np.array([8.0] * (elements - 1) + [0.5]), heatmaps.dtype)
        grid = ops.broadcast_to(ops.cast(grid, heatmaps.dtype), (ops.shape(heatmaps)[0], *grid.shape))
        weights = ops.concatenate([heatmaps * priority, grid], -1)
        return weights / ops.sum(weights, -1, keepdims=True)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"grid": self.grid}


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


def appearance_reader(side: int, elements: int) -> keras.Model:
    """Pictures in −1 to 1 and their heatmaps to the mean and the raw spread of z, each [B, K, CODE]."""
    pictures, heatmaps = keras.Input((side, side, 3)), keras.Input((side, side, elements))
    features = layers.Concatenate(name="features")([pictures, _conv(pictures, 13, "texture")])
    pooled = Pool(name="pool")(features, Regions(GRID, name="regions")(heatmaps))
    mean = layers.Dense(CODE, kernel_initializer="he_normal", name="mean")(pooled)
    hidden = layers.Concatenate(name="hidden")([pooled, layers.Dense(16, "relu", name="summary")(pooled)])
    spread = layers.Dense(CODE, bias_initializer=keras.initializers.Constant(-2), name="spread")(hidden)
    return keras.Model([pictures, heatmaps], [mean, spread], name="appearance_reader")


def painting_decoder(side: int, elements: int) -> keras.Model:
    """z [B, K, CODE] and heatmaps to pictures in −1 to 1. Most of the work is at half and quarter size."""
    z, heatmaps = keras.Input((elements + GRID**2, CODE)), keras.Input((side, side, elements))
    canvas = Paint(name="paint")(layers.Dense(16, name="palette")(z), Regions(GRID, name="regions")(heatmaps))
    full = layers.Concatenate(name="canvas")([canvas, heatmaps])
    half = _conv(full, 48, "down2", 2, 2)
    quarter = _conv(_conv(half, 64, "down4", 3, 2), 48, "middle")
    x = layers.Add(name="join2")([half, layers.UpSampling2D(name="up2")(quarter)])
    x = layers.UpSampling2D(name="up1")(_conv(x, 32, "refine2"))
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
