"""A track that is being drawn: a few points with a spline through them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from scipy.interpolate import CubicSpline

from neurocar_base.errors import InputError
from neurocar_env import Track
from neurocar_env.tracks.geometry import left_normals

_POINT_GAP = 2.0  # m along the spline
_TOLERANCE = 0.04  # of the road's width: how closely the points of an opened track follow it
_LONGEST_GAP = 6.0  # road widths between them; a spline bulges over longer ones


@dataclass(frozen=True, eq=False)
class Sketch:
    """The points of a track in the editor. Every edit returns a new sketch, so that it can be undone.

    Attributes:
        rows: for each point: x, y and the road's width there, in metres.
        width: for new points at the end.
        opened: the track that the points were taken from, until something is changed.
    """

    name: str
    rows: np.ndarray
    closed: bool = True
    width: int = 11
    opened: Track | None = None

    @classmethod
    def of(cls, track: Track, name: str) -> Self:
        """Return a sketch of an existing track, with as few points as can follow it."""
        middles = track.centerline + (track.sides @ [-0.5, 0.5])[:, None] * left_normals(track.headings)
        line = np.column_stack([middles, np.arange(len(middles))])
        simple = shapely.simplify(shapely.linestrings(line), _TOLERANCE * track.width)
        kept = shapely.get_coordinates(simple, include_z=True)[:, 2]
        parts = np.ceil(np.diff(kept) * track.spacing / (_LONGEST_GAP * track.width)).astype(int)
        nodes = np.concatenate(
            [np.linspace(*ends, endpoint=False) for ends in zip(kept, kept[1:], parts, strict=False)]
        )
        nodes = np.append(nodes, [] if track.closed else kept[-1:]).astype(int)
        return cls(name, np.column_stack([middles, track.widths])[nodes], track.closed, round(track.width), track)

    @property
    def points(self) -> np.ndarray:
        """The points' x and y, with shape (n, 2)."""
        return self.rows[:, :2]

    def _with(self, rows: np.ndarray) -> Self:
        return replace(self, rows=rows, opened=None)

    def added(self, point: np.ndarray) -> tuple[Self, int]:
        """Return the sketch with a new point, and its index. A point on the road is inserted; any other comes last."""
        place, width = len(self.rows), float(self.width)
        if isinstance(self.track, Track):
            knots, curve = self._curve
            nearest = np.hypot(*(curve[:, :2] - point).T).argmin()
            is_beyond_the_end = not self.closed and nearest == len(curve) - 1
            if np.hypot(*(curve[nearest, :2] - point)) <= curve[nearest, 2] / 2 and not is_beyond_the_end:
                place, width = int(knots[nearest]) + 1, curve[nearest, 2]
        return self._with(np.insert(self.rows, place, [*point, width], axis=0)), place

    def moved(self, index: int, point: np.ndarray) -> Self:
        """Return the sketch with one point moved."""
        rows = self.rows.copy()
        rows[index, :2] = point
        return self._with(rows)

    def without(self, index: int) -> Self:
        """Return the sketch with one point removed."""
        return self._with(np.delete(self.rows, index, axis=0))

    def widened_to(self, width: int) -> Self:
        """Return the sketch with this width, and every point's width changed in proportion."""
        return replace(self._with(self.rows * [1, 1, width / self.width]), width=width)

    def with_loop_toggled(self) -> Self:
        """Return the sketch as an open road if it is a loop, and as a loop if it is open."""
        return replace(self, closed=not self.closed, opened=None)

    @cached_property
    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Samples of the spline: the index of the point before each, and their x, y and width."""
        rows = np.vstack([self.rows, self.rows[:1]]) if self.closed else self.rows
        gaps = np.hypot(*np.diff(rows[:, :2], axis=0).T)
        knots = np.cumsum([0, *np.sqrt(gaps + 1e-3)])  # spaced by the root of the distance, it makes no loops
        spline = CubicSpline(knots, rows[:, :2], bc_type="periodic" if self.closed else "natural")
        along = np.linspace(0, knots[-1], int(gaps.sum() / _POINT_GAP) + 8, endpoint=not self.closed)
        curve = np.column_stack([spline(along), np.interp(along, knots, rows[:, 2])]).round(3)
        return np.searchsorted(knots, along, "right") - 1, curve

    @cached_property
    def track(self) -> Track | str:
        """The track through the points, or a message that says why they make none."""
        if self.opened:
            return self.opened
        if len(self.rows) < (3 if self.closed else 2):
            return "Click to place the road's points."
        try:
            curve = self._curve[1]
            return Track(curve[:, :2], curve[:, 2], closed=self.closed, scale=1, name=self.name)
        except InputError as error:
            return str(error)
