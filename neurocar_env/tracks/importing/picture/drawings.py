"""Picks the road from among the outlines in a vector drawing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from neurocar_base.errors import InputError
from neurocar_base.text import printable
from neurocar_env.tracks.geometry import arc_lengths, blur, end_gap, extent, resample, turns
from neurocar_env.tracks.importing.shapes import Edges, Line

_KIND = "an SVG drawing"
_MOST_STROKES, _MOST_ROADS = 300, 20  # the longest ones are looked at
_MARK = 0.3  # a shape under this share of the largest one's size is a mark, an arrow or a letter
_HATCHING = 30  # an outline this many times longer than its size is hatching or a scribble
_SAME = 0.004  # of a shape's size: points this close are one
_LOOP_GAP = 0.02  # of a line's length: ends this close make a loop
_POINTS = 2000  # on the road's line, or on each edge


@dataclass(frozen=True, eq=False)
class Stroke:
    """One unbroken outline of a drawing."""

    points: np.ndarray  # (n, 2), with y up; a closed outline repeats its first point
    stroked: bool
    filled: bool
    element: int  # the same number for all outlines of one SVG element
    name: str  # that element's id

    @cached_property
    def line(self) -> shapely.LineString:
        """The outline, simplified for comparisons."""
        return shapely.LineString(self.points).simplify(self.size * _SAME / 8, preserve_topology=False)

    @cached_property
    def inside(self) -> shapely.Geometry:
        """The area that the outline encloses."""
        corners = shapely.get_coordinates(self.line)
        return shapely.make_valid(shapely.Polygon(corners)) if len(corners) > 3 else shapely.Polygon()

    @cached_property
    def size(self) -> float:
        """The diagonal of the outline's bounding box."""
        return extent(self.points)

    @property
    def closed(self) -> bool:
        """Whether the outline is a loop. One that is only filled always is."""
        return end_gap(self.points) <= _LOOP_GAP * self.line.length or not self.stroked


def road_in(strokes: list[Stroke], loop: int | None, closed: bool | None) -> Line | Edges:
    """Return the one road among a drawing's outlines, or number `loop` of several."""
    strokes = [stroke for stroke in strokes if arc_lengths(stroke.points, False)[-1] < _HATCHING * stroke.size]
    longest = sorted(strokes, key=lambda stroke: -stroke.size)[:_MOST_STROKES]
    shapes = _joined(_distinct([stroke for stroke in longest if not _is_background(stroke, longest)]))
    if not shapes:
        raise InputError(
            "no road was found: looked for a visible path, polyline, polygon, rectangle or ellipse that is no scribble"
        )
    largest = max(shape.size for shape in shapes)
    roads = _roads([shape for shape in shapes if shape.size >= _MARK * largest][:_MOST_ROADS], shapes)
    likely = _likely(roads)
    if (len(likely) > 1) if loop is None else not 1 <= loop <= len(roads):
        listed = "; ".join(f"{number}: {_described(road)}" for number, road in enumerate(roads, 1))
        raise InputError(f"track_loop must say which of its shapes is the road ({listed})")
    road = likely[0] if loop is None else roads[loop - 1]
    notes: tuple[str, ...] = ()
    if len(roads) > 1:
        notes += (
            f"shape {roads.index(road) + 1} of {len(roads)} is taken, {_described(road)}; track_loop changes that",
        )
    if len(road) > 2:
        raise InputError(
            f"the road runs round {len(road) - 1} infields, so it crosses itself or forks; draw its middle as one line"
        )
    if len(road) == 2:
        first, second = (resample(edge.points, True, edge.line.length / _POINTS) for edge in road)
        return Edges(kind=_KIND, unit="drawing", closed=True, notes=notes, first=first, second=second)
    closed = road[0].closed if closed is None else closed
    points = resample(road[0].points, closed, road[0].line.length / _POINTS)
    if closed:
        points = _from_a_straight(points)
        notes += ("it has no start, so the lap starts on its longest straight; track_start changes that",)
    notes += ("it has no direction, so it is driven the way it was drawn; reverse changes that",)
    others = tuple(shape.points for shape in shapes if shape is not road[0])
    return Line(kind=_KIND, unit="drawing", closed=closed, notes=notes, points=points, passed_over=others)


def _is_rectangle(stroke: Stroke, share: float = 0.97) -> bool:
    return stroke.closed and stroke.inside.area > share * stroke.line.envelope.area > 0


def _is_background(stroke: Stroke, strokes: list[Stroke]) -> bool:
    """Return whether an outline is a background or a frame: a rectangle that is no edge of a rectangular road."""
    if not _is_rectangle(stroke):
        return False
    within = [other for other in strokes if other.size < stroke.size and stroke.line.envelope.covers(other.line)]
    large = [other for other in within if other.size > _MARK * stroke.size]
    if any(_is_rectangle(other, 0.9) and _follows(stroke, other) for other in large):
        return any(not _is_rectangle(other, 0.9) and other.closed for other in large)
    is_hole = any(
        other.size > stroke.size and _is_rectangle(other, 0.9) and _follows(other, stroke) for other in strokes
    )
    return any(other.closed or other.line.length > stroke.size for other in large) or not (stroke.stroked or is_hole)


def _distinct(strokes: list[Stroke]) -> list[Stroke]:
    """Drop outlines that lie on a longer one: a casing, a dashed copy, or a coloured sector."""
    kept: list[Stroke] = []
    bands: list[shapely.Geometry] = []
    for stroke in sorted(strokes, key=lambda stroke: -stroke.line.length):
        under = np.flatnonzero(shapely.covers(np.array(bands, object), stroke.line))
        if not len(under):
            kept.append(stroke)
            bands.append(stroke.line.buffer(stroke.size * _SAME / 2, quad_segs=2))
        elif stroke.stroked and not kept[under[0]].stroked and stroke.closed:
            kept[under[0]] = replace(kept[under[0]], stroked=True)
    return kept


def _joined(strokes: list[Stroke]) -> list[Stroke]:
    """Return the outlines with open pieces joined end to end, the longest first."""
    reach = _SAME * max((stroke.size for stroke in strokes), default=0)
    done = [stroke for stroke in strokes if end_gap(stroke.points) <= reach or not stroke.stroked]
    pieces = [stroke for stroke in strokes if stroke not in done]
    while pieces:
        first = pieces.pop(0)
        points = first.points
        for _ in range(2):
            while end_gap(points) > reach and (found := _next_piece(points, pieces, reach)):
                pieces.remove(found[0])
                points = np.vstack([points, found[1][1:]])
            points = points[::-1]
        done.append(replace(first, points=points))
    return sorted(done, key=lambda stroke: -stroke.line.length)


def _next_piece(points: np.ndarray, pieces: list[Stroke], reach: float) -> tuple[Stroke, np.ndarray] | None:
    """Return the longest piece that begins where the points end, and its points in that order."""
    for piece in pieces:
        for way in (piece.points, piece.points[::-1]):
            if np.hypot(*(way[0] - points[-1])) <= reach:
                return piece, way
    return None


def _follows(outer: Stroke, *infields: Stroke) -> bool:
    """Return whether outlines are the edges of one road: the first is round the others, and never far from them."""
    nested = (inner.closed and inner.size < outer.size and outer.inside.covers(inner.line) for inner in infields)
    if not (outer.closed and infields and all(nested)):
        return False
    inner = shapely.MultiLineString([infield.line for infield in infields])
    area = outer.inside.area - sum(infield.inside.area for infield in infields)
    width = 2 * area / (outer.line.length + inner.length)
    return inner.length > 0.55 * outer.line.length and outer.line.hausdorff_distance(inner) < 3 * width


def _roads(large: list[Stroke], shapes: list[Stroke]) -> list[tuple[Stroke, ...]]:
    """Return the possible roads. Each is a line alone, or an outer edge and then its infields."""
    roads = []
    used: set[Stroke] = set()
    for outer in sorted(large, key=lambda stroke: -stroke.size):
        if outer in used:
            continue
        inside = [shape for shape in shapes if shape is not outer and shape.closed and outer.inside.covers(shape.line)]
        holes = [shape for shape in inside if outer.filled and shape.element == outer.element]
        holes = [hole for hole in holes if hole.size > outer.size / 15]
        inside = [shape for shape in inside if shape.stroked == outer.stroked and shape.size > outer.size / 8]
        alike = [shape for shape in inside if _follows(outer, shape)] or (inside if _follows(outer, *inside) else [])
        used.update(holes, alike)
        # Of several nested outlines, those between are lane markings or kerbs.
        holes = holes or alike
        innermost = [a for a in holes if not any(a.inside.contains(b.inside) for b in holes if b is not a)]
        roads.append((outer, *innermost))
    return roads


def _likely(roads: list[tuple[Stroke, ...]]) -> list[tuple[Stroke, ...]]:
    """Return the likely roads. Lines and rings beat plain fills, and a loop beats short lines such as a pit lane."""
    drawn = [road for road in roads if len(road) > 1 or road[0].stroked] or roads
    longest_loop = max((road[0].line.length for road in drawn if road[0].closed), default=0)
    return [road for road in drawn if road[0].closed or road[0].line.length > 0.7 * longest_loop]


def _described(road: tuple[Stroke, ...]) -> str:
    stroke = road[0]
    what = "a ring" if len(road) > 1 else "a loop" if stroke.closed else "an open line"
    name = f" named {printable(stroke.name[:40])!r}" if stroke.name else ""
    x, y = stroke.points[0]
    return f"{what}{name} of length {arc_lengths(stroke.points, False)[-1]:.0f} from ({x:.0f}, {-y + 0:.0f})"


def _from_a_straight(points: np.ndarray) -> np.ndarray:
    """Return the same loop, beginning where it is farthest from any bend."""
    bends = np.abs(turns(points, closed=True)[0])[:, None]
    nearby = blur(bends, True, len(points) / 30) + blur(bends, True, len(points) / 100)
    return np.roll(points, -int(nearby.argmin()), axis=0)
