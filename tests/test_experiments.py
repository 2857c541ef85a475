"""The scripts in `training/` run from end to end on a small data set, with tiny networks and one step."""

import runpy
import sys
from dataclasses import replace

import pytest

from dgpose_tf.networks import mapper
from tests import tiny


@pytest.fixture
def script(people, tmp_path, monkeypatch, capsys, pytestconfig):
    pictures = [
        picture._replace(subset="test" if index < 2 else "train") for index, picture in enumerate(people.pictures)
    ]
    replace(people, pictures=pictures).save(labels := tmp_path / "labels.json")
    monkeypatch.syspath_prepend(folder := pytestconfig.rootpath / "training")

    def run(name, *options):
        common = [labels, "--out", tmp_path / "runs", "--batch-size", 2]
        monkeypatch.setattr(sys, "argv", [name, *map(str, [*common, *options])])
        with tiny.patched():
            runpy.run_path(str(folder / name))
        return capsys.readouterr().out

    return run


def test_pose_forms_reports_each_form(script, monkeypatch):
    monkeypatch.setattr(mapper, "POSE_FORMS", ("vector", "heatmaps"))
    assert script("pose_forms.py", "--steps", 1).count("PSNR") == 2


def test_the_alpha_sweep_trains_with_some_labels_hidden(script, tmp_path):
    assert "α = 3: PCK@0.2" in script("alpha_sweep.py", "--steps", 2, "--alphas", 3)
    assert '"unlabelled_pictures": 0' not in (tmp_path / "runs/alpha-3/settings.json").read_text()


def test_a_protocol_prints_our_figures_beside_the_papers(script):
    output = script("paper_protocols.py", "--protocol", "chictopia", "--preset", "fast", "--steps", 1)
    assert "The paper reports PSNR 21.33" in output
    assert "thumbnail" in output
