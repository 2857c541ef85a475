import json

import numpy as np
import pytest

import dgpose_tf as dg
from dgpose_tf.evaluation.pck import calibration
from dgpose_tf.evaluation.report import measure


def test_pck_counts_labelled_joints_within_a_fifth_of_the_torso_and_a_miss_is_wrong(people):
    truth = people[:4]
    torso = np.linalg.norm(truth.joints[:, 9] - truth.joints[:, 2], axis=-1)
    answers = truth.joints + (torso * (0.19, 0.21, 0, np.nan))[:, None, None] * (0.6, 0.8)
    truth.joints[1, 0] = np.nan
    result = measure(truth, answers, np.ones((4, 14)), np.ones(4))
    assert result.pck == pytest.approx(100 * 28 / 55)
    assert result.limb_pck == pytest.approx(100 * 24 / 47)
    assert result.pck_at_half == result.curve[50] == pytest.approx(100 * 41 / 55)
    assert result.joints["right_ankle"] == pytest.approx(200 / 3)


def test_without_a_torso_pck_is_scaled_by_half_the_subjects_side():
    truth = dg.draw_figures(2, "gecko")
    result = measure(truth, truth.joints + np.array([[[9.9, 0]], [[10.1, 0]]]), np.ones((2, 9)), np.full(2, 100))
    assert (result.pck, result.limb_pck) == (50, None)


def test_calibration_gives_the_share_correct_at_each_score():
    scores, errors = np.repeat([0.15, 1.0], 20), np.repeat([0, 1, 1, 1, 0, 0, 0, np.nan], 5)
    assert calibration(errors, scores) == [
        {"score": pytest.approx(0.15), "correct": 0.25, "joints": 20},
        {"score": 1, "correct": 1, "joints": 15},
    ]


def test_a_report_beats_its_control_and_is_saved_with_its_plots(people, tmp_path):
    report = dg.evaluate(None, people)
    assert min(report["crops"].pck, report["whole pictures"].pck) > report["mean pose"].pck + 20
    report.write(tmp_path / "report")
    assert json.loads((tmp_path / "report/report.json").read_text())["crops"]["pck"] == report["crops"].pck
    assert {path.name for path in tmp_path.glob("report/*.png")} == {"pck.png", "calibration.png"}


def test_the_mean_pose_scores_about_18_on_lsp_and_the_shipped_model_far_more(real_data):
    report = dg.evaluate(None, dg.load_dataset(real_data / "lsp").subset("test"), whole=False)
    assert report["mean pose"].limb_pck == pytest.approx(18.3, abs=1)
    assert report["crops"].limb_pck > 68


def test_labels_of_several_people_and_other_joints_are_scored_on_the_shared_ones(real_data):
    report = dg.evaluate(None, dg.load_dataset(real_data / "formats/coco/test_coco.json"))
    assert report["crops"].subjects > report["whole pictures"].subjects == 1
    assert report["crops"].joints["neck"] is None
    assert "neck" not in str(report)
