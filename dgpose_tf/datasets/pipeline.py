"""The `tf.data` pipeline. A training batch depends only on the seed and the step, so a run can resume."""

import functools
import logging
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.datasets.pictures import check_pictures, read_picture
from dgpose_tf.datasets.spec import BatchSpec, subject_or_whole_views
from dgpose_tf.datasets.views import Views
from dgpose_tf.errors import DGPoseError
from dgpose_tf.pose.framing import to_view
from dgpose_tf.pose.geometry import bounds, pck_lengths

logger = logging.getLogger(__name__)
FIELDS = {"images": tf.uint8, "joints": tf.float32, "mask": tf.float32, "lengths": tf.float32}
KEPT_CROPS = 2048  # a validation set up to this size is cropped once, and kept in memory
Batch = tuple[np.ndarray, ...]


def check_batch_size(batch_size: int, replicas: int = 1) -> None:
    if batch_size < 1:
        raise DGPoseError(f"the batch size must be at least 1, not {batch_size}")
    if batch_size % replicas:
        raise DGPoseError(f"a batch of {batch_size} does not divide among {replicas} replicas")


def _batch(spec: BatchSpec, images: list[np.ndarray], joints: np.ndarray) -> Batch:
    low, high = bounds(joints)
    sides = (high - low).max(-1) if len(spec.skeleton) > 1 else np.full(len(joints), 1 / spec.framing.margin)
    floats = (joints, np.isfinite(joints[..., 0]), pck_lengths(spec.skeleton, joints, sides))
    return np.stack(images), *(np.nan_to_num(values.astype(np.float32)) for values in floats)


def _mapped(
    numbers: tf.data.Dataset, make: Callable[[int], Batch], spec: BatchSpec, rows: int | None
) -> tf.data.Dataset:
    side, joints = spec.framing.size, len(spec.skeleton)
    shapes = [(rows, side, side, 3), (rows, joints, 2), (rows, joints), (rows,)]

    @tf.autograph.experimental.do_not_convert
    def load(number: tf.Tensor) -> dict[str, tf.Tensor]:
        values = tf.numpy_function(make, [number], list(FIELDS.values()), stateful=False)
        return dict(zip(FIELDS, map(tf.ensure_shape, values, shapes), strict=True))

    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return numbers.map(load, tf.data.AUTOTUNE, deterministic=True).prefetch(2).with_options(options)


class TrainingBatches:
    """Makes the batch of any step. Every picture is checked here, before training starts."""

    def __init__(self, data: Dataset, spec: BatchSpec, batch_size: int, seed: int) -> None:
        check_batch_size(batch_size, tf.distribute.get_strategy().num_replicas_in_sync)
        data = data.for_model(spec.skeleton)
        if not data.labelled.any():
            raise DGPoseError(f"{data.name}: has no labelled joints to learn from")
        self.spec, self.batch_size, self.seed = spec, batch_size, seed
        self.views = Views(data, spec, check_pictures(data.pictures))
        if len(self.views.unlabelled) and not spec.uses_unlabelled:
            logger.info("This model needs labels, so %d unlabelled pictures are left out.", len(self.views.unlabelled))
        self.steps_per_epoch = -(-len(self.views.labelled) // batch_size)
        self._order = functools.lru_cache(2)(self._shuffled)

    def _shuffled(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, epoch]).permutation(self.views.labelled)

    def make(self, step: int, rows: range) -> Batch:
        epoch, offset = divmod(int(step), self.steps_per_epoch)
        order, unlabelled, views = self._order(epoch), self.views.unlabelled, []
        for row in rows:
            rng = np.random.default_rng([self.seed, int(step), row, 1])
            turn, place = divmod(row, self.spec.generative_every)
            if place == 0 and self.spec.uses_unlabelled and len(unlabelled) and (turn + step) % 2:
                sample, clean = unlabelled[rng.integers(len(unlabelled))], True
            else:
                sample = order[(offset * self.batch_size + row) % len(order)]
                clean = place == 0 and self.spec.generative_every > 1  # or no row would teach the first pass
            views.append(self.views.draw(sample, rng, clean))
        return _batch(self.spec, [pixels for pixels, _ in views], np.stack([joints for _, joints in views]))

    def at(self, steps: tf.data.Dataset, rows: range | None = None) -> tf.data.Dataset:
        """The batches of `steps`. With `rows`, only those rows of each: one worker's shard."""
        rows = rows or range(self.batch_size)
        return _mapped(steps, lambda step: self.make(step, rows), self.spec, len(rows))


def epochs(data: Dataset, spec: BatchSpec, batch_size: int, seed: int) -> tf.data.Dataset:
    """One pass over the labelled subjects, and another one each time that it is iterated."""
    batches = TrainingBatches(data, spec, batch_size, seed)
    count = batches.steps_per_epoch
    epoch = tf.data.Dataset.random(seed + 1, rerandomize_each_iteration=True).take(1)
    steps = epoch.map(lambda number: number % 2**31 * count + tf.range(count, dtype=tf.int64)).unbatch()
    return batches.at(steps.apply(tf.data.experimental.assert_cardinality(count)))


def plain(data: Dataset, spec: BatchSpec, batch_size: int) -> tf.data.Dataset:
    """Each subject's crop once, in order, with no augmentation."""
    check_batch_size(batch_size)
    data = data.for_model(spec.skeleton)
    if not (count := len(data.joints)):
        raise DGPoseError(f"{data.name}: has no subjects to crop; use PoseEstimator for whole pictures")
    views = subject_or_whole_views(data, spec.framing, check_pictures(data.pictures))

    @functools.lru_cache(None if count <= KEPT_CROPS else 0)
    def make(start: int) -> Batch:
        rows = np.arange(start, min(start + batch_size, count))
        images = [spec.framing.crop(read_picture(data.pictures[data.picture_index[row]]), views[row]) for row in rows]
        return _batch(spec, images, to_view(data.joints[rows], views[rows]))

    return _mapped(tf.data.Dataset.range(0, count, batch_size), make, spec, None)
