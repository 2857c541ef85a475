"""Predictions for a picture, a folder or a video, as a data set that any label format can hold."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from dgpose_tf.datasets.dataset import Dataset, Picture, Subject
from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import PathLike
from dgpose_tf.inference.estimator import PoseEstimator
from dgpose_tf.inference.threads import ordered_map
from dgpose_tf.media.images import IMAGE_SUFFIXES, list_files, read_image, write_image
from dgpose_tf.media.video import is_video, write_video
from dgpose_tf.pose.pose import Pose

Answer = tuple[Picture, list[Pose]]
Boxes = list[list[float]]


class Predictions(NamedTuple):
    data: Dataset
    faults: list[str]  # a line for each picture that could not be read


def _drawn(estimator: PoseEstimator, pixels: np.ndarray, poses: list[Pose]) -> np.ndarray:
    from dgpose_tf.plots.overlay import draw_poses

    shape = (len(poses), len(estimator.skeleton))
    joints, scores = (
        np.reshape([p.joints for p in poses], (*shape, 2)),
        np.reshape([p.scores for p in poses], shape),
    )
    return draw_poses(pixels, estimator.skeleton, joints, scores, estimator.framing.threshold)


def _stills(
    estimator: PoseEstimator, source: Path, overlay: Path | None, boxes: Boxes
) -> Iterator[Answer | DGPoseError]:
    folder = source.is_dir()
    paths = list_files(source, IMAGE_SUFFIXES) if folder else [source]
    if not paths:
        raise DGPoseError(f"{source}: holds no pictures")

    def answer(path: Path) -> Answer | DGPoseError:
        try:
            pixels = read_image(path)
        except DGPoseError as error:
            return error
        name = path.relative_to(source if folder else source.parent).as_posix()
        poses = estimator.predict_boxes(pixels, boxes) if boxes else [estimator.estimate(pixels)]
        poses = [pose for pose in poses if pose.present]
        if overlay:
            drawn = overlay / (name if name.endswith(".jpg") else f"{name}.jpg") if folder else overlay
            write_image(drawn, _drawn(estimator, pixels, poses))
        return Picture(name, str(path.absolute()), size=(pixels.shape[1], pixels.shape[0])), poses

    return iter(tqdm(ordered_map(answer, paths), total=len(paths), unit=" pictures", delay=2, disable=None))


def _frames(estimator: PoseEstimator, source: Path, overlay: Path | None, smooth: bool) -> Iterator[Answer]:
    path = str(source.absolute())
    with write_video(overlay) if overlay else nullcontext() as writer:
        for frame, pose in tqdm(estimator.track(source, smooth=smooth), unit=" frames", delay=2, disable=None):
            poses = [pose] if pose.present else []
            if writer:
                writer.write(_drawn(estimator, frame.pixels, poses), frame.seconds)
            yield (
                Picture(source.name, path, frame.index, (frame.pixels.shape[1], frame.pixels.shape[0])),
                poses,
            )


def predict_files(
    estimator: PoseEstimator,
    source: PathLike,
    *,
    overlay: PathLike | None = None,
    boxes: Boxes | None = None,
    smooth: bool = True,
) -> Predictions:
    """`overlay` names a new picture, folder or video, to match `source`. `boxes` apply to every still picture."""
    source = Path(source)
    if boxes and is_video(source):
        raise DGPoseError(f"{source}: boxes are for still pictures; in a video the crop follows the subject")
    pictures: list[Picture] = []
    subjects: list[Subject] = []
    faults: list[str] = []
    target = None if overlay is None else Path(overlay)
    answers = (
        _frames(estimator, source, target, smooth)
        if is_video(source)
        else _stills(estimator, source, target, boxes or [])
    )
    for answer in answers:
        if isinstance(answer, DGPoseError):
            faults.append(str(answer))
            continue
        subjects += [Subject(len(pictures), pose.joints, scores=pose.scores) for pose in answer[1]]
        pictures.append(answer[0])
    return Predictions(Dataset.from_subjects(estimator.skeleton, pictures, subjects, str(source)), faults)
