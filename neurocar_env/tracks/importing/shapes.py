"""The three shapes that every track file comes down to: a line, two edges, or a picture."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from neurocar_env.tracks.track import TrackArguments

MAX_FILE_MB = 64
# What the coordinates are. Metres may be those of a scale model, and a drawing has no size at all.
Unit: TypeAlias = Literal["metres", "degrees", "drawing"]


@dataclass(frozen=True)
class TrackFile:
    """What a reader is given.

    Attributes:
        path: for messages, and to find a file that this one names.
        content: its bytes.
        columns: the option `track_columns`: what a table's columns hold.
        loop: the option `track_loop`: which of several possible loops is meant, from 1.
        closed: the option `closed`.
    """

    path: Path
    content: bytes
    columns: tuple[str, ...] | None = None
    loop: int | None = None
    closed: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What all three have. Points are (n, 2): x and y with y up, or longitude and latitude.

    Attributes:
        kind: what the file was taken for, such as "cones".
        unit: of the points. Widths beside degrees are in metres.
        closed: None if the file leaves it open.
        notes: a sentence for each thing that was chosen or left out, with the option that changes it.
    """

    kind: str
    unit: Unit = "metres"
    closed: bool | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Line(Shape):
    """The middle of the road, in driving order.

    Attributes:
        widths: (n,) totals, or (n, 2) to the right and left; None if the file has none.
        passed_over: other lines of the file, such as a pit lane, to show beside the road.
        exact: for NeuroCar's own files, which are taken as they are: the rest of the `Track`'s arguments.
    """

    points: np.ndarray
    widths: np.ndarray | None = None
    passed_over: tuple[np.ndarray, ...] = ()
    exact: TrackArguments | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Edges(Shape):
    """The road's two edges, each in order along it. Their numbers of points, starts and directions may differ.

    Attributes:
        direction: what tells the way to drive: the "order" of `first`'s points, its being on the "left", or nothing.
        start: a point on or near the start line, if the file has one.
    """

    first: np.ndarray
    second: np.ndarray
    direction: Literal["order", "left"] | None = None
    start: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Picture(Shape):
    """A road seen from above.

    Attributes:
        pixels: (rows, columns, 4) bytes of red, green, blue and opacity, with row 0 at the top.
        pixel_size: in `unit`.
        corner: where the bottom left corner is.
        free: for an occupancy map, which pixels can be driven on.
    """

    pixels: np.ndarray
    pixel_size: float = 1.0
    corner: tuple[float, float] = (0.0, 0.0)
    free: np.ndarray | None = None
