"""Numbered SavedModel versions for TensorFlow Serving."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from dgpose_tf.errors import DGPoseError
from dgpose_tf.exporting.frozen import check_joints, check_pictures
from dgpose_tf.exporting.serving_graph import signatures
from dgpose_tf.files import PathLike, atomic
from dgpose_tf.inference.backends import RECORDS, records_json
from dgpose_tf.inference.estimator import PoseEstimator
from dgpose_tf.models.storage import as_estimator
from dgpose_tf.networks.estimator import Estimator


def _next_version(folder: Path) -> Path:
    if folder.is_file():
        raise DGPoseError(f"{folder}: is a file, not a folder of numbered model versions")
    entries = sorted(folder.glob("[!.]*"))
    for entry in entries:
        if not (entry.name.isdecimal() and tf.saved_model.contains_saved_model(str(entry))):
            raise DGPoseError(f"{folder}: holds {entry.name}, so it is not a folder of numbered model versions")
    return folder / str(max((int(entry.name) for entry in entries), default=0) + 1)


def _write_warm_up(path: Path, picture: np.ndarray) -> None:
    encoded = [tf.io.encode_jpeg(picture).numpy(), tf.io.encode_png(picture).numpy()]
    requests: dict[str, dict[str, Any]] = {
        "serving_default": {"image_bytes": encoded},
        "pixels": {"images": picture[None]},
        "boxes": {"image_bytes": encoded[:1], "boxes": np.array([[8, 8, 16, 16]], np.float32)},
        "joint_names": {"indices": [0]},
    }
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in requests.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, value in inputs.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
            writer.write(log.SerializeToString())


def _check(folder: Path, estimator: Estimator, pictures: list[np.ndarray]) -> None:
    """One pass on the whole picture: where the subject is absent, a second one would magnify rounding."""
    side, python = estimator.framing.size, PoseEstimator(estimator)
    edge = side * (1 - 1 / estimator.framing.margin) / 2
    box = [edge, edge, side - 2 * edge, side - 2 * edge]
    loaded = tf.saved_model.load(str(folder))
    served = loaded.signatures["boxes"](
        image_bytes=tf.stack([tf.io.encode_png(picture) for picture in pictures]),
        boxes=tf.constant([box] * len(pictures), tf.float32),
    )
    expected = np.stack([python.predict_boxes(picture, [box])[0].joints for picture in pictures])
    check_joints(served["joints"].numpy(), expected, "SavedModel")


def export_saved_model(model: Any, path: PathLike) -> Path:
    """Write the estimator of a model as `path/1`, or the next free number, and return that folder."""
    version = _next_version(Path(path))
    estimator = as_estimator(model)
    pictures = check_pictures(estimator.framing.size)
    with atomic(version) as staged:
        tf.saved_model.save(tf.Module(), str(staged), signatures(estimator))
        (extra := staged / "assets.extra").mkdir()
        (extra / RECORDS).write_text(records_json(estimator.skeleton, estimator.framing))
        _write_warm_up(extra / "tf_serving_warmup_requests", pictures[0])
        _check(staged, estimator, pictures)
    return version
