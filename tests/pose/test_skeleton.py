import json

import pytest

import dgpose_tf as dg
from dgpose_tf.datasets.drawn import GECKO


def test_the_human_skeleton_has_the_papers_nine_parts_and_a_torso():
    assert len(dg.HUMAN) == 14
    assert [part.name for part in dg.HUMAN.parts][::9] == ["head", "torso"]
    assert len(dg.HUMAN.parts) == 10
    assert dg.HUMAN.pck_joints == ("left_shoulder", "right_hip")


def test_human_joints_in_another_order_and_spelling_get_the_same_parts():
    skeleton = dg.Skeleton.from_names([name.replace("_", " ").title() for name in reversed(dg.HUMAN.joints)])
    assert skeleton.parts[0].end == ("Head Top",)
    assert skeleton.pck_joints == ("Left Shoulder", "Right Hip")


@pytest.mark.parametrize("skeleton", [dg.HUMAN, GECKO, dg.Skeleton.from_names(["nez"])])
def test_a_skeleton_survives_json(skeleton):
    assert dg.Skeleton.from_config(json.loads(json.dumps(skeleton.to_config()))) == skeleton


@pytest.mark.parametrize("record", [dg.HUMAN, dg.Framing()])
def test_a_record_from_a_later_release_is_refused(record):
    with pytest.raises(dg.DGPoseError, match="upgrade"):
        type(record).from_config(record.to_config() | {"version": 99})


def test_two_spellings_of_one_joint_and_bones_to_nowhere_are_refused():
    with pytest.raises(dg.DGPoseError, match="same joint"):
        dg.Skeleton.from_names(["left_ear", "L ear"])
    with pytest.raises(dg.DGPoseError, match="tail"):
        dg.Skeleton.from_names(["nose"], [("nose", "tail")])
