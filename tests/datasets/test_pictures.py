import numpy as np
import pytest

from dgpose_tf import DGPoseError
from dgpose_tf.datasets.dataset import Picture
from dgpose_tf.datasets.pictures import check_pictures, picture_size, read_picture, read_pictures
from dgpose_tf.media.images import write_image
from dgpose_tf.media.video import write_video


@pytest.fixture
def pictures(tmp_path):
    write_image(tmp_path / "a.jpg", np.full((20, 30, 3), 150, np.uint8))
    with write_video(tmp_path / "clip.mp4") as video:
        for index in range(3):
            video.write(np.full((16, 24, 3), 50 * index, np.uint8), index)
    frames = [Picture("clip.mp4", str(tmp_path / "clip.mp4"), frame) for frame in (2, 0)]
    return [
        *frames,
        Picture("a.jpg", str(tmp_path / "a.jpg")),
        Picture("b", np.full((2, 3, 3), 200, np.uint8)),
    ]


def test_frames_files_and_arrays_are_read_alike(pictures):
    for read in (read_pictures(pictures), map(read_picture, pictures)):
        assert [round(pixels.mean() / 50) for pixels in read] == [2, 0, 3, 4]
    sizes = [[24, 16], [24, 16], [30, 20], [3, 2]]
    assert check_pictures(pictures).tolist() == [list(picture_size(p)) for p in pictures] == sizes


def test_the_first_bad_picture_is_named_and_the_others_are_counted(pictures, tmp_path):
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-8])
    with pytest.raises(DGPoseError, match=r"a\.jpg: cannot be read.*and 1 more"):
        check_pictures([*pictures, Picture("gone.png", str(tmp_path / "gone.png"))])


def test_a_frame_past_the_end_does_not_condemn_the_others(pictures):
    with pytest.raises(DGPoseError, match=r"no frame 7; the video has frames 0 to 2$"):
        check_pictures([*pictures, pictures[0]._replace(frame=7)])


@pytest.mark.parametrize(("size", "cause"), [((20, 30), "rotation tag"), ((60, 40), "resized")])
def test_a_stated_size_that_contradicts_the_picture_is_explained(pictures, size, cause):
    with pytest.raises(DGPoseError, match=f"upright picture has 30×20.*{cause}"):
        check_pictures([pictures[2]._replace(size=size)])
