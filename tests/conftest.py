import os
from pathlib import Path

import numpy as np
import pytest

import dgpose_tf as dg
from dgpose_tf.media.images import write_image
from dgpose_tf.media.video import write_video


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the workers end together."""
    longest = "test_docs.py", "test_train.py", "test_distribution.py", "test_contract.py", "test_experiments.py"
    items.sort(key=lambda item: item.path.name not in longest)


@pytest.fixture(scope="session")
def real_data():
    if "DGPOSE_DATA" not in os.environ:
        pytest.skip("DGPOSE_DATA does not name a folder of real data")
    return Path(os.environ["DGPOSE_DATA"])


@pytest.fixture(scope="session")
def people():
    return dg.draw_figures(24, seed=1)


@pytest.fixture(scope="session")
def project(tmp_path_factory, people):
    """A folder with `figures/labels.json`, `photo.jpg`, and `clip.mp4` in which the photo's figure glides along."""
    folder = tmp_path_factory.mktemp("project")
    people.save(folder / "figures" / "labels.json")
    photo = people.pictures[0].source
    write_image(folder / "photo.jpg", photo)
    with write_video(folder / "clip.mp4") as video:
        for index in range(12):
            video.write(np.pad(photo, ((0, 0), (4 * index, 48 - 4 * index), (0, 0)), "edge"), index / 25)
    return folder


@pytest.fixture(scope="session")
def shipped():
    """The shipped Keras estimator. Do not change it."""
    return dg.load_model()


@pytest.fixture(scope="session")
def lite_files(tmp_path_factory, shipped):
    """The shipped model as TFLite files, by `quantize`."""
    folder = tmp_path_factory.mktemp("lite")
    files = {quantize: folder / f"{quantize}.tflite" for quantize in (None, "float16", "int8")}
    for quantize, path in files.items():
        dg.export_tflite(shipped, path, quantize)
    return files


@pytest.fixture(scope="session")
def served(tmp_path_factory, shipped):
    """The shipped model as a SavedModel: the folder of version 1."""
    return dg.export_saved_model(shipped, tmp_path_factory.mktemp("serving") / "pose")
