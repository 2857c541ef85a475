"""Video, as upright RGB frames with their real times. PyAV is imported when the first video is met."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import PathLike, atomic
from dgpose_tf.media.images import MAX_PIXELS, as_rgb

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp"}
# Playlists are left out: they would make FFmpeg open other files and addresses.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,asf"
_WRITTEN_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")
_X264 = {"crf": "18", "preset": "veryfast", "bf": "0"}  # with B-frames, uneven times give a wrong duration
_TICK = Fraction(1, 90_000)


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]  # in order of display, from 0
    seconds: float  # since the first frame
    pixels: np.ndarray  # upright uint8 RGB [H, W, 3]


class _Timeline(NamedTuple):
    stamps: list[int]  # each frame's time stamp, rising
    keys: list[int]  # the indices of the frames at which decoding can start


def is_video(path: PathLike) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    """The file's video stream."""
    import av

    options = {"format_whitelist": _CONTAINERS}
    try:
        with av.open(str(Path(path).absolute()), options=options, metadata_errors="ignore") as container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise DGPoseError(f"{path}: holds no video that can be decoded")
            if stream.width * stream.height > MAX_PIXELS:
                raise DGPoseError(f"{path}: more than the limit of {MAX_PIXELS // 10**6} megapixels a frame")
            # Frame threads would be quicker, but they swallow the error at the end of a cut-off file.
            stream.thread_type = "SLICE"
            yield stream
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, cut off or not a video"
        raise DGPoseError(f"{path}: cannot be read as a video: {cause}") from None


def _upright(frame: Any, converter: Any) -> np.ndarray:
    pixels = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        import cv2  # several times quicker at this than NumPy

        # The matrix shows the stored point (x, y) at (a x + c y, b x + d y): quarter turns and mirrors.
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            pixels, a, d = cv2.transpose(pixels), c, b
        if a < 0 or d < 0:
            pixels = cv2.flip(pixels, -1 if a < 0 and d < 0 else int(a < 0))
    return np.ascontiguousarray(pixels)


def _converter() -> Any:
    from av.video.reformatter import VideoReformatter

    return VideoReformatter()


def _decode(path: PathLike) -> Iterator[tuple[float, Any]]:
    """Every frame, with a time that always rises: where a stamp is absent or repeats, the rate gives it."""
    with _opened(path) as stream:
        period, start, seconds = 1 / float(stream.guessed_rate or 25), None, 0.0
        # AVI stores the times of decoding only.
        stamp = "dts" if stream.container.format.name == "avi" else "pts"
        for frame in stream.container.decode(stream):
            ticks = getattr(frame, stamp)
            if start is None:
                start = ticks or 0
            else:
                stated = 0.0 if ticks is None else float((ticks - start) * stream.time_base)
                seconds = stated if stated > seconds else seconds + period
            yield seconds, frame
    if start is None:
        raise DGPoseError(f"{path}: the video has no frames")


def read_video(path: PathLike) -> Iterator[Frame]:
    """Every frame in order of display, one at a time."""
    converter = _converter()
    for index, (seconds, frame) in enumerate(_decode(path)):
        yield Frame(index, seconds, _upright(frame, converter))


@lru_cache(maxsize=64)
def _survey(path: str, _version: tuple[int, int]) -> tuple[int, _Timeline | None]:
    """The number of frames, and their timeline if the packets' stamps can be trusted to name frames."""
    with _opened(path) as stream:
        kind = stream.container.format.name
        packets = [
            (packet.pts, packet.is_keyframe, packet.is_discard)
            for packet in stream.container.demux(stream)
            if packet.size
        ]
        trusted = kind.startswith(("mov", "matroska")) or (kind == "avi" and not stream.has_b_frames)
    stamps = sorted({stamp for stamp, _, _ in packets if stamp is not None})
    if not trusted or not packets or len(stamps) != len(packets):
        return sum(1 for _ in _decode(path)), None
    # A clip that was trimmed without encoding starts with packets that are never shown.
    first = next(_decode(path))[1].pts
    stamps = sorted(stamp for stamp, _, hidden in packets if stamp >= first and not hidden)
    keys = {0, *(bisect_left(stamps, stamp) for stamp, key, _ in packets if key)}
    return len(stamps), _Timeline(stamps, sorted(keys))


def _surveyed(path: PathLike) -> tuple[int, _Timeline | None]:
    try:
        status = Path(path).stat()
    except OSError as error:
        raise DGPoseError(f"{path}: cannot be read as a video: {error.strerror}") from None
    return _survey(str(path), (status.st_mtime_ns, status.st_size))


def count_frames(path: PathLike) -> int:
    """The number of frames that `read_video` gives, whatever the header says."""
    return _surveyed(path)[0]


def _seek(path: PathLike, indices: list[int], timeline: _Timeline) -> Iterator[tuple[float, Any]]:
    stamps, keys = timeline
    with _opened(path) as stream:
        frames, frame, position = stream.container.decode(stream), None, -1
        for index in indices:
            key = keys[bisect_right(keys, index) - 1]
            if index < position or key > position + 1:
                stream.container.seek(stamps[key], stream=stream)
                frames = stream.container.decode(stream)
            if index != position:
                frame = next((found for found in frames if found.pts >= stamps[index]), None)
            if frame is None or frame.pts != stamps[index]:
                raise DGPoseError(f"{path}: frame {index} cannot be decoded: the video is damaged or cut off")
            position = index
            yield float((stamps[index] - stamps[0]) * stream.time_base), frame


def _scan(path: PathLike, indices: list[int]) -> Iterator[tuple[float, Any]]:
    frames, position = _decode(path), -1
    for index in indices:
        if index < position:
            frames, position = _decode(path), -1
        while position < index:
            found, position = next(frames), position + 1
        yield found


def read_frames(path: PathLike, indices: Iterable[int]) -> Iterator[Frame]:
    """The frames of `read_video` at `indices`, in the order given. Rising order is the quickest."""
    wanted, (count, timeline) = [int(index) for index in indices], _surveyed(path)
    for index in wanted:
        if not 0 <= index < count:
            raise DGPoseError(f"{path}: there is no frame {index}; the video has frames 0 to {count - 1}")
    converter, found = _converter(), _seek(path, wanted, timeline) if timeline else _scan(path, wanted)
    for index, (seconds, frame) in zip(wanted, found, strict=True):
        yield Frame(index, seconds, _upright(frame, converter))


class VideoWriter:
    """Takes the frames of `write_video`."""

    def __init__(self, container: Any, path: PathLike) -> None:
        self._container, self._path, self._converter = container, path, _converter()
        self._stream: Any = None
        self._shape: tuple[int, ...] = ()
        self._stamp, self._step = -1, int(1 / _TICK) // 25

    def _start(self, height: int, width: int) -> None:
        stream = self._stream = self._container.add_stream("libx264", options=_X264)
        stream.height, stream.width, stream.pix_fmt = height, width, "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK
        # BT.709 in limited range. Without these tags, players guess the colours from the size.
        for tag in ("colorspace", "color_primaries", "color_trc", "color_range"):
            setattr(stream.codec_context, tag, 1)

    def _encode(self, frame: Any) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._step  # without one, the last frame is not shown
            self._container.mux(packet)

    def write(self, pixels: np.ndarray, seconds: float) -> None:
        """Add uint8 RGB `pixels`, shown from `seconds` on. An odd side repeats its last row or column."""
        import av

        pixels, stamp = as_rgb(pixels), round(seconds / _TICK)
        self._shape = self._shape or pixels.shape
        if pixels.shape != self._shape:
            raise DGPoseError(f"{self._path}: a frame has shape {pixels.shape}, and the first {self._shape}")
        if stamp <= self._stamp:
            raise DGPoseError(f"{self._path}: frames' times must rise from 0, and {seconds} s does not")
        pixels = np.pad(pixels, ((0, pixels.shape[0] % 2), (0, pixels.shape[1] % 2), (0, 0)), "edge")
        if self._stream is None:
            self._start(*pixels.shape[:2])
        else:
            self._step = stamp - self._stamp
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(pixels, "rgb24"),
            format="yuv420p",
            dst_colorspace="ITU709",
            dst_color_range="MPEG",
        )
        frame.pts, frame.time_base, self._stamp = stamp, _TICK, stamp
        self._encode(frame)

    def _finish(self) -> None:
        if self._stream is None:
            raise DGPoseError(f"{self._path}: a video needs at least one frame")
        self._encode(None)


@contextmanager
def write_video(path: PathLike, *, overwrite: bool = False) -> Iterator[VideoWriter]:
    """Write H.264 that ordinary players show. The file appears when the block succeeds."""
    import av

    if Path(path).suffix.lower() not in _WRITTEN_SUFFIXES:
        raise DGPoseError(f"{path}: a video's name must end in one of {', '.join(_WRITTEN_SUFFIXES)}")
    with (
        atomic(path, overwrite=overwrite) as staged,
        av.open(str(staged.absolute()), "w", options={"movflags": "faststart"}) as container,
    ):
        writer = VideoWriter(container, path)
        yield writer
        writer._finish()
