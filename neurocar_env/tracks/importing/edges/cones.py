"""Turns Formula Student cones, in any order, into a road's two edges."""

import re

import numpy as np
import shapely
from scipy.spatial import KDTree

from neurocar_base.errors import InputError
from neurocar_env.tracks.geometry import arc_lengths, distances_to, headings, left_normals, resample, turns
from neurocar_env.tracks.importing.edges.cone_corridor import ADVICE, Corridor, corridor_between, travel_direction
from neurocar_env.tracks.importing.shapes import Edges
from neurocar_env.tracks.track import MAX_COORDINATE

MAX_CONES = 50_000
_ROLES = {"left": ("blue", "left"), "right": ("yellow", "right"), "car": ("car", "start"), "line": ("mid", "cent")}
_SAME_CONE = 0.15  # of the spacing along a row: nearer sightings are of one cone
_LEAST_USED = 0.9  # of the blue and yellow cones, that must stand in the road's rows
_PINCHED = 0.8  # of the usual width: here a row may be cutting a corner for want of a cone
_MOST_BULGE = 0.15  # of the usual width, between two cones
_BLOCKED = 0.3  # of the usual width: rows that come nearer meet or cross


def edges_of_cones(tags: list[str], points: np.ndarray) -> Edges:
    """Return the rows of blue cones on the left and of yellow ones on the right, in driving order.

    Orange and unknown cones count where they stand in line with a row.
    The start is at the big orange cones, or else at the car, or else at the small orange cones.
    """
    if len(tags) > MAX_CONES:
        raise InputError(f"it has {len(tags):,} cones; the limit is {MAX_CONES:,}")
    points = np.asarray(points, float).reshape(-1, 2)
    if not (usable := (np.abs(points) < MAX_COORDINATE).all(axis=1)).all():
        raise InputError(f"the position of cone {usable.argmin() + 1} is not a finite number, or is far too large")
    roles = np.array([_role(tag) for tag in tags], str)
    left, right = (_distinct(points[roles == role]) for role in ("left", "right"))
    if min(len(left), len(right)) < 2:
        raise InputError(
            "a road needs 2 or more blue cones on its left and yellow ones on its right, "
            f"and there are {len(left)} blue and {len(right)} yellow"
        )
    diagonal = float(np.hypot(_spacing(left, right), np.median(KDTree(left).query(right)[0])))
    road = corridor_between(left, right, diagonal)
    width = float(np.median(distances_to(road.row(0), road.outline(1))))
    spare = points[np.isin(roles, ("big", "orange", "unknown"))]
    rows = [_without_miscoloured(left, right, width, diagonal), _without_miscoloured(right, left, width, diagonal)]
    road = corridor_between(rows[0], rows[1], diagonal)
    rows = [_distinct(np.vstack([rows[side], _in_line(road, side, spare, width)])) for side in (0, 1)]
    road = corridor_between(rows[0], rows[1], diagonal)
    rows = [np.vstack([rows[side], _missing(road, side, rows, width, diagonal)]) for side in (0, 1)]
    road = corridor_between(rows[0], rows[1], diagonal)
    strays = _check_single(road, left, right, width, diagonal)
    notes: tuple[str, ...] = ()
    if strays:
        notes += (f"{strays} of its blue and yellow cones stand out of their rows, and are left out",)
    if not road.closed:
        notes += ("its cones do not come back to the start, so it is an open road; closed changes that",)
    left, right = (_curved(road.row(side), road.closed, width) for side in (0, 1))
    start = _start(points, roles, diagonal)
    return Edges(kind="cones", closed=road.closed, notes=notes, first=left, second=right, direction="left", start=start)


def _role(tag: str) -> str:
    word = re.sub("[^a-z]", "", tag.lower())
    if "orange" in word:
        return "big" if "big" in word or "large" in word else "orange"
    return next((role for role, parts in _ROLES.items() if any(part in word for part in parts)), "unknown")


def _distinct(cones: np.ndarray) -> np.ndarray:
    """Return each cone once, though a map may hold several sightings of it."""
    cones = np.unique(cones, axis=0)
    if len(cones) < 6:
        return cones
    distances, near = KDTree(cones).query(cones, k=5)
    same = distances < _SAME_CONE * np.median(distances[:, 4]) / 2
    return cones[~(same & (near < np.arange(len(cones))[:, None])).any(axis=1)]


def _spacing(*rows: np.ndarray) -> float:
    """Return the usual distance between neighbours in a row."""
    gaps = [KDTree(row).query(row, k=min(3, len(row)))[0][:, 1:].ravel() for row in rows]
    return float(np.median(np.concatenate(gaps)))


def _without_miscoloured(own: np.ndarray, other: np.ndarray, width: float, diagonal: float) -> np.ndarray:
    """Return the cones of one colour, without those that stand in the other colour's row."""
    if width < diagonal / 3 or len(own) < 3:
        return own  # in a bend, the cones of so narrow a road all look like that
    to_own, to_other = (
        shapely.distance(shapely.points(own), shapely.linestrings(row[KDTree(row).query(own, k=nearest)[1]]))
        for row, nearest in ((own, [2, 3]), (other, [1, 2]))
    )
    return own[(to_own < _PINCHED * width) | (to_other > width / 2)]


def _beyond_ends(road: Corridor, reach: float) -> np.ndarray:
    """Return two steps straight on: back from an open road's beginning, and forward from its end."""
    ways = reach * np.array([-travel_direction(road.sections[:5]), travel_direction(road.sections[-5:])])
    return np.column_stack([ways.real, ways.imag])


def _in_line(road: Corridor, side: int, spare: np.ndarray, width: float) -> np.ndarray:
    """Return those of the spare cones that continue one row."""
    rows = [road.outline(side), road.outline(1 - side)]
    if not road.closed:
        # An open course may go on in orange, as into a braking zone.
        before, after = _beyond_ends(road, np.ptp(np.vstack([*rows, spare]), axis=0).max())
        rows = [np.vstack([row[0] + before, row, row[-1] + after]) for row in rows]
    to_own, to_other = (distances_to(spare, row) for row in rows)
    return spare[(to_own < width / 2) & (to_other > _PINCHED * width)]


def _missing(road: Corridor, side: int, rows: list[np.ndarray], width: float, diagonal: float) -> np.ndarray:
    """Return cones for the gaps in one row, opposite the other row's: a straight line would cut a bend."""
    facing = rows[1 - side]
    line = resample(road.row(1 - side), road.closed, diagonal / 2)
    to_line, nearest = KDTree(line).query(facing)
    wanted = facing + (1 - 2 * side) * width * left_normals(headings(line, road.closed))[nearest]
    to_partner = KDTree(rows[side]).query(facing)[0]
    pinched = (distances_to(facing, road.outline(side)) < _PINCHED * width) & (to_partner > width)
    has_room = KDTree(facing).query(wanted)[0] > _PINCHED * width
    return wanted[(pinched | (to_partner > 1.5 * diagonal)) & has_room & (to_line < diagonal)]


def _check_single(road: Corridor, left: np.ndarray, right: np.ndarray, width: float, diagonal: float) -> int:
    """Refuse a road that is only a part of the layout or runs into itself, and count the stray cones."""
    rows = [road.outline(0), road.outline(1)]
    off = np.vstack(
        [cones[distances_to(cones, row) > diagonal / 3] for cones, row in zip((left, right), rows, strict=True)]
    )
    strays, total = len(off), len(left) + len(right)
    middle = road.sections.mean(axis=1)
    if strays > max((1 - _LEAST_USED) * total, 1):
        raise InputError(
            f"its cones mark no single road: the longest, of {arc_lengths(middle, road.closed)[-1]:.0f} m, "
            f"leaves out {strays} of {total}, as on a skidpad, at a crossing or after a long gap; {ADVICE}"
        )
    blocked = [rows[side][distances_to(rows[side], rows[1 - side]) < _BLOCKED * width] for side in (0, 1)]
    if not road.closed:
        ends = middle[[0, -1]]
        for x, y in ends:
            if np.sum(np.hypot(*(off - [x, y]).T) < 2 * diagonal) >= 2:
                raise InputError(f"its rows break off near ({x:.1f}, {y:.1f}), though more cones follow; {ADVICE}")
        onward = np.linspace(ends, ends + _beyond_ends(road, 1.5 * diagonal), 16)[4:].reshape(-1, 2)
        blocked.append(onward[distances_to(onward, middle) < diagonal / 8])
    if len(places := np.vstack(blocked)):
        x, y = places[0]
        raise InputError(f"its cones mark no single road: rows meet or cross near ({x:.1f}, {y:.1f}); {ADVICE}")
    return strays


def _curved(row: np.ndarray, closed: bool, width: float) -> np.ndarray:
    """Return the row with a point on an arc between each two cones, since straight lines would shorten every bend."""
    angles, lengths = turns(row, closed)
    steps = np.roll(row, -1, axis=0) - row
    bends = angles / lengths
    # Of the bends at its two ends an arc takes the gentler, and none if they differ in sign: noise makes those.
    bends = np.median([bends, np.roll(bends, -1), np.zeros(len(row))], axis=0)
    bulges = (bends * np.sum(steps**2, axis=1) / 8).clip(-_MOST_BULGE * width, _MOST_BULGE * width)
    between = row + steps / 2 + (bulges / np.hypot(*steps.T).clip(min=1e-12))[:, None] * steps[:, ::-1] * [1, -1]
    return np.stack([row, between], axis=1).reshape(-1, 2)[: None if closed else -1]


def _start(points: np.ndarray, roles: np.ndarray, diagonal: float) -> np.ndarray | None:
    cars = points[roles == "car"]
    for gates in (points[roles == "big"], cars, points[roles == "orange"]):
        if len(gates):
            # Of several gates, the start is the one next to the car.
            one = gates[np.hypot(*(gates - cars[0]).T).argmin()] if len(cars) else gates[0]
            return np.asarray(gates[np.hypot(*(gates - one).T) < 1.5 * diagonal].mean(axis=0))
    return None
