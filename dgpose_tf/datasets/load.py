"""Loading labels and pictures, whatever their format."""

import importlib
import logging
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from dgpose_tf.datasets.dataset import Dataset, Picture
from dgpose_tf.datasets.formats.file import LabelFile, NotLabels
from dgpose_tf.datasets.formats.locate import Locator
from dgpose_tf.datasets.merge import merge
from dgpose_tf.datasets.pictures import describe, identity
from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import PathLike
from dgpose_tf.media.images import IMAGE_SUFFIXES, list_files
from dgpose_tf.media.video import VIDEO_SUFFIXES, count_frames, is_video
from dgpose_tf.pose.skeleton import Skeleton

MAX_VIDEO_FRAMES = 2000  # taken from one unlabelled video
_READERS = {
    ".json": ("coco",),
    ".mat": ("lsp",),
}
_MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_SUBSETS = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation"), "validation"
)
_logger = logging.getLogger(__name__)

Paths = PathLike | Iterable[PathLike]


def _existing(paths: Paths) -> list[Path]:
    found = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    for path in found:
        if not path.exists():
            raise DGPoseError(f"{path}: no such file or folder")
    return found


def _read_file(path: Path, locator: Locator) -> Dataset:
    file, suffix = LabelFile(path, locator), path.suffix.lower()
    if suffix not in _READERS:
        raise file.error(f"not a picture, a video or a label file ({', '.join(_READERS)})")
    with file.reading():
        if not path.stat().st_size:
            raise file.error("the file is empty")
        for name in _READERS[suffix]:
            reader = importlib.import_module(f"{__package__}.formats.{name}")
            if reader.recognises(file):
                return reader.read(file)
    raise file.error("not in a known format of keypoint labels", NotLabels)


def _with_subset(dataset: Dataset, place: Path) -> Dataset:
    """Mark the pictures with the split that a label file's name or folder gives, as in `valid/labels.json`."""
    words = re.findall(r"[a-z]+", place.as_posix().lower())
    subset = next((_SUBSETS[word] for word in reversed(words) if word in _SUBSETS), "")
    return replace(dataset, pictures=[p._replace(subset=p.subset or subset) for p in dataset.pictures])


def _read_folder(folder: Path, locator: Locator) -> Dataset | None:
    """Every label file under `folder`, merged; None if there is none."""
    parts, passed_over = {}, []
    for path in list_files(folder, set(_READERS)):
        try:
            parts[path] = _read_file(path, locator)
        except NotLabels as error:
            passed_over.append(error)
    if not parts:
        for reason in passed_over[:3]:
            _logger.warning("Passed over %s", reason)
        return None
    predicted = [path for path, part in parts.items() if part.model_labelled]
    if 0 < len(predicted) < len(parts):
        _logger.warning("Passed over %s: a model's labels are only used when they are named", predicted[0])
        parts = {path: part for path, part in parts.items() if not part.model_labelled}
    owners: dict[object, Path] = {}
    for path, part in parts.items():
        for picture in part.pictures:
            if (other := owners.setdefault(identity(picture), path)) != path:
                raise DGPoseError(f"{other} and {path} both label {describe(picture)}: name the one to use")
    if len(parts) > 1:
        parts = {path: _with_subset(part, path.relative_to(folder)) for path, part in parts.items()}
    return replace(merge(list(parts.values())), name=str(folder))


def _read_media(path: Path) -> Dataset:
    """A picture, a video or a folder of them, with no labels."""
    files = list_files(path, _MEDIA_SUFFIXES) if path.is_dir() else [path]
    if not files or files[0].suffix.lower() not in _MEDIA_SUFFIXES:
        raise DGPoseError(
            f"{path}: no labels, pictures or videos found"
            if path.is_dir()
            else f"{path}: not a picture or a video"
        )
    pictures = []
    for file in files:
        name, source = (
            file.relative_to(path if path.is_dir() else path.parent).as_posix(),
            str(file.absolute()),
        )
        if not is_video(file):
            pictures.append(Picture(name, source))
            continue
        count = count_frames(file)
        if count > MAX_VIDEO_FRAMES:
            _logger.info("%s: using %d of its %d frames, evenly spaced", file, MAX_VIDEO_FRAMES, count)
        frames = np.linspace(0, count - 1, min(count, MAX_VIDEO_FRAMES)).round().astype(int)
        pictures += [Picture(name, source, frame) for frame in frames.tolist()]
    return Dataset.from_subjects(Skeleton(()), pictures, [], str(path))


def _read(path: Path, locator: Locator) -> Dataset:
    if path.is_dir():
        dataset = _read_folder(path, locator)
    else:
        dataset = None if path.suffix.lower() in _MEDIA_SUFFIXES else _read_file(path, locator)
    if dataset is None:
        return _read_media(path)
    if not dataset.labelled.any():
        raise DGPoseError(f"{path}: no annotations: not one joint is labelled in its {len(dataset)} pictures")
    return dataset


def _only_new(extra: Dataset, known: Dataset) -> Dataset:
    """`extra` without repeats, and without the files and frames of `known`, even through links."""
    folders: dict[str, str] = {}

    def place(picture: Picture) -> object:
        if not isinstance(picture.source, str):
            return identity(picture)
        folder, name = os.path.split(picture.source)
        if folder not in folders:
            folders[folder] = os.path.realpath(folder)
        return folders[folder], name, picture.frame

    first = dict.fromkeys(map(place, known.pictures), -1)
    return extra[[i for i, picture in enumerate(extra.pictures) if first.setdefault(place(picture), i) == i]]


def load_dataset(source: Paths, unlabelled: Paths = (), *, images: PathLike | None = None) -> Dataset:
    """Read label files or folders in any known format, and merge them by joint name.

    `unlabelled` adds pictures, videos and folders of them. A video gives at most `MAX_VIDEO_FRAMES` frames,
    evenly spaced. `images` is the folder of the labelled pictures, if it is not near the labels.
    """
    sources, extras = _existing(source), _existing(unlabelled)
    if not sources:
        raise DGPoseError("no labels, pictures or videos were named")
    if images is not None and not Path(images).expanduser().is_dir():
        raise DGPoseError(f"{images}: no such folder of pictures")
    locator = Locator(None if images is None else Path(images).expanduser())
    dataset = merge([_read(path, locator) for path in sources])
    if extras:
        extra = _only_new(merge([_read_media(path) for path in extras]), dataset)
        dataset = replace(dataset + extra, name=dataset.name)
    if unpaired := dataset.skeleton.unpaired:
        _logger.warning("Flipping is off: no partner on the other side was found for %s", ", ".join(unpaired))
    return dataset
