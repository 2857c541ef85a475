from dataclasses import replace

import numpy as np
import pytest

from dgpose_tf import Dataset
from dgpose_tf.datasets.dataset import Picture
from dgpose_tf.datasets.findings import examine
from dgpose_tf.media.images import write_image

NAMES = ["L_shoulder", "R_shoulder", "L_hip", "R_hip", "L_knee", "R_knee"]
BODY = np.array([[30, 20], [10, 20], [27, 50], [13, 50], [28, 80], [12, 80]])


def people(width=40, names=NAMES, body=BODY):
    joints = body + np.random.default_rng(0).normal(0, 0.5, (20, *body.shape))
    return Dataset.from_arrays([np.zeros((100, width), np.uint8) for _ in joints], joints, names)


def found(data):
    return {finding.title: [picture for picture, _ in finding.cases] for finding in examine(data)}


def test_sound_labels_have_no_findings():
    assert found(people()) == {}


@pytest.mark.parametrize(
    ("spoil", "title"),
    [
        (lambda body: body[:, ::-1], "x and y are likely swapped"),
        (lambda body: body[[0, 1, 3, 2, 4, 5]], "Left and right are likely swapped"),
        (lambda body: body + np.array([0, 30]), "Joints lie outside the picture"),
        (
            lambda body: body * (np.arange(6) != 1)[:, None],
            "Joints lie at exactly (0, 0), which may stand for unlabelled",
        ),
    ],
)
def test_one_spoiled_subject_is_singled_out(spoil, title):
    data = people()
    data.joints[7] = spoil(data.joints[7].copy())
    assert found(data) == {title: [7]}


def test_swapped_axes_are_noticed_even_in_square_pictures():
    assert found(people(100, body=BODY[:, ::-1])) == {"x and y are likely swapped": [None]}


def test_legs_that_are_always_named_the_wrong_way_round_are_noticed():
    assert found(people(body=BODY[[0, 1, 3, 2, 5, 4]])) == {"Left and right are likely swapped": [None]}


def test_an_animal_seen_from_above_has_its_ears_checked_against_its_axis():
    data = people(names=["nose", "tail", "earL", "earR"], body=np.array([[20, 10], [20, 90], [10, 20], [30, 20]]))
    data.joints[3] = data.joints[3, [0, 1, 3, 2]]
    assert found(data) == {"Left and right are likely swapped": [3]}


def test_a_subject_labelled_twice_is_a_duplicate():
    assert found(people().with_subjects(np.array([*range(20), 5]))) == {"Duplicate subjects": [5]}


def test_files_that_are_missing_corrupt_resized_or_copied_are_told_apart(tmp_path):
    for name in ("0.png", "1.png"):
        write_image(tmp_path / name, np.zeros((100, 40, 3), np.uint8))
    (tmp_path / "2.png").write_text("not a picture")
    pictures = [Picture(f"{n}.png", str(tmp_path / f"{n}.png"), size=None if n else (80, 200)) for n in range(4)]
    assert found(replace(people()[:4], pictures=pictures)) == {
        "Sizes that contradict the labels": [0],
        "Corrupt pictures": [2],
        "Missing pictures": [3],
        "Duplicate pictures": [1],
    }


@pytest.mark.parametrize(("names", "words"), [(["L_ear", "nose"], "Flipping is off"), (["1", "2"], "cannot be told")])
def test_names_that_make_flips_unsafe_are_reported(names, words):
    (title,) = found(people(names=names, body=BODY[:2]))
    assert words in title
