"""What a run shows of itself at each checkpoint."""

from typing import Any

import numpy as np
import tensorflow as tf

from dgpose_tf.datasets.dataset import Dataset
from dgpose_tf.datasets.pipeline import plain_crops
from dgpose_tf.media.images import write_image
from dgpose_tf.plots.charts import plot_history
from dgpose_tf.plots.overlay import draw_poses, sheet
from dgpose_tf.runs.folder import RunFolder

SHOWN, COLUMNS = 16, 8


class RunPictures:
    """Loss curves, and overlays and reconstructions of the same few held-out subjects."""

    def __init__(self, folder: RunFolder, model: Any, held_out: Dataset) -> None:
        self._folder, self._spec = folder, model.batch_spec
        rows = np.flatnonzero(held_out.labelled)
        self._crops = np.stack(
            plain_crops(held_out, self._spec, rows[:: max(1, len(rows) // SHOWN)][:SHOWN])[0]
        )
        self._run = tf.function(lambda crops: (model(crops), model.reconstruct(crops)), autograph=False)

    def update(self) -> None:
        found, redrawn = tf.nest.map_structure(np.asarray, self._run(self._crops))
        framing, place = self._spec.framing, self._folder.path / "pictures"
        overlays = [
            draw_poses(crop, self._spec.skeleton, [joints * framing.size], [scores], framing.threshold)
            for crop, joints, scores in zip(self._crops, found["joints"], found["scores"], strict=True)
        ]
        pairs = [picture for pair in zip(self._crops, redrawn, strict=True) for picture in pair]
        write_image(place / "overlays.png", sheet(overlays, COLUMNS), overwrite=True)
        write_image(place / "reconstructions.png", sheet(pairs, COLUMNS, 128), overwrite=True)
        plot_history(self._folder.history(), place / "losses.png")
