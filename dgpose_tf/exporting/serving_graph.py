"""The SavedModel's signatures: all that `PoseEstimator` does for a still picture, as a graph."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from keras import ops

from dgpose_tf.exporting.frozen import frozen
from dgpose_tf.exporting.graph_images import decode, require
from dgpose_tf.networks.estimator import Estimator
from dgpose_tf.networks.heatmap_net import read_heatmaps
from dgpose_tf.pose.framing import Framing, to_picture

Found = tuple[tf.Tensor, tf.Tensor]  # joints [J, 2] in the picture's pixels, and scores [J]


def _size(pixels: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.shape(pixels)[1::-1], tf.float32)


def crop(framing: Framing, pixels: tf.Tensor, view: tf.Tensor) -> tf.Tensor:
    """`Framing.crop`, as uint8 [1, size, size, 3]."""
    scale, side = framing.size / view[2], framing.size
    resized = tf.raw_ops.ScaleAndTranslate(
        images=pixels[None],
        size=[side, side],
        scale=[scale, scale],
        translation=-view[1::-1] * scale,
        kernel_type="triangle",
    )
    first, last = framing.covered(view, _size(pixels), ops)
    place = tf.range(side, dtype=tf.float32)[:, None]
    columns, rows = tf.unstack((place >= first) & (place < last), axis=1)
    padded = tf.where((rows[:, None] & columns)[..., None], tf.round(resized), float(framing.padding))
    return tf.ensure_shape(tf.cast(padded, tf.uint8), (1, side, side, 3))


def signatures(estimator: Estimator) -> dict[str, Any]:
    framing, joint_count, network = estimator.framing, len(estimator.skeleton), frozen(estimator)
    any_picture = tf.TensorSpec((None, None, 3), tf.uint8)

    @tf.function(input_signature=[any_picture, tf.TensorSpec((3,))], autograph=False)
    def look(pixels: tf.Tensor, view: tf.Tensor) -> Found:
        joints, _, scores = read_heatmaps(network(crop(framing, pixels, view)))
        return to_picture(joints[0], view), scores[0]

    def search(pixels: tf.Tensor) -> Found:
        first = framing.whole_view(_size(pixels), ops)
        found = look(pixels, first)
        for _ in range(framing.passes - 1):
            found = look(pixels, framing.next_view(*found, first, ops))
        return found

    def each(function: Callable[[Any], Found], inputs: Any) -> dict[str, tf.Tensor]:
        shapes = tf.TensorSpec((joint_count, 2)), tf.TensorSpec((joint_count,))
        joints, scores = tf.map_fn(
            tf.autograph.experimental.do_not_convert(function),
            inputs,
            fn_output_signature=shapes,
            parallel_iterations=2,
        )
        return {"joints": joints, "scores": scores, "present": framing.is_present(scores, ops)}

    def serving_default(image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        return each(lambda encoded: search(decode(encoded)), image_bytes)

    def pixels(images: tf.Tensor) -> dict[str, tf.Tensor]:
        return each(search, images)

    def boxes(image_bytes: tf.Tensor, boxes: tf.Tensor) -> dict[str, tf.Tensor]:
        valid = tf.reduce_all(tf.math.is_finite(boxes)) & tf.reduce_all(boxes[:, 2:] > 0)
        checks = [
            require(valid, "boxes: each is x, y, width and height, with sizes above 0"),
            require(tf.equal(tf.size(image_bytes), tf.shape(boxes)[0]), "boxes: give one for each picture"),
        ]
        with tf.control_dependencies(checks):
            views = framing.box_view(tf.identity(boxes), ops)
        return each(lambda pair: look(decode(pair[0]), pair[1]), (image_bytes, views))

    def joint_names() -> dict[str, tf.Tensor]:
        return {"joint_names": tf.constant(estimator.skeleton.joints)}

    encoded = tf.TensorSpec((None,), tf.string, "image_bytes")
    inputs: dict[Callable, list[tf.TensorSpec]] = {
        serving_default: [encoded],
        pixels: [tf.TensorSpec((None, None, None, 3), tf.uint8, "images")],
        boxes: [encoded, tf.TensorSpec((None, 4), tf.float32, "boxes")],
        joint_names: [],
    }
    return {
        function.__name__: tf.function(function, specs, autograph=False) for function, specs in inputs.items()
    }
