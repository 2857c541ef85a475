"""The default recipe on LSP from ImageNet weights, beside the plain one given three times as long."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

import dgpose_tf as dg
from benchmarks.tools import Rows, apart, peak_gigabytes
from training import lsp_data


def trained(lsp: str, extended: str, length: dict, plain: bool) -> tuple[float, str]:
    """(Minutes, figures). The plain recipe has the same networks, and none of the measures in docs/speed.md."""
    import keras

    from dgpose_tf.models import presets
    from dgpose_tf.models.optimizers import Annealed
    from dgpose_tf.networks import layers

    if plain:
        layers._cpu_kernels, presets.FROZEN = lambda: None, 0

    def build(settings: dg.Settings, data: dg.Dataset) -> dg.SemiDGPose:
        objective = {"generative_every": 1, "small_until": 0} if plain else {}
        model = dg.SemiDGPose.from_preset("fast", data, init="imagenet", **objective)
        options = {"optimizer": keras.optimizers.Adam(Annealed(2e-3)), "precision": "float32"} if plain else {}
        model.compile(steps=settings.steps, **options)
        return model

    train, validation, test = lsp_data.load(argparse.Namespace(lsp=lsp, extended=extended))
    with tempfile.TemporaryDirectory() as folder:
        settings, started = dg.Settings(init="imagenet", **length), time.monotonic()
        model = dg.train(train + validation, folder, settings, checkpoint_every=10**6, build=build)
        minutes, peak = (time.monotonic() - started) / 60, peak_gigabytes()
        dg.export_tflite(model, lite := Path(folder, "pose.tflite"), "int8")
        report = dg.evaluate(lite, test, whole=False)
    errors, flat = [], []
    for batch in test.batches(model.batch_spec, 100, training=False):
        pictures = (model.pictures(batch["images"]).numpy() + 1) * 127.5
        errors.append(np.abs(model.reconstruct(batch).numpy() - pictures).mean())
        flat.append(np.abs(pictures.mean((1, 2), keepdims=True) - pictures).mean())
    return minutes, (
        f"int8 LSP score {report['crops'].limb_pck:.1f} (mean pose {report['mean pose'].limb_pck:.1f}); "
        f"reconstruction L1 {np.mean(errors):.1f} of 255 (mean colour {np.mean(flat):.1f}); "
        f"{int(model.step.numpy())} steps; {peak:.1f} GB"
    )


def rows(args: argparse.Namespace) -> Rows:
    minutes, figures = apart(trained, args.lsp, args.extended, {"steps": args.steps}, False)
    yield f"Default recipe, {minutes:.1f} minutes", figures
    threads = {"TF_NUM_INTRAOP_THREADS": str(os.cpu_count())}
    minutes, figures = apart(trained, args.lsp, args.extended, {"minutes": 3 * minutes}, True, **threads)
    yield f"Plain recipe, {minutes:.1f} minutes", figures
