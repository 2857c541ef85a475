import numpy as np
import pytest

from dgpose_tf import load_dataset
from dgpose_tf.datasets.findings import examine
from dgpose_tf.media.video import count_frames


@pytest.mark.parametrize(
    ("folder", "shape"),
    [
        ("lsp", (2000, 14)),
        ("mouse", (90, 17)),
        ("formats/coco", (12, 17)),
        ("formats/mpii", (5, 16)),
        ("formats/jhmdb", (40, 15)),
    ],
)
def test_real_labels_load_whole_and_lie_in_their_pictures(real_data, folder, shape):
    data = load_dataset(real_data / folder)
    assert data.joints[data.labelled].shape[:2] == shape
    faults = [f for f in examine(data[:100]) if f.stops_training or "x and y" in f.title or "outside" in f.title]
    assert not faults


@pytest.mark.parametrize("source", ["lsp", "formats/mpii", "formats/deepfashion/fasion-annotation-test.csv"])
def test_real_people_mostly_stand_and_face_the_camera(real_data, source):
    data = load_dataset(real_data / source)
    left, right, hip = (data.joints[:, data.skeleton.index(n)] for n in ("L shoulder", "R shoulder", "L hip"))
    assert np.nanmedian((left - right)[:, 0]) > 0
    assert np.nanmedian((hip - left)[:, 1] - np.abs(hip - left)[:, 0]) > 0


def test_a_real_clip_has_fewer_frames_than_its_header_says(real_data):
    assert count_frames(next(real_data.glob("formats/jhmdb/*.avi"))) == 40
