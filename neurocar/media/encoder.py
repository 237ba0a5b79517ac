"""Streaming frames into a video file."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import pygame
from av.video.reformatter import VideoReformatter
from PIL import Image

from neurocar_base.errors import InputError
from neurocar_base.files import replacing

# These settings halve the encoding time, and double the file.
_NO_LOOKING_AHEAD = "bframes=0:rc-lookahead=0:mbtree=0:weightp=0:scenecut=0:aq-mode=0:subme=1"
# Given a positive speed, libvpx picks its effort by the clock. More threads would take the drawing's core.
_STEADY_SPEED = {"deadline": "realtime", "cpu-used": "-12", "threads": "1"}
# By ending: codec, pixel format, frames a second and codec options. GIF delays are whole hundredths of a second.
FORMATS = {
    ".mp4": ("libx264", "yuv420p", 30, {"preset": "veryfast", "crf": "22", "x264-params": _NO_LOOKING_AHEAD}),
    ".webm": ("libvpx", "yuv420p", 30, {**_STEADY_SPEED, "static-thresh": "100", "crf": "8", "b": "4M"}),
    ".gif": ("gif", "pal8", 20, {}),
}


def frame_rate(path: Path) -> int:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot write {path}: a video is one of {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()][2]


class _Palette:
    """One set of colours for a whole GIF, taken from its first frame, so that only what moves is stored."""

    def __init__(self, first: np.ndarray) -> None:
        levels = np.linspace(20, 250, 5)
        anything = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3)
        seen = np.reshape(Image.fromarray(first).quantize(128, Image.Quantize.MEDIANCUT).getpalette() or [], (-1, 3))[
            :128
        ]
        self._colours = np.zeros((256, 4), np.uint8)  # alpha first; the unused, clear entries mark unchanged pixels
        used = np.vstack([seen, anything])
        self._colours[: len(used)] = np.pad(used, ((0, 0), (1, 0)), constant_values=255)
        self._palette = Image.new("P", (1, 1))
        self._palette.putpalette(used.astype(np.uint8).tobytes())

    def frame(self, pixels: np.ndarray) -> av.VideoFrame:
        indexed = Image.fromarray(pixels).quantize(palette=self._palette, dither=Image.Dither.NONE)
        return av.VideoFrame.from_ndarray((np.asarray(indexed), self._colours), format="pal8")  # type: ignore[arg-type]


@contextlib.contextmanager
def video_writer(path: Path, size: tuple[int, int]) -> Iterator[Callable[[pygame.Surface], None]]:
    """Yields the function that adds a frame. The file appears only when it is complete."""
    rate, (codec, pixel_format, _, options) = frame_rate(path), FORMATS[path.suffix.lower()]
    palette: _Palette | None = None
    pending: Future[None] | None = None
    count, converter = 0, VideoReformatter()

    def convert(surface: pygame.Surface) -> av.VideoFrame:
        nonlocal palette
        pixels = np.asarray(surface.get_buffer()).reshape(size[1], size[0], 4)
        if pixel_format == "pal8":
            rgb = np.ascontiguousarray(pixels[..., 2::-1])
            return (palette := palette or _Palette(rgb)).frame(rgb)
        frame = av.VideoFrame.from_numpy_buffer(pixels, format="bgra")
        # A plain average is quicker than the default filter.
        return converter.reformat(frame, format=pixel_format, interpolation="AREA")

    def add(surface: pygame.Surface) -> None:
        """One frame is encoded while the next is drawn."""
        nonlocal pending, count
        frame = convert(surface)
        frame.pts, frame.time_base, count = count, Fraction(1, rate), count + 1
        if pending:
            pending.result()
        pending = encoder.submit(lambda: container.mux(stream.encode(frame)))

    try:
        with (
            replacing(path) as draft,
            draft.open("wb") as file,
            av.open(file, "w", path.suffix[1:].lower()) as container,
        ):
            stream: Any = container.add_stream(codec, rate, options)
            (stream.width, stream.height), stream.pix_fmt = size, pixel_format
            stream.thread_type = "AUTO"  # whole frames in parallel
            with ThreadPoolExecutor(1) as encoder:
                yield add
                if pending:
                    pending.result()
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise InputError(f"cannot write {path}: {error}") from None


def canvas(size: tuple[int, int]) -> pygame.Surface:
    """A surface whose bytes `video_writer` can take as they are."""
    return pygame.Surface(size, 0, 32, (0xFF0000, 0xFF00, 0xFF, 0))
