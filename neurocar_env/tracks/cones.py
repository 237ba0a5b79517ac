"""From Formula Student cones, in any order, to the road's two edges."""

import re
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from neurocar_base.errors import InputError
from neurocar_env.tracks.geometry import arc_lengths
from neurocar_env.tracks.rungs import ladders
from neurocar_env.tracks.shapes import Edges

MAX_CONES = 50_000
_MAX_PIECES = 1000  # between which gaps are bridged
_SAME_CONE = 0.15  # of the spacing along a row
_LONGEST_RUNG = 2.0  # diagonals of the usual cell between four cones
_LONGEST_GAP = 4.0  # the same
_LEAST_USED = 0.9  # of the blue and yellow cones
_ADVICE = "give the cones of one road, or its centre line"


@dataclass(frozen=True)
class _Road:
    """Rungs from a left cone to a right one, as (n, 2, 2) points in driving order."""

    rungs: np.ndarray
    closed: bool

    def row(self, side: int) -> np.ndarray:
        cones = self.rungs[:, side]
        return cones[np.diff(cones, axis=0, prepend=np.full((1, 2), np.inf)).any(axis=1)]

    @property
    def middle(self) -> np.ndarray:
        return self.rungs.mean(axis=1)


def edges_of_cones(tags: list[str], points: np.ndarray) -> Edges:
    """The rows of blue cones on the left and of yellow ones on the right, in driving order.

    Orange and unknown cones count where they stand in line with a row. Big orange ones, or else the car, mark the start.
    """
    if len(tags) > MAX_CONES:
        raise InputError(f"it has {len(tags):,} cones; the limit is {MAX_CONES:,}")
    points = np.asarray(points, float).reshape(-1, 2)
    if not (usable := (np.abs(points) < 1e12).all(axis=1)).all():
        raise InputError(f"the position of cone {usable.argmin() + 1} is not a finite number, or is far too large")
    roles = np.array([_role(tag) for tag in tags], str)
    left, right = (_distinct(points[roles == role]) for role in ("left", "right"))
    if min(len(left), len(right)) < 2:
        raise InputError(
            "a road needs 2 or more blue cones on its left and yellow ones on its right, "
            f"and there are {len(left)} blue and {len(right)} yellow"
        )
    spacing = float(
        np.median(
            np.concatenate([KDTree(row).query(row, k=3)[0][:, 1:].ravel() for row in (left, right)]).clip(
                max=np.ptp(points, axis=0).max()
            )
        )
    )
    width = float(np.median(KDTree(left).query(right)[0]))
    cell = float(np.hypot(spacing, width))
    road = _road_between(left, right, cell)
    spare = points[np.isin(roles, ("big", "orange", "unknown"))]
    if len(spare):
        more_left, more_right = _in_line(road, spare)
        road = _road_between(_distinct(np.vstack([left, more_left])), _distinct(np.vstack([right, more_right])), cell)
    strays = _check_single(road, left, right, cell)
    notes = (f"{strays} of its blue and yellow cones stand off the road, and are left out",) if strays else ()
    return Edges(
        kind="cones",
        closed=road.closed,
        notes=notes,
        first=road.row(0),
        second=road.row(1),
        direction="left",
        start=_start(points, roles, cell),
    )


def _role(tag: str) -> str:
    word = re.sub("[^a-z]", "", tag.lower())
    if "orange" in word:
        return "big" if "big" in word or "large" in word else "orange"
    parts = {"blue": "left", "yellow": "right", "left": "left", "right": "right", "car": "car", "start": "car"}
    return next((role for part, role in (parts | {"mid": "line", "cent": "line"}).items() if part in word), "unknown")


def _distinct(cones: np.ndarray) -> np.ndarray:
    """Each cone once, though a map may hold several sightings of it."""
    cones = np.unique(cones, axis=0)
    if len(cones) < 6:
        return cones
    distances, near = KDTree(cones).query(cones, k=5)
    same = distances < _SAME_CONE * np.median(distances[:, 4]) / 2
    return cones[~(same & (near < np.arange(len(cones))[:, None])).any(axis=1)]


def _road_between(left: np.ndarray, right: np.ndarray, cell: float) -> _Road:
    """The longest way with the one colour on its left and the other on its right."""
    cones = np.vstack([left, right])
    roads, pieces = [], []
    for indices, is_loop in ladders(cones, np.arange(len(cones)) < len(left)):
        rungs = cones[indices]
        lengths = _lengths(rungs)
        cuts = np.flatnonzero(lengths > _LONGEST_RUNG * cell)
        if is_loop and not len(cuts):
            roads.append(_Road(rungs, closed=True))
            continue
        if is_loop:
            rungs, cuts = np.roll(rungs, -cuts[0], axis=0), cuts - cuts[0]
        for begin, end in zip([-1, *cuts], [*cuts, len(rungs)], strict=True):
            if len(piece := _squared_off(rungs[begin + 1 : end])) >= 3:
                pieces.append(piece)
    if len(pieces) <= _MAX_PIECES:
        roads += _joined(pieces, cell)
    roads = [road for road in roads if min(len(road.row(0)), len(road.row(1))) >= 2]
    if not roads:
        raise InputError(f"its blue and yellow cones do not stand in two rows; {_ADVICE}")
    return max(roads, key=lambda road: len(road.rungs))


def _lengths(rungs: np.ndarray) -> np.ndarray:
    return np.hypot(*(rungs[:, 0] - rungs[:, 1]).T)


def _squared_off(rungs: np.ndarray) -> np.ndarray:
    """Without the rungs that fan out from the last cone of a row to cones that stand elsewhere."""
    for _ in range(2):
        rungs = rungs[::-1]
        if len(rungs) >= 3:
            fan = max(int(np.cumprod((rungs[:, side] == rungs[0, side]).all(axis=1)).sum()) for side in (0, 1))
            rungs = rungs[_lengths(rungs[:fan]).argmin() :]
    return rungs


def _ahead(rungs: np.ndarray) -> complex:
    """The direction of travel through a few rungs, as a unit complex number."""
    return complex(np.exp(1j * np.angle((rungs[-1] - rungs[0]).sum(axis=0) @ [1, 1j])))


def _joined(pieces: list[np.ndarray], cell: float) -> list[_Road]:
    """The roads that the pieces make where one leads on to another, or to itself, over a short gap."""
    if not pieces:
        return []
    starts, ends = (np.array([piece[end].mean(axis=0) for piece in pieces]) @ [1, 1j] for end in (0, -1))
    entering, leaving = (np.array([_ahead(piece[part]) for piece in pieces]) for part in (np.s_[:3], np.s_[-3:]))
    gaps = starts - ends[:, None]
    onward = ((gaps / entering).real >= 0) & ((gaps / leaving[:, None]).real >= 0)
    onward &= np.abs((gaps * np.exp(-1j * np.angle(entering + leaving[:, None]))).imag) < cell
    links = np.argwhere(onward & (np.abs(gaps) < _LONGEST_GAP * cell))
    following: dict[int, int] = {}
    reached = set()
    for before, after in links[np.abs(gaps[tuple(links.T)]).argsort()].tolist():
        if before not in following and after not in reached:
            following[before] = after
            reached.add(after)
    roads = []
    for first in sorted(range(len(pieces)), key=reached.__contains__):
        if first in reached and first not in following:
            continue
        way = [first]
        while way[-1] in following:
            way.append(following.pop(way[-1]))
        closed = len(way) > 1 and way[-1] == first
        roads.append(_Road(np.vstack([pieces[index] for index in (way[:-1] if closed else way)]), closed))
    return roads


def _in_line(road: _Road, spare: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the spare cones that continue the left row, and the right one."""
    rows = []
    for side in (0, 1):
        row = road.row(side)
        if road.closed:
            row = np.vstack([row, row[:1]])
        else:
            # An open course may go on in orange, as into a braking zone.
            reach = np.ptp(np.vstack([row, spare]), axis=0).max()
            before, after = (
                reach * np.array([way.real, way.imag]) for way in (_ahead(road.rungs[:5]), _ahead(road.rungs[-5:]))
            )
            row = np.vstack([row[0] - before, row, row[-1] + after])
        rows.append(row)
    to_left, to_right = (_distances(spare, row) for row in rows)
    width = np.median(_distances(road.row(0), rows[1]))
    near = np.minimum(to_left, to_right) < width / 2
    apart = np.maximum(to_left, to_right) > 0.8 * width
    return spare[near & apart & (to_left < to_right)], spare[near & apart & (to_right < to_left)]


def _distances(points: np.ndarray, line: np.ndarray) -> np.ndarray:
    segments = shapely.STRtree(shapely.linestrings(np.stack([line[:-1], line[1:]], axis=1)))
    return segments.query_nearest(shapely.points(points), return_distance=True, all_matches=False)[1]


def _check_single(road: _Road, left: np.ndarray, right: np.ndarray, cell: float) -> int:
    """Refuse a road that leaves out a part of the layout, and count the stray cones."""
    off = [cones[_distances(cones, road.row(side)) > cell / 3] for side, cones in enumerate((left, right))]
    strays, total = len(off[0]) + len(off[1]), len(left) + len(right)
    if strays > max((1 - _LEAST_USED) * total, 1):
        raise InputError(
            f"its cones mark no single road: the longest, of {arc_lengths(road.middle, road.closed)[-1]:.0f} m, leaves out "
            f"{strays} of {total}, as on a skidpad, at a crossing or after a long gap; {_ADVICE}"
        )
    return strays


def _start(points: np.ndarray, roles: np.ndarray, cell: float) -> np.ndarray | None:
    cars = points[roles == "car"]
    for gates in (points[roles == "big"], cars, points[roles == "orange"]):
        if len(gates):
            # Of several gates, the start is the one next to the car.
            one = gates[np.hypot(*(gates - cars[0]).T).argmin()] if len(cars) else gates[0]
            return np.asarray(gates[np.hypot(*(gates - one).T) < 1.5 * cell].mean(axis=0))
    return None
