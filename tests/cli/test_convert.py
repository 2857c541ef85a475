from pathlib import Path

import pytest

from dgpose_tf import load_dataset
from dgpose_tf.cli import main


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("image,split,nose_x,nose_y\na.png,train,2,3\nb.png,test,4,5\n")
    Path("b.csv").write_text("image,split,Nose_x,Nose_y\nc.png,train,6,7\n")


def test_convert_merges_its_inputs_and_keeps_one_subset(capsys):
    assert main(["convert", "a.csv", "b.csv", "--subset", "train", "--out", "out.json"]) == 0
    assert load_dataset("out.json").joints.tolist() == [[[2, 3]], [[6, 7]]]
    assert capsys.readouterr().out == "Wrote out.json: 2 pictures, 2 subjects\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "b.csv"], "already exists"),
        (["--out", "out.json", "--subset", "validation"], "the labels state test, train"),
        (["--out", "out.yaml"], "a.png: cannot be read"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(capsys, arguments, cause):
    assert main(["convert", "a.csv", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and len(list(Path().iterdir())) == 2
