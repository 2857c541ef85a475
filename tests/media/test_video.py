import av
import numpy as np
import pytest

from dgpose_tf.errors import DGPoseError
from dgpose_tf.media.video import count_frames, read_frames, read_video, write_video


def shade(index):
    pixels = np.full((32, 48, 3), 10 + 5 * index, np.uint8)
    pixels[:16, :16] = (255, 0, 0)
    return pixels


def number(pixels):
    return round((pixels[-4:, -4:].mean() - 10) / 5)


def encode(path, codec="libx264", count=40, first=0, rotation=None, **muxing):
    """A clip with B-frames and several key frames, whose frames can be told by their shade."""
    with av.open(str(path), "w", options=muxing) as container:
        options = {"mjpeg": {}, "libvpx-vp9": {"lossless": "1"}}.get(codec, {"bf": "2", "qmax": "4"})
        stream = container.add_stream(codec, rate=25, options=options | {"g": "12"})
        stream.width, stream.height, stream.pix_fmt = 48, 32, "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(*rotation)
        for index in range(count):
            frame = av.VideoFrame.from_ndarray(shade(index), "rgb24")
            frame.pts = first + index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.mts", "libx264"),
        ("a.avi", "libx264"),
        ("b.avi", "mpeg4"),
        ("c.avi", "mjpeg"),
        ("a.webm", "libvpx-vp9"),
    ],
)
def test_chosen_frames_are_those_of_a_full_read(tmp_path, name, codec):
    path = encode(tmp_path / name, codec)
    frames, wanted = list(read_video(path)), [39, 0, 11, 12, 12, 30, 13, 1]
    assert [number(frame.pixels) for frame in frames] == list(range(40)) and count_frames(path) == 40
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(40) / 25)
    for index, frame in zip(wanted, read_frames(path, wanted), strict=True):
        assert frame[:2] == frames[index][:2] and (frame.pixels == frames[index].pixels).all()


def test_frames_that_a_trimmed_clip_hides_are_not_counted(tmp_path):
    path = encode(tmp_path / "trimmed.mp4", first=-5)
    assert count_frames(path) == len(list(read_video(path))) == 35
    assert [number(frame.pixels) for frame in read_frames(path, [20, 0, 34])] == [25, 5, 39]


def test_a_header_that_miscounts_is_not_believed(tmp_path):
    data = bytearray((path := encode(tmp_path / "a.avi", "mjpeg")).read_bytes())
    data[data.index(b"strh") + 40] = 48  # the stream's length in frames
    path.write_bytes(data)
    with av.open(str(path)) as container:
        assert container.streams.video[0].frames == 48
    assert count_frames(path) == 40


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (270, False), (0, True), (90, True)])
def test_a_rotation_tag_gives_upright_frames(tmp_path, degrees, mirrored):
    path = encode(tmp_path / "a.mp4", count=2, rotation=(degrees, mirrored))
    expected = np.rot90(shade(0), degrees // 90)[:, :: -1 if mirrored else 1]
    for frame in (next(read_video(path)), next(read_frames(path, [0]))):
        assert np.abs(frame.pixels.astype(int) - expected).mean() < 6


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv"])
def test_a_written_video_keeps_uneven_times_and_colours_at_an_odd_size(tmp_path, suffix):
    times, colour = [0, 0.04, 0.05, 0.9, 0.95], (200, 30, 90)
    with write_video(path := tmp_path / f"a{suffix}") as video:
        for seconds in times:
            video.write(np.full((33, 47, 3), colour, np.uint8), seconds)
    frames = list(read_video(path))
    assert [frame.seconds for frame in frames] == pytest.approx(times, abs=1e-3)
    assert frames[-1].pixels.shape == (34, 48, 3) and np.abs(frames[-1].pixels - np.array(colour)).max() < 5


@pytest.mark.parametrize(
    ("frames", "cause"),
    [([], "at least one"), ([(8, 0), (8, 0)], "must rise"), ([(8, 0), (16, 1)], "has shape")],
)
def test_a_failed_write_leaves_nothing_behind(tmp_path, frames, cause):
    with pytest.raises(DGPoseError, match=cause), write_video(tmp_path / "a.mp4") as video:
        for side, seconds in frames:
            video.write(np.zeros((side, side, 3), np.uint8), seconds)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("muxing", [{}, {"movflags": "faststart"}])
def test_a_cut_off_video_is_refused_by_name(tmp_path, muxing):
    path = encode(tmp_path / "half.mp4", **muxing)
    path.write_bytes(path.read_bytes()[:-210])
    with pytest.raises(DGPoseError, match=r"half\.mp4.*cut off"):
        list(read_video(path))


def test_a_playlist_is_not_followed_to_other_files(tmp_path):
    encode(tmp_path / "real.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(DGPoseError, match="not a video"):
        count_frames(tmp_path / "list.mp4")


def test_a_frame_past_the_end_is_refused(tmp_path):
    with pytest.raises(DGPoseError, match="no frame 3; the video has frames 0 to 2"):
        list(read_frames(encode(tmp_path / "a.mp4", count=3), [3]))
