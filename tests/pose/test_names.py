import pytest

from dgpose_tf.pose.names import find_pairs, is_placeholder, split_side


@pytest.mark.parametrize("name", ["left_ear", "Left Ear", "leftear", "L_ear", "LEar", "earL", "ear.left", "EAR-L"])
def test_spellings_of_one_joint_agree(name):
    assert split_side(name) == ("left", "ear")


@pytest.mark.parametrize("name", ["rear", "rump", "lip", "tail", "upright", "leg", "cleft"])
def test_a_word_that_only_looks_sided_has_no_side(name):
    assert split_side(name) == ("", name)


@pytest.mark.parametrize(
    "pair",
    [
        ("lear", "rear"),
        ("earl", "earr"),
        ("lwrist", "Right Wrist"),
        ("LF_paw", "RF_paw"),
        ("oreille gauche", "oreille droite"),
        ("Ohr_links", "Ohr_rechts"),
        ("左耳", "右耳"),
    ],
)
def test_partners_are_paired_left_first(pair):
    assert find_pairs(["nose", *reversed(pair)]) == (pair,)


def test_a_fore_paw_is_not_paired_with_a_hind_paw():
    assert find_pairs(["LF_paw", "RH_paw"]) == ()


def test_numbered_names_are_placeholders_unless_they_say_more():
    assert all(map(is_placeholder, ["3", "joint_0", "new-point-12", "bodypart1"]))
    assert not any(map(is_placeholder, ["tail1", "L1", "point"]))
