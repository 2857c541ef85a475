"""From joints to a scene: the list of tensors through which the other networks see a pose."""

from typing import Any

import keras
import numpy as np
from keras import ops

from dgpose_tf.errors import DGPoseError
from dgpose_tf.networks.layers import Tensor
from dgpose_tf.pose.heatmaps import element_count, heatmaps, pose_vector
from dgpose_tf.pose.skeleton import Skeleton

POSE_FORMS = ("vector", "vector_extended", "heatmaps", "heatmaps_extended")  # Table 1


@keras.saving.register_keras_serializable("dgpose")
class ExactMapper(keras.Model):
    """[joints [B, J, 2], mask [B, J]] to [maps [B, side, side, channels]]. It has no weights.

    A vector is repeated at every pixel, beside that pixel's own x and y.
    """

    def __init__(self, skeleton: Skeleton, side: int, form: str = "heatmaps_extended", **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        if form not in POSE_FORMS:
            raise DGPoseError(f"the pose form must be one of {', '.join(POSE_FORMS)}, not {form!r}")
        self.skeleton, self.side, self.form = skeleton, side, form
        self.elements = element_count(skeleton) if form.endswith("extended") else len(skeleton)
        self.is_spatial = form.startswith("heatmaps")
        self.channels = self.elements if self.is_spatial else 2 * self.elements + 2
        self.built = True

    def call(self, inputs: list[Tensor]) -> list[Tensor]:
        joints, mask = inputs
        if self.is_spatial:
            maps = heatmaps(self.skeleton, joints, mask, self.side)
            return [maps if self.form.endswith("extended") else maps[..., : self.elements]]
        vector = pose_vector(self.skeleton, joints, mask)[:, None, None, : 2 * self.elements]
        places = np.stack(np.meshgrid(*[(np.arange(self.side) + 0.5) / self.side * 2 - 1] * 2), -1).astype("float32")
        return [ops.concatenate([vector + 0 * places[..., :1], 0 * vector[..., :1] + places], -1)]

    def get_config(self) -> dict[str, Any]:
        return {"skeleton": self.skeleton.to_config(), "side": self.side, "form": self.form}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "ExactMapper":
        config = keras.saving.deserialize_keras_object(config)
        return cls(Skeleton.from_config(config["skeleton"]), config["side"], config["form"])


@keras.saving.register_keras_serializable("dgpose")
class LearnedMapper(keras.Model):
    """The paper's Mapper: [joints, mask] to [the pose vector, the heatmaps that `network` makes of it]."""

    is_spatial = True

    def __init__(self, skeleton: Skeleton, network: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.skeleton, self.network = skeleton, network
        self.steps_trained = self.add_weight((), "zeros", "int64", trainable=False, name="steps_trained")
        self.built = True

    def of_vector(self, vector: Tensor) -> list[Tensor]:
        return [vector, ops.cast(self.network(vector, training=False), "float32")]

    def call(self, inputs: list[Tensor]) -> list[Tensor]:
        return self.of_vector(pose_vector(self.skeleton, *inputs))

    def get_config(self) -> dict[str, Any]:
        return {"skeleton": self.skeleton.to_config(), "network": keras.saving.serialize_keras_object(self.network)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "LearnedMapper":
        config = keras.saving.deserialize_keras_object(config)
        return cls(Skeleton.from_config(config["skeleton"]), config["network"])
