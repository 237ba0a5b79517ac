"""Guesses for what a list of points leaves open: whether it is a loop, its scale, and the road's width.

Limits in metres are those of the standard car. `CarSize` scales them to any other.
"""

from typing import NamedTuple

import numpy as np
import shapely

from neurocar_env.car import Car
from neurocar_env.tracks import geometry
from neurocar_env.tracks.geometry import arc_lengths, blur, turns

DEFAULT_WIDTH = 10.5  # m: three lanes
TURNING_RADIUS = 7.0  # m: the radius that the outer wall of a U-turn must have
LONGEST_MODEL = 700.0  # m: a 1:10 model of the longest Grand Prix circuit

# Loops
LONGEST_CLOSING_STEP = 2.1  # times the line's longest step: the last point but one may be missing
_LONGEST_CLOSING_SHARE = 0.51  # of the line's length: just over the half that closes an equilateral triangle
_NEGLIGIBLE_GAP = 0.02  # of the line's length
_SHARPEST_CLOSING_TURN = np.radians(125)  # just over that triangle's corner; a sharper turn doubles back

# Cars
_ABOUT_STANDARD = (0.85, 1.2)  # of the standard length or width: such cars share its roads, so their laps compare
_MODEL_CAR = 0.25  # of the standard length: a shorter car is a model itself
_MODEL_CAR_ROOM = 0.6  # of the room that its size calls for: model tracks are built that tight

# Models. A line with no widths is a model if its tight bends have less than one of these radii.
_NARROWEST = 3.6  # m: two cars side by side
_TIGHTEST_LONG_LINE = 4.5  # m: about the car's own turning radius; a long line this tight may be a kart track
_TIGHTEST_SHORT_LINE = 6.3  # m: 0.6 of the default width, so the inner edge would almost fold
_TIGHTEST_DENSE_LINE = 9.0  # m: an optimised racing line rounds off a model's bends
_DENSE_STEP = 0.45  # m between points: racing lines of models have shorter steps, and full-size lines have longer
_TIGHT_SHARE = 0.03  # of the line's length, so that one stray point makes no tight bend
_RADIUS_POINTS = 500  # at most, on which radii are measured
_SMOOTHED_POINTS, _SMOOTHED_SIGMA = 1500, 5  # a blur of 1/300 of the line's length

# Enlarged and default roads
_MEAN_RADIUS = 100.0  # m of road for each radian of turning, as on a twisty full-size circuit
_NARROWEST_DRAWN = 6.0  # m
_LEAST_GAP = 1.0  # m of ground between two stretches of road
_LEAST_SIDE = 0.25  # of the road's width, between the centre line and either edge
_DETOUR = 2.5  # two points lie on separate stretches if the way along the line is this many times the direct one
_TAPER_POINTS = 8  # on each side of a narrow part, over which the road widens again


class CarSize(NamedTuple):
    """A car's width and length as multiples of the standard car's. They set a road's width and its bends."""

    width: float = 1.0
    length: float = 1.0

    @classmethod
    def of(cls, car: Car | None) -> "CarSize":
        """Return the size of a car. None stands for the standard car."""
        if car is None:
            return cls()
        ratios = (getattr(car, name) / Car.model_fields[name].default for name in cls._fields)
        return cls(*(1.0 if _ABOUT_STANDARD[0] <= ratio <= _ABOUT_STANDARD[1] else ratio for ratio in ratios))


def looks_closed(points: np.ndarray, width: float) -> bool:
    """Return whether a line is a loop: it ends about one step from its start, and need not double back to get there."""
    arcs = arc_lengths(points, closed=False)
    gap = geometry.end_gap(points)
    if len(points) < 3 or gap > _LONGEST_CLOSING_SHARE * arcs[-1]:
        return False
    if gap <= min(width, _NEGLIGIBLE_GAP * arcs[-1]):
        return True
    corners = turns(points, closed=True)[0][[0, -1]]
    return bool(gap <= LONGEST_CLOSING_STEP * np.diff(arcs).max() and np.abs(corners).max() < _SHARPEST_CLOSING_TURN)


def usual_width(sides: np.ndarray | None) -> float:
    """Return the median total of (n, 2) right and left widths, or the standard default width if there are none."""
    return DEFAULT_WIDTH if sides is None else geometry.median_width(sides)


def tight_radius(points: np.ndarray, closed: bool) -> float:
    """Return the radius that the tightest 3% of a line's length stays under."""
    arcs = arc_lengths(points, closed=False)
    _, spaced_out = np.unique(np.floor(arcs * _RADIUS_POINTS / arcs[-1]), return_index=True)
    angles, lengths = turns(points[spaced_out], closed)
    radii = lengths / np.maximum(np.abs(angles), 1e-9)
    order = np.argsort(radii)
    return float(radii[order][np.searchsorted(np.cumsum(lengths[order]), _TIGHT_SHARE * lengths.sum())])


def model_scale(points: np.ndarray, sides: np.ndarray | None, closed: bool, size: CarSize) -> float:
    """Return 1 if a road in metres suits a car of this size, or else the enlargement that makes it suit."""
    radius = _bend_radius(points, closed)
    if not _is_too_small(arc_lengths(points, closed), sides, radius, size):
        return 1.0
    if sides is None:
        return rounded_scale(max(_scale_for_line(points, closed, radius, size), 1))
    return rounded_scale(_scale_for_road(usual_width(sides), radius, size))


def drawing_scale(points: np.ndarray, widths: np.ndarray | None, closed: bool, size: CarSize) -> float:
    """Return the metres for each unit of a drawing at which it suits a car of this size."""
    if len(points) < 2 or not np.ptp(points, axis=0).any():
        return 1.0  # `Track` refuses it, with the cause
    radius = _bend_radius(points, closed)
    if widths is None:
        return rounded_scale(_scale_for_line(points, closed, radius, size))
    totals = widths.reshape(len(points), -1).sum(axis=1)
    for_narrowest = _NARROWEST_DRAWN * size.width / np.quantile(totals, 0.01)
    return rounded_scale(max(_scale_for_road(float(np.median(totals)), radius, size), for_narrowest))


def with_room_to_turn(scale: float, points: np.ndarray, sides: np.ndarray, size: CarSize) -> float:
    """Return the scale, raised if a loop's road is too narrow and tight in any one place for the car to turn."""
    rows = geometry.smooth_line(points, sides, closed=True)
    angles, lengths = turns(rows[:, :2], closed=True)
    outer_radii = lengths / np.maximum(np.abs(angles), 1e-9) + rows[:, 2:].mean(axis=1)
    return max(scale, rounded_scale(TURNING_RADIUS * size.length / outer_radii.min()))


def rounded_scale(scale: float) -> float:
    """Return a scale with two significant digits, which a user can type again."""
    return float(f"{scale:.2g}")


def _is_too_small(arcs: np.ndarray, sides: np.ndarray | None, radius: float, size: CarSize) -> bool:
    is_long = arcs[-1] > LONGEST_MODEL
    if size.length < _MODEL_CAR:
        size = CarSize(*(_MODEL_CAR_ROOM * ratio for ratio in size))
    elif is_long:  # a real circuit keeps its size for a lorry too
        size = CarSize(*(min(ratio, 1.0) for ratio in size))
    if sides is not None:
        width = usual_width(sides)
        return width < _NARROWEST * size.width or radius + width / 2 < TURNING_RADIUS * size.length
    if is_long:
        return radius < _TIGHTEST_LONG_LINE * size.length
    is_dense = np.median(np.diff(arcs)) < _DENSE_STEP * size.length
    return radius < (_TIGHTEST_DENSE_LINE if is_dense else _TIGHTEST_SHORT_LINE) * size.length


def _smoothed(points: np.ndarray, closed: bool) -> np.ndarray:
    spacing = arc_lengths(points, closed)[-1] / _SMOOTHED_POINTS
    return blur(geometry.resample(points, closed, spacing), closed, _SMOOTHED_SIGMA)


def _bend_radius(points: np.ndarray, closed: bool) -> float:
    """Return the radius of the tight bends. Noise is tight only before smoothing, and a polygon's corner only after."""
    return max(tight_radius(points, closed), tight_radius(_smoothed(points, closed), closed))


def _scale_for_road(width: float, radius: float, size: CarSize) -> float:
    return max(DEFAULT_WIDTH * size.width / width, TURNING_RADIUS * size.length / (radius + width / 2))


def _scale_for_line(points: np.ndarray, closed: bool, radius: float, size: CarSize) -> float:
    """Return a scale that goes by the mean radius, which a track's centre line and its racing line nearly share."""
    line = _smoothed(points, closed)[::3]
    angles, lengths = turns(line, closed)
    scale = size.length * max(_MEAN_RADIUS * max(np.abs(angles).sum(), 1) / lengths.sum(), TURNING_RADIUS / radius)
    room = (DEFAULT_WIDTH + _LEAST_GAP) * size.width
    return scale * room / _clearances(line * scale, closed, room, overlap=room / 2).min()


def _clearances(line: np.ndarray, closed: bool, reach: float, overlap: float) -> np.ndarray:
    """Return the distance from each of a line's evenly spaced points to another stretch of it, up to `reach`.

    Stretches that come within `overlap` cross or join on purpose, so they are ignored while they stay within reach.
    """
    count = len(line)
    spacing = arc_lengths(line, closed)[-1] / (count - (not closed))
    boxes = shapely.box(*(line - reach).T, *(line + reach).T)
    first, second = shapely.STRtree(shapely.points(line)).query(boxes)
    across = np.hypot(*(line[first] - line[second]).T)
    steps = np.abs(second - first)
    along = spacing * (np.minimum(steps, count - steps) if closed else steps)
    apart = along > _DETOUR * across + 2 * spacing
    gaps = np.full(count, float(reach))
    np.minimum.at(gaps, first[apart], across[apart])
    approaches = np.cumsum(gaps >= reach)  # one label for each run of points within reach
    if closed:
        approaches[approaches == approaches[-1]] = 0
    return np.where(np.isin(approaches, approaches[gaps < max(overlap, spacing)]), reach, gaps)


def kept_apart(points: np.ndarray, width: float, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and sides of a road of this width, narrowed wherever two of its stretches would merge."""
    sides, ratio = np.full(points.shape, width / 2), width / DEFAULT_WIDTH
    line, least_gap = geometry.smooth_line(points, sides, closed)[:, :2], _LEAST_GAP * ratio
    gaps = _clearances(line, closed, width + least_gap, overlap=_NARROWEST * ratio + least_gap)
    if gaps.min() > width + least_gap / 4:
        return points, sides
    # The narrow parts are first made longer, or the blur would widen them again.
    padded = np.pad(gaps - least_gap, _TAPER_POINTS, "wrap" if closed else "edge")
    narrowest_nearby = np.lib.stride_tricks.sliding_window_view(padded, 2 * _TAPER_POINTS + 1).min(axis=1)
    return line, np.tile(blur(narrowest_nearby[:, None], closed, 3.0) / 2, 2)


def keep_off_the_edges(points: np.ndarray, sides: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and sides of the same road, with its line moved away from the edges: cars start on it."""
    widths, right = sides.sum(axis=1), sides[:, 0]
    shift = np.clip(right, _LEAST_SIDE * widths, (1 - _LEAST_SIDE) * widths) - right
    moved = points + shift[:, None] * geometry.left_normals(geometry.headings(points, closed))
    return moved, sides + shift[:, None] * [1, -1]
