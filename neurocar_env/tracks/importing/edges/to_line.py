"""Turns a road's two edges into its centre line and widths. A *section* is a segment from one edge to the other."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from neurocar_base.errors import InputError
from neurocar_env.tracks.fitting import looks_closed
from neurocar_env.tracks.geometry import arc_lengths, blur, end_gap, headings, resample
from neurocar_env.tracks.importing.edges import centre_line
from neurocar_env.tracks.importing.edges.driving_order import in_driving_order
from neurocar_env.tracks.importing.edges.pairing import corridors, sections_in_order
from neurocar_env.tracks.importing.shapes import NO_BAYS, Edges, Line
from neurocar_env.tracks.track import checked_points

MAX_WIDTHS_LONG = 20_000  # an edge's length over the road's width
_POINTS_PER_WIDTH = 8
_PROBES = 101  # places at which the width is first judged
_MOST_OVERLAP = 0.25  # of an edge's length, that may run on over its own start
_MOST_SWAPPED = 0.05  # of the road, on which the edges may have changed sides
_MOST_LEFT_OUT = 0.2  # of an edge, that may be far from the other
_ASKEW = np.radians(30)
_MOST_ASKEW = 0.3  # of the road, on which the edges may run different ways
_MOST_WIDENING, _MOST_WIDENING_STUBBY = 10.0, 1.6  # the widest part over the narrowest
_STUBBY = 15  # widths of length: a shorter road is stubby
_FEWEST_WIDTHS_ROUND = 3.2  # widths of length in a loop: a ring round a mere post has pi


def line_between(edges: Edges) -> Line:
    """Return the line along the middle of two edges, in driving order, with its widths to the right and left.

    Bays, side rooms and dead ends are left out. Stretches with a thin divider are narrowed so that it stays a wall.
    """
    first, _ = checked_points(np.reshape(edges.first, (-1, 2)), None, "the first edge")
    second, _ = checked_points(np.reshape(edges.second, (-1, 2)), None, "the second edge")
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
    nested = closed and _nested(first, second)
    ends = centre_line.evenly_spaced(*_section_ends(first, second, closed, nested), closed)
    first_on_left = _first_on_left(*ends, closed)
    left_out = max(_share_left_out(edge, followed, usual) for edge, followed in zip((first, second), ends, strict=True))
    # The outlines of one area belong together whatever their shapes. Lines given in order may be any two.
    if not nested or edges.direction == "order":
        _check_alike(*ends, closed)
        if closed and left_out > _MOST_LEFT_OUT:
            raise _no_pair(f"{left_out:.0%} of one is far from the other")
    # The sections run in the order of `first`.
    left, right = ends if first_on_left else ends[::-1]
    rows = np.hstack(centre_line.through(left, right, closed))
    start = edges.start
    if start is None and edges.direction == "order":
        start = rows[np.hypot(*(ends[0] - first[0]).T).argmin(), :2]
    forwards = None if edges.direction is None else edges.direction == "order" or first_on_left
    rows, chosen = in_driving_order(rows, closed, forwards, start)
    passed = (NO_BAYS,) if left_out else ()
    notes = edges.notes + passed + chosen
    return Line(kind=edges.kind, unit=edges.unit, closed=closed, notes=notes, points=rows[:, :2], widths=rows[:, 2:])


def _no_pair(reason: str) -> InputError:
    return InputError(
        f"the two lines are not the edges of one road: {reason}; give its left and right edges, or one line"
    )


def _rough_widths(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return the road's width where it is narrow, and its usual width."""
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
    """Return the edge without any part that runs on over its own start; the same object if it has none."""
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
    return looks_closed(edge, width) or bool(end_gap(edge) < min(2 * width, 0.03 * arc_lengths(edge, closed=False)[-1]))


def _nested(first: np.ndarray, second: np.ndarray) -> bool:
    """Return True if one loop lies inside the other, and False if they cross. Separate loops are refused."""
    rings = [shapely.LineString(np.vstack([edge, edge[:1]])) for edge in (first, second)]
    if shapely.intersects(*rings):
        return False
    if any(shapely.contains_xy(shapely.Polygon(a), *b[0]) for a, b in ((first, second), (second, first))):
        return True
    raise _no_pair("neither loop lies inside the other")


def _section_ends(first: np.ndarray, second: np.ndarray, closed: bool, nested: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the points of each edge that face each other, in the order of `first`."""
    if nested:
        points = np.vstack([first, second])
        loops = [sections for sections, is_loop in corridors(points, np.arange(len(points)) < len(first)) if is_loop]
        if loops:
            sections = max(loops, key=len)
            steps = (np.diff(sections[:, 0]) + len(first) // 2) % len(first) - len(first) // 2
            sections = sections if np.sign(steps).sum() > 0 else sections[::-1]
            return points[sections[:, 0]], points[sections[:, 1]]
    sections = sections_in_order(first, second, closed)
    if len(sections) < _POINTS_PER_WIDTH:
        raise _no_pair("they do not run side by side")
    return first[sections[:, 0]], second[sections[:, 1]]


def _share_left_out(edge: np.ndarray, followed: np.ndarray, width: float) -> float:
    """Return the share of an evenly spaced edge that is more than a width from the part that the road follows."""
    followed = resample(followed, False, width / 2)
    return float(np.isinf(KDTree(followed).query(edge, distance_upper_bound=width)[0]).mean())


def _first_on_left(first: np.ndarray, second: np.ndarray, closed: bool) -> bool:
    """Return whether the first ends of evenly spaced sections are on the left."""
    across = (first - second) @ [1, 1j]
    on_left = float(np.mean((across * np.exp(-1j * headings(first + second, closed))).imag > 0))
    if _MOST_SWAPPED < on_left < 1 - _MOST_SWAPPED:
        raise _no_pair("they keep changing sides")
    if len(first) < (_FEWEST_WIDTHS_ROUND if closed else 1) * centre_line.NODES_PER_WIDTH:
        raise _no_pair(f"they are {np.median(np.abs(across)):.3g} apart, which is too far for their length")
    return on_left > 0.5


def _check_alike(first: np.ndarray, second: np.ndarray, closed: bool) -> None:
    """Refuse evenly spaced sections between lines that do not follow each other."""
    ways = [headings(blur(ends, closed, centre_line.NODES_PER_WIDTH / 4), closed) for ends in (first, second)]
    if np.mean(np.cos(ways[0] - ways[1]) < np.cos(_ASKEW)) > _MOST_ASKEW:
        raise _no_pair("they do not run side by side")
    narrow, wide = np.quantile(np.hypot(*(first - second).T), [0.05, 0.95])
    # Any two lines look alike from far enough apart, so a stubby road must be even.
    is_stubby = len(first) < _STUBBY * centre_line.NODES_PER_WIDTH
    if wide > narrow * (_MOST_WIDENING_STUBBY if is_stubby else _MOST_WIDENING):
        raise _no_pair(f"they are from {narrow:.3g} to {wide:.3g} apart")
