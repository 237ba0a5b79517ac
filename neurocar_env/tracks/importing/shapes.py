"""What a reader takes and returns: a `TrackFile`, and a `Line`, two `Edges` or a `Picture`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from neurocar_env.tracks.track import TrackArguments

MAX_FILE_MB = 64
# The unit of coordinates. Metres may be those of a scale model, and a drawing has no size at all.
Unit: TypeAlias = Literal["metres", "degrees", "drawing"]

# Notes on what a plain road leaves out, and a map's own walls keep.
NO_OBSTACLES = "obstacles on the road are left out"
NO_SIDE_ROOMS = "side rooms and dead ends are left out"
NO_BAYS = "parts of an edge that face no other, such as bays and dead ends, are left out"


@dataclass(frozen=True)
class TrackFile:
    """A track file's content, with the options that say how to read it."""

    path: Path  # for messages, and to find a file that this one names
    content: bytes
    columns: tuple[str, ...] | None = None  # the option `track_columns`: what a table's columns hold
    loop: int | None = None  # the option `track_loop`: which of several possible loops is meant, from 1
    closed: bool | None = None  # the option `closed`


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The base of the three shapes. Points are (n, 2): x and y with y up, or longitude and latitude."""

    kind: str  # what the file was taken for, such as "cones"
    unit: Unit = "metres"  # of the points; widths beside degrees are in metres
    closed: bool | None = None  # None if the file does not say
    notes: tuple[str, ...] = ()  # a sentence for each guess or omission, with the option that changes it


@dataclass(frozen=True, kw_only=True)
class Line(Shape):
    """A road's centre line, in driving order."""

    points: np.ndarray
    widths: np.ndarray | None = None  # (n,) totals, or (n, 2) to the right and left
    passed_over: tuple[np.ndarray, ...] = ()  # the file's other lines, such as a pit lane, to draw beside the road
    exact: TrackArguments | None = field(default=None, repr=False)  # from the stamp of a file that NeuroCar saved


@dataclass(frozen=True, kw_only=True)
class Edges(Shape):
    """A road's two edges, each in order along it. Their numbers of points, starts and directions may differ."""

    first: np.ndarray
    second: np.ndarray
    direction: Literal["order", "left"] | None = None  # drive in the order of `first`, or with `first` on the left
    start: np.ndarray | None = None  # a point on or near the start line


@dataclass(frozen=True, kw_only=True)
class Picture(Shape):
    """An image of a road, seen from above."""

    pixels: np.ndarray  # (rows, columns, 4) bytes of red, green, blue and opacity, with row 0 at the top
    pixel_size: float = 1.0  # in `unit`
    corner: tuple[float, float] = (0.0, 0.0)  # where the bottom left corner is
    free: np.ndarray | None = None  # for an occupancy map, a mask of the pixels that can be driven on
    dark: np.ndarray | None = None  # and of those that are nearer to occupied than to free
