"""The public data sets, as small files in their layouts."""

import numpy as np
import pytest
from cdflib.cdfwrite import CDF
from scipy.io import savemat

from data import appearances, human36m
from dgpose_tf import HUMAN, DGPoseError, load_dataset
from dgpose_tf.datasets.pictures import check_pictures


def x_of(data, *names):
    return [data.joints[0, data.skeleton.index(name), 0] for name in names]


def test_lsp_is_split_in_half_and_its_flag_means_occluded(tmp_path):
    stored = np.ones((3, 14, 1002))
    stored[2, 1:] = 0
    savemat(tmp_path / "joints.mat", {"joints": stored})
    data = load_dataset(tmp_path)
    assert data.skeleton == HUMAN and np.isfinite(data.joints).all() and data.occluded[0].sum() == 1
    assert [picture.name for picture in data.subset("test").pictures] == ["im1001.jpg", "im1002.jpg"]


def test_lsp_extendeds_flag_means_visible_and_the_rest_is_junk(put, tmp_path):
    stored, picture = np.ones((14, 3, 1002)), put("images/im00001.jpg")
    stored[1:, 2] = 0
    savemat(tmp_path / "joints.mat", {"joints": stored})
    data = load_dataset(tmp_path)
    assert np.isfinite(data.joints[0, :, 0]).sum() == 1 and not data.occluded.any()
    assert len(data.subset("train")) == 1002 and data.pictures[0].source == str(picture)


def test_mpii_json_has_minus_one_for_missing(put):
    record = {
        "image": "a.jpg",
        "joints": [[-1, -1]] + [[n, 1] for n in range(1, 16)],
        "joints_vis": [0] + [1] * 15,
    }
    data = load_dataset(put("valid.json", [record, record]))
    assert len(data) == 1 and len(data.joints) == 2 and np.isnan(x_of(data, "right_ankle")).all()
    assert x_of(data, "neck", "head_top", "left_wrist") == [8, 9, 15]


def test_mpiis_release_places_points_by_id(tmp_path):
    def structs(fields, *rows):
        return np.array(list(rows), [(field, object) for field in fields.split()])

    points = structs("id x y is_visible", (9, 5, 6, []), (0, 7, 8, "0"), (1, 3, 3, 1))
    people = structs("annopoints", ({"point": points},), ([],))
    entries = structs("image annorect", ({"name": "a.jpg"}, people), ({"name": "b.jpg"}, []))
    savemat(tmp_path / "mpii.mat", {"RELEASE": {"annolist": entries, "img_train": [1, 0]}})
    data = load_dataset(tmp_path / "mpii.mat")
    assert x_of(data, "head_top", "right_ankle") == [5, 7] and np.flatnonzero(data.occluded).tolist() == [0]
    assert [picture.subset for picture in data.pictures] == ["train", "test"]


@pytest.mark.parametrize("media", ["Rename_Images/run/Test_Drive/00001.png", "ReCompress_Videos/run/Test_Drive.mp4"])
def test_jhmdb_finds_the_frames_or_the_video_of_a_clip(put, tmp_path, media):
    path, labels = put(media), put("joint_positions/run/Test_Drive/joint_positions.mat", "")
    savemat(labels, {"pos_img": np.broadcast_to(np.arange(15.0)[:, None], (2, 15, 3))})
    data = load_dataset(tmp_path)
    assert len(data) == 3 and data.pictures[0].source == str(path)
    assert x_of(data, "right_shoulder", "left_hip", "left_ankle") == [3, 6, 14]


def test_preprocessed_human36m_gives_the_papers_joints_and_split(tmp_path):
    part = np.ones((2, 17, 3))
    part[..., 0] = np.arange(17)
    np.savez(tmp_path / "h36m.npz", imgname=["S1/S1_Eat/1.jpg", "S11_Eat.1_1.jpg"], part=part)
    data = load_dataset(tmp_path / "h36m.npz")
    assert x_of(data, "right_ankle", "left_hip", "neck", "head_top", "left_wrist") == [3, 4, 8, 10, 13]
    assert data.skeleton == HUMAN and [picture.subset for picture in data.pictures] == ["train", "test"]


def test_an_array_of_python_objects_is_not_unpickled(tmp_path):
    np.savez(tmp_path / "h36m.npz", imgname=np.array([{}], object), part=np.ones((1, 17, 3)))
    with pytest.raises(DGPoseError, match="plain arrays"):
        load_dataset(tmp_path / "h36m.npz")


@pytest.fixture
def release(put, tmp_path):
    for subject in ("S1", "S9"):
        put(f"release/{subject}/Videos/Eating 1.55011271.mp4", frames=12)
        (folder := tmp_path / f"release/{subject}/MyPoseFeatures/D2_Positions").mkdir(parents=True)
        spec = {
            "Variable": "Pose",
            "Data_Type": 45,
            "Num_Elements": 1,
            "Rec_Vary": True,
            "Dim_Sizes": [12, 64],
        }
        with CDF(folder / "Eating 1.55011271.cdf", {"Majority": "row_major"}) as file:
            file.write_var(spec, var_data=np.arange(64.0)[None, None] // 2 + np.arange(12)[:, None])
    return tmp_path / "release"


def test_human36ms_release_is_subsampled_from_its_videos(release):
    data = load_dataset(release)
    assert [(p.subset, p.frame) for p in data.pictures] == [
        ("train", 0),
        ("train", 5),
        ("train", 10),
        ("test", 0),
    ]
    assert x_of(data, "right_ankle", "left_hip", "neck", "head_top", "right_wrist") == [3, 6, 13, 15, 27]
    assert len(check_pictures(data.pictures)) == 4


def test_the_human36m_script_cuts_out_the_asked_number_of_frames(release, tmp_path):
    human36m.prepare(release, tmp_path / "out", {"train": 4, "test": 2})
    data = load_dataset(tmp_path / "out")
    assert len(check_pictures(data.subset("train").pictures)) == 4
    assert data.subset("test").joints[:, 0, 0].tolist() == [3, 14]


def test_chictopia_reads_a_pose_beside_each_picture(put, tmp_path):
    for folder in ("train", "val"):
        picture = put(f"{folder}/00000_image:png.png")
        put(f"{folder}/00000_label_vis:png.png")
        np.savez(f"{picture}_pose.npz", pose=np.arange(70.0).reshape(5, 14))
    data = load_dataset(tmp_path)
    assert [p.subset for p in data.pictures] == ["train", "validation"] and data.pictures[1].source == str(picture)
    assert data.joints[0, HUMAN.index("head_top")].tolist() == [13, 27]


def listing(*names):
    rows = [f"{name}: {[20, -1] + [1] * 16}: {[10, -1] + [1] * 16}" for name in names]
    return "\n".join(["name:keypoints_y:keypoints_x", *rows])


def test_market_has_y_first_junk_identities_and_pairs(put, tmp_path):
    names = ["-1_c1s1_1_01.jpg", "0000_c1s1_1_01.jpg", "0007_c1s1_1_01.jpg", "0007_c2s1_1_01.jpg"]
    paths = [str(put(f"bounding_box_test/{name}")) for name in names]
    labels = put("market-annotation-test.csv", listing(*names))
    put("market-pairs-test.csv", f"from,to\n{names[3]},{names[2]}\n{names[0]},{names[2]}\n")
    data = load_dataset(tmp_path)
    assert [picture.source for picture in data.pictures] == paths[2:] and data.pairs.tolist() == [[1, 0]]
    assert data.joints[0, 0].tolist() == [10, 20] and np.isnan(data.joints[0, 1]).all()
    appearances.prepare(labels, tmp_path / "people")
    assert sorted(path.name for path in tmp_path.glob("people/0007/*")) == names[2:]


@pytest.mark.parametrize(
    ("labels", "name", "width", "x"),
    [
        ("fasion-annotation-test.csv", "fasionWOMENTeesTanksid0000508545_1front.jpg", 256, 10),
        ("fashion-resize-annotation-test.csv", "fashionWOMENTees_Tanksid0000508545_1front.jpg", 256, 50),
        ("fashion-resize-annotation-test.csv", "fashionWOMENTees_Tanksid0000508545_1front.jpg", 176, 10),
    ],
)
def test_deepfashion_finds_both_spellings_in_its_tree_and_undoes_the_crop(put, labels, name, width, x):
    picture = put("img/WOMEN/Tees_Tanks/id_00005085/45_1_front.jpg", size=(width, 256))
    data = load_dataset(put(labels, listing(name)))
    assert data.pictures[0].source == str(picture) and x_of(data, "nose") == [x]


def test_a_cut_off_pose_transfer_list_names_its_line(put):
    with pytest.raises(DGPoseError, match=r"a\.csv: line 2: the row is cut off"):
        load_dataset(put("a.csv", listing("a.jpg")[:-1]))
