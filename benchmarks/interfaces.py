"""The shipped model through each interface, on small and large inputs."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import dgpose_tf as dg
from benchmarks.pipeline import photos
from benchmarks.tools import Rows, apart, seconds
from dgpose_tf.media.video import write_video

FRAMES = 1500


def dgpose(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "dgpose_tf", *map(str, arguments)], check=True, capture_output=True)


def in_process(folder: str, paths: dict[str, str]) -> dict:
    import tensorflow as tf

    model = dg.load_model()
    dg.export_tflite(model, int8 := Path(folder, "pose.tflite"), "int8")
    saved = tf.saved_model.load(str(dg.export_saved_model(model, Path(folder, "served"))))
    ways = {
        "`PoseEstimator`, float32 TFLite": dg.PoseEstimator().estimate,
        "`PoseEstimator`, int8 TFLite": dg.PoseEstimator(int8).estimate,
        "`PoseEstimator`, Keras": dg.PoseEstimator(model).estimate,
        "SavedModel": lambda path: saved.signatures["serving_default"](image_bytes=tf.io.read_file(path)[None]),
    }
    return {name: [seconds(partial(way, path), 7) for path in paths.values()] for name, way in ways.items()}


def rows(_: argparse.Namespace) -> Rows:
    yield "`dgpose --help`", f"{seconds(partial(dgpose, '--help'), 5):.2f} s"
    with tempfile.TemporaryDirectory() as folder:
        small, large = photos(f"{folder}/small", 500, (640, 480)), photos(folder, 1, (4000, 3000))
        paths = {"640×480": small.pictures[0].source, "12 megapixels": large.pictures[0].source}
        times = apart(in_process, folder, paths)
        times["`dgpose predict`, start to exit"] = [seconds(partial(dgpose, "predict", p), 5) for p in paths.values()]
        for name, found in times.items():
            yield (
                f"{name}, one JPEG",
                "; ".join(f"{1e3 * t:.0f} ms at {size}" for size, t in zip(paths, found, strict=True)),
            )

        figure = dg.draw_figures(1, size=(600, 720)).pictures[0].source
        with write_video(clip := Path(folder, "clip.mp4")) as video:
            for index in range(FRAMES):
                left = round(340 + 340 * np.sin(index / 40))
                video.write(np.pad(figure, ((0, 0), (left, 680 - left), (0, 0)), "edge"), index / 30)
        for name, source, count in (
            ("a folder of 640×480 photos", f"{folder}/small", 500),
            ("720p video", clip, FRAMES),
        ):
            started, before = time.perf_counter(), sum(os.times()[2:4])
            dgpose("predict", source, "--out", Path(folder, f"{count}.json"))
            elapsed = time.perf_counter() - started
            busy = (sum(os.times()[2:4]) - before) / elapsed
            yield (
                f"`dgpose predict`, {name}, start to exit",
                f"{count / elapsed:.0f} a second, with {busy:.1f} cores busy",
            )
