"""What a run shows of itself at each checkpoint."""

from typing import Any

import numpy as np
import tensorflow as tf

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.media.images import write_image
from dgpose_tf.plots.charts import plot_history
from dgpose_tf.plots.overlay import draw_poses, sheet
from dgpose_tf.runs.folder import RunFolder

SHOWN, COLUMNS = 16, 8


class RunPictures:
    """Loss curves, and overlays and reconstructions of the same few held-out subjects."""

    def __init__(self, folder: RunFolder, model: Any, held_out: Dataset) -> None:
        self._folder, self._model = folder, model
        shown = held_out.with_subjects(np.flatnonzero(held_out.labelled)[:: max(1, held_out.labelled.sum() // SHOWN)])
        self._batch = next(iter(shown.batches(model.batch_spec, SHOWN, training=False)))
        self._run = tf.function(lambda batch: (model(batch), model.reconstruct(batch)), autograph=False)

    def update(self) -> None:
        crops, (found, redrawn) = tf.nest.map_structure(np.asarray, (self._batch["images"], self._run(self._batch)))
        spec, place = self._model.batch_spec, self._folder.path / "pictures"
        if "joints" in found:
            overlays = [
                draw_poses(crop, spec.skeleton, [joints * len(crop)], [scores], spec.framing.threshold)
                for crop, joints, scores in zip(crops, found["joints"], found["scores"], strict=True)
            ]
            write_image(place / "overlays.png", sheet(overlays, COLUMNS), overwrite=True)
        pairs = [picture for pair in zip(crops, redrawn, strict=True) for picture in pair]
        write_image(place / "reconstructions.png", sheet(pairs, COLUMNS, 128), overwrite=True)
        plot_history(self._folder.history(), place / "losses.png")
