"""From a road's two edges to its centre line and widths."""

import numpy as np
import shapely

from neurocar_base.errors import InputError
from neurocar_env.tracks import midway
from neurocar_env.tracks.fitting import looks_closed
from neurocar_env.tracks.geometry import arc_lengths, blur, headings, resample, starting_at, turns
from neurocar_env.tracks.rungs import ladders, rungs_in_order
from neurocar_env.tracks.shapes import Edges, Line

MAX_EDGE_POINTS = 1_000_000
MAX_WIDTHS_LONG = 20_000  # an edge's length over the road's width
_POINTS_PER_WIDTH = 8
_PROBES = 101  # places at which the width is first judged
_MOST_OVERLAP = 0.25  # of an edge's length
_MOST_SWAPPED = 0.05  # of the road, on which the edges may have changed sides
_MOST_ASKEW = 0.4  # of the road, on which the edges may run different ways
_FEWEST_WIDTHS_ROUND = 4.0
_STRAIGHT = 0.05  # radians in a road's width of length


def centre_line(edges: Edges) -> Line:
    """The middle of the road between two edges, in driving order, with its widths to the right and left.

    Bays, side rooms and dead ends are left out. Stretches with a thin divider are narrowed so that it stays a wall.
    """
    first, second = _checked(edges.first, "first"), _checked(edges.second, "second")
    narrow, usual = _rough_widths(first, second)
    laps = [_one_lap(edge, usual) for edge in (first, second)]
    closed = edges.closed
    if closed is None:
        closed = all(
            lap is not edge or _ends_meet(edge, usual) for lap, edge in zip(laps, (first, second), strict=True)
        )
    first, second = (
        resample(edge, closed, narrow / _POINTS_PER_WIDTH) for edge in (laps if closed else (first, second))
    )
    ends = midway.evenly_spaced(*_rung_ends(first, second, closed), closed)
    first_on_left = _check_pair(*ends, closed)
    # The rungs run in the order of `first`.
    left, right = ends if first_on_left else ends[::-1]
    rows = np.hstack(midway.middle(left, right, closed))
    notes = edges.notes
    if edges.direction is not None:
        backwards = edges.direction == "left" and not first_on_left
    elif closed:
        backwards = _area(rows) < 0
        notes += ("it has no direction, so it is driven counter-clockwise; reverse changes that",)
    elif edges.start is not None:
        backwards = bool(np.hypot(*(rows[[0, -1], :2] - edges.start).T).argmin())
    else:
        backwards = False
        notes += ("it has no direction, so it is driven from the first point of an edge; reverse changes that",)
    if backwards:
        rows = rows[::-1, [0, 1, 3, 2]]
    if closed:
        if edges.start is not None:
            share = _share_at(rows, edges.start)
        elif edges.direction == "order":
            share = _share_at(rows, rows[np.hypot(*(ends[0] - first[0]).T).argmin(), :2])
        else:
            share = _longest_straight(rows)
            notes += ("it has no start line, so it starts in the middle of the longest straight; track_start moves it",)
        rows = starting_at(rows, share % 1)
    return Line(kind=edges.kind, unit=edges.unit, closed=closed, notes=notes, points=rows[:, :2], widths=rows[:, 2:])


def _checked(points: np.ndarray, which: str) -> np.ndarray:
    """The edge without immediate repeats."""
    edge = np.asarray(points, float).reshape(-1, 2)
    if len(edge) > MAX_EDGE_POINTS:
        raise InputError(f"the {which} edge has {len(edge):,} points; the limit is {MAX_EDGE_POINTS:,}")
    if not (usable := (np.abs(edge) < 1e12).all(axis=1)).all():
        raise InputError(f"point {usable.argmin() + 1} of the {which} edge is not a finite number, or is far too large")
    edge = edge[np.diff(edge, axis=0, prepend=np.full((1, 2), np.inf)).any(axis=1)]
    if len(edge) < 2:
        raise InputError(f"too few points: the {which} edge needs 2 different ones, and has {len(edge)}")
    return edge


def _no_pair(reason: str) -> InputError:
    return InputError(
        f"the two lines are not the edges of one road: {reason}; give its left and right edges, or one line"
    )


def _rough_widths(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The road's width where it is narrow, and its usual width."""
    lines = [shapely.LineString(edge) for edge in (first, second)]
    longest = max(line.length for line in lines)
    shares = (np.arange(_PROBES) + 0.5) / _PROBES
    # Bays and dead ends only add to the distances from their edge.
    distances = [
        shapely.distance(shapely.line_interpolate_point(line, shares, normalized=True), other)
        for line, other in (lines, lines[::-1])
    ]
    narrow, usual = np.quantile(distances, [0.1, 0.5], axis=1).min(axis=1)
    if usual * MAX_WIDTHS_LONG < longest:
        raise _no_pair(f"they are the same line, or over {MAX_WIDTHS_LONG:,} times as long as they are apart")
    return float(max(narrow, usual / 4, longest / MAX_WIDTHS_LONG)), float(usual)


def _one_lap(edge: np.ndarray, width: float) -> np.ndarray:
    """The edge itself, or less the part that runs on over its own start."""
    arcs = arc_lengths(edge, closed=False)
    tail = int(np.searchsorted(arcs, (1 - _MOST_OVERLAP) * arcs[-1])) - 1
    if tail < 2:
        return edge
    ending = shapely.LineString(edge[tail:])
    passing = ending.project(shapely.Point(edge[0]))
    overlap = np.linspace(0, ending.length - passing, 16)
    again = shapely.line_interpolate_point(ending, passing + overlap)
    before = shapely.line_interpolate_point(shapely.LineString(edge), overlap)
    if shapely.distance(again, before).max() > width / 2:
        return edge
    return edge[: np.searchsorted(arcs, arcs[tail] + passing)]


def _ends_meet(edge: np.ndarray, width: float) -> bool:
    # On a loop of few widths, the ends of an edge with many points can still be a width apart.
    gap = np.hypot(*(edge[-1] - edge[0]))
    return looks_closed(edge, width) or bool(gap < min(2 * width, 0.03 * arc_lengths(edge, closed=False)[-1]))


def _rung_ends(first: np.ndarray, second: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Points of each edge that face each other, in the order of `first`."""
    if closed and not shapely.intersects(*(rings := [shapely.LinearRing(edge) for edge in (first, second)])):
        if not any(
            shapely.contains_xy(shapely.Polygon(ring), *edge[0])
            for ring, edge in zip(rings, (second, first), strict=True)
        ):
            raise _no_pair("neither loop lies inside the other")
        points = np.vstack([first, second])
        loops = [rungs for rungs, is_loop in ladders(points, np.arange(len(points)) < len(first)) if is_loop]
        if loops:
            rungs = max(loops, key=len)
            steps = (np.diff(rungs[:, 0]) + len(first) // 2) % len(first) - len(first) // 2
            rungs = rungs if np.sign(steps).sum() > 0 else rungs[::-1]
            return points[rungs[:, 0]], points[rungs[:, 1]]
    rungs = rungs_in_order(first, second, closed)
    if len(rungs) < _POINTS_PER_WIDTH:
        raise _no_pair("they do not run side by side")
    return first[rungs[:, 0]], second[rungs[:, 1]]


def _check_pair(first: np.ndarray, second: np.ndarray, closed: bool) -> bool:
    """Refuse evenly spaced rung ends that make no road, and say whether `first` is on the left."""
    smooth = [blur(ends, closed, midway.NODES_PER_WIDTH / 4) for ends in (first, second)]
    along = np.exp(1j * headings(smooth[0] + smooth[1], closed))
    across = (first - second) @ [1, 1j]
    on_left = float(np.mean((across / along).imag > 0))
    if _MOST_SWAPPED < on_left < 1 - _MOST_SWAPPED:
        raise _no_pair("they keep changing sides")
    if len(first) < (_FEWEST_WIDTHS_ROUND if closed else 1) * midway.NODES_PER_WIDTH:
        raise _no_pair(f"they are {np.median(np.abs(across)):.3g} apart, which is too far for their length")
    if np.mean(np.cos(headings(smooth[0], closed) - headings(smooth[1], closed)) < np.cos(np.pi / 6)) > _MOST_ASKEW:
        raise _no_pair("they do not run side by side")
    return on_left > 0.5


def _area(rows: np.ndarray) -> float:
    """Positive if the loop runs counter-clockwise; for a figure-eight, if its larger half does."""
    x, y = (rows[:, :2] - rows[0, :2]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _share_at(rows: np.ndarray, point: np.ndarray) -> float:
    return float(shapely.LinearRing(rows[:, :2]).project(shapely.Point(point), normalized=True))


def _longest_straight(rows: np.ndarray) -> float:
    """The share of the loop at which its middle is."""
    width = float(np.median(rows[:, 2:].sum(axis=1)))
    line = resample(rows[:, :2], True, width / 4)
    bends = 4 * np.abs(blur(turns(line, closed=True)[0][:, None], True, 3.0)[:, 0])
    # A loop without straights starts on its gentlest part.
    bent = np.flatnonzero(bends >= min(max(_STRAIGHT, np.quantile(bends, 0.2)), bends.max()))
    runs = np.diff(bent, append=bent[0] + len(line))
    return float(bent[runs.argmax()] + runs.max() / 2) / len(line)
