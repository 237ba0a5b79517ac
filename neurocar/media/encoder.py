"""Streams frames into a video file."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pygame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image

from neurocar_base.errors import InputError
from neurocar_base.files import replacing


@dataclass(frozen=True)
class _Format:
    codec: str
    pixel_format: str
    frame_rate: int
    codec_options: dict[str, str]
    matrix: Colorspace | None = None  # from RGB to YUV
    container_options: dict[str, str] = field(default_factory=dict)


# These settings halve the encoding time, and double the file.
_NO_LOOKING_AHEAD = "bframes=0:rc-lookahead=0:mbtree=0:weightp=0:scenecut=0:aq-mode=0:subme=1"
# Given a positive speed, libvpx picks its effort by the clock. More threads would take the drawing's core.
_STEADY_SPEED = {"deadline": "realtime", "cpu-used": "-12", "threads": "1"}
# Without tags, players guess the colours from the picture's size.
_TAGS = {"color_primaries": "bt709", "color_trc": "bt709", "color_range": "tv"}
_FORMATS = {
    ".mp4": _Format(
        "libx264",
        "yuv420p",
        30,
        {"preset": "veryfast", "crf": "22", "x264-params": _NO_LOOKING_AHEAD, **_TAGS, "colorspace": "bt709"},
        Colorspace.ITU709,
        {"movflags": "+faststart"},  # the index comes first, so a browser plays while it loads
    ),
    # VP8 has only BT.601's matrix, and decoders use it whatever the file says.
    ".webm": _Format(
        "libvpx",
        "yuv420p",
        30,
        {**_STEADY_SPEED, "static-thresh": "100", "crf": "8", "b": "4M", **_TAGS, "colorspace": "bt470bg"},
        Colorspace.ITU601,
    ),
    ".gif": _Format("gif", "pal8", 20, {}),  # its delays are whole hundredths of a second
}
_COLOURS_OF_FIRST_FRAME = 128


def _format_of(path: Path) -> _Format:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"cannot write {path}: a video is one of {', '.join(_FORMATS)}")
    return _FORMATS[path.suffix.lower()]


def frame_rate(path: Path) -> int:
    """Return the frames a second of a video with this name. An unknown suffix raises an InputError."""
    return _format_of(path).frame_rate


def canvas(size: tuple[int, int]) -> pygame.Surface:
    """Return a surface whose bytes `video_writer` can take as they are."""
    return pygame.Surface(size, 0, 32, (0xFF0000, 0xFF00, 0xFF, 0))


class _Palette:
    """One set of colours for a whole GIF, taken from its first frame, so that only what moves is stored."""

    def __init__(self, first: np.ndarray) -> None:
        quantised = Image.fromarray(first).quantize(_COLOURS_OF_FIRST_FRAME, Image.Quantize.MEDIANCUT)
        seen = np.reshape(quantised.getpalette() or [], (-1, 3))[:_COLOURS_OF_FIRST_FRAME]
        levels = np.linspace(20, 250, 5)
        for_later_frames = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3)
        used = np.vstack([seen, for_later_frames])
        self._colours = np.zeros((256, 4), np.uint8)  # alpha first; the unused, clear entries mark unchanged pixels
        self._colours[: len(used)] = np.pad(used, ((0, 0), (1, 0)), constant_values=255)
        self._palette = Image.new("P", (1, 1))
        self._palette.putpalette(used.astype(np.uint8).tobytes())

    def frame(self, pixels: np.ndarray) -> av.VideoFrame:
        indexed = Image.fromarray(pixels).quantize(palette=self._palette, dither=Image.Dither.NONE)
        return av.VideoFrame.from_ndarray((np.asarray(indexed), self._colours), format="pal8")


class _Converter:
    """Turns each canvas into the video's next frame."""

    def __init__(self, video_format: _Format) -> None:
        self._format = video_format
        self._reformatter = VideoReformatter()
        self._palette: _Palette | None = None
        self._count = 0

    def next_frame(self, surface: pygame.Surface) -> av.VideoFrame:
        width, height = surface.get_size()
        pixels = np.asarray(surface.get_buffer()).reshape(height, width, 4)
        if self._format.pixel_format == "pal8":
            rgb = np.ascontiguousarray(pixels[..., 2::-1])
            self._palette = self._palette or _Palette(rgb)
            frame = self._palette.frame(rgb)
        else:
            frame = av.VideoFrame.from_numpy_buffer(pixels, format="bgra")
            frame = self._reformatter.reformat(
                frame,
                format=self._format.pixel_format,
                dst_colorspace=self._format.matrix,
                dst_color_range=ColorRange.MPEG,
                interpolation="AREA",  # a plain average is quicker than the default filter
            )
        frame.pts = self._count
        frame.time_base = Fraction(1, self._format.frame_rate)
        self._count += 1
        return frame


@contextlib.contextmanager
def video_writer(path: Path, size: tuple[int, int]) -> Iterator[Callable[[pygame.Surface], None]]:
    """Yield the function that adds a `canvas` as a frame. The file appears only when it is complete."""
    video_format = _format_of(path)
    converter = _Converter(video_format)
    options = dict(video_format.container_options)
    pending: Future[None] | None = None

    def add(surface: pygame.Surface) -> None:
        """One frame is encoded while the next is drawn."""
        nonlocal pending
        frame = converter.next_frame(surface)
        if pending:
            pending.result()
        pending = encoder.submit(encode, frame)

    def encode(frame: av.VideoFrame | None) -> None:
        """Write a frame, or with None flush the codec."""
        container.mux(container.streams.video[0].encode(frame))

    try:
        with (
            replacing(path) as draft,
            # A fast start reads the file again, so FFmpeg needs its name. The prefix keeps that from being a URL.
            av.open(f"file:{draft}", "w", path.suffix[1:].lower(), container_options=options) as container,
        ):
            stream = container.add_stream(video_format.codec, video_format.frame_rate, video_format.codec_options)
            assert isinstance(stream, av.VideoStream)
            codec = stream.codec_context
            codec.width, codec.height = size
            codec.pix_fmt = video_format.pixel_format
            codec.thread_type = "AUTO"  # whole frames in parallel
            container.start_encoding()  # a file that cannot be written fails before any drawing
            with ThreadPoolExecutor(1) as encoder:
                yield add
                if pending:
                    pending.result()
            encode(None)
    except av.FFmpegError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
