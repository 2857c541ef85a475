"""From a pose vector to heatmaps."""

from typing import Any

import keras

from dgpose_tf.networks.layers import Tensor
from dgpose_tf.pose.heatmaps import heatmaps
from dgpose_tf.pose.skeleton import Skeleton


@keras.saving.register_keras_serializable("dgpose")
class GaussianMapper(keras.Model):
    """[joints [B, J, 2], mask [B, J]] to the exact heatmaps [B, side, side, E]. It has no weights."""

    def __init__(self, skeleton: Skeleton, side: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.skeleton, self.side = skeleton, side
        self.built = True

    def call(self, inputs: list[Tensor]) -> Tensor:
        joints, mask = inputs
        return heatmaps(self.skeleton, joints, mask, self.side)

    def get_config(self) -> dict[str, Any]:
        return {"skeleton": self.skeleton.to_config(), "side": self.side}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "GaussianMapper":
        return cls(
            Skeleton.from_config(keras.saving.deserialize_keras_object(config["skeleton"])), config["side"]
        )
