"""Joins a map's lines, in degrees and in any order, into the one road that is meant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from neurocar_base.errors import InputError
from neurocar_env.tracks.geometry import arc_lengths
from neurocar_env.tracks.importing.line.degrees import check_degrees, to_metres
from neurocar_env.tracks.importing.line.network import Network, Route
from neurocar_env.tracks.importing.shapes import Edges, Line, Shape
from neurocar_env.tracks.track import MAX_POINTS

MAX_PIECES = 20_000
_LISTED = 12  # roads in a message
_SIDE_ROAD = re.compile(
    r"\bpits?\b|\bpit.?(lane|road|entry|exit)|boxengasse|\bstands\b|corsia.box|\bboxes\b|paddock.(road|access)"
    r"|escape.road|service.road|access.road|run.?off|long.lap|penalty",
    re.IGNORECASE,
)
_PART_OF_THE_TRACK = re.compile(r"straight|corner|bend|curve|turn|hairpin|chicane", re.IGNORECASE)
_LINK = 0.15  # of the longest loop: a short cut adds less road than this
_SHORTER = 0.85  # of the longest loop: a loop through a short cut is shorter than this
_SHORTEST_OTHER_ROAD = 0.25  # of the road: a separate open line that is shorter is a marking or a path
_PIT_LENGTH, _PIT_REACH = 150.0, 80.0  # m: a pit lane is longer, and stays nearer to the track


@dataclass(frozen=True)
class Piece:
    """One line of a map, such as an OpenStreetMap way."""

    points: np.ndarray  # (n, 2) longitudes and latitudes
    label: str  # where it is in the file, for messages
    name: str = ""
    oneway: bool = False  # it is driven only in the order of its points
    is_side_road: bool = False  # its tags say that it is no part of the circuit
    hole: np.ndarray | None = None  # the inner ring of a polygon with a hole


def polygon(rings: Sequence[np.ndarray], label: str, name: str) -> Piece:
    """Return a polygon as a piece, with the largest of its holes: smaller ones are islands in the road."""
    holes = [ring for ring in rings[1:] if len(ring) > 3]
    return Piece(rings[0], label, name, hole=max(holes, key=lambda ring: shapely.Polygon(ring).area, default=None))


def road_of(pieces: Sequence[Piece], kind: str, choice: int | None) -> Shape:
    """Return the road that the pieces make, or number `choice` of those that they could make."""
    _check(pieces)
    if len(pieces) == 1 and choice in (None, 1):
        return _shape(pieces[0], kind, None, (), ())
    main = [piece for piece in pieces if not (piece.is_side_road or _names_side_road(piece.name))] or list(pieces)
    network = _network(main)
    routes = network.routes()
    if len(main) < len(pieces) and not any(route.closed for route in routes):
        # A name may mislead: the loop may need that piece.
        whole = _network(pieces)
        if any(route.closed for route in whole.routes()):
            main, network, routes = list(pieces), whole, whole.routes()
    if not routes:
        raise InputError("too few points: a track needs 2 different ones")
    if choice is not None and not 1 <= choice <= len(routes):
        raise InputError(f"track_loop is {choice}, but it holds {_listing(routes, main, network)}")
    route = routes[choice - 1] if choice else _main_route(routes, network)
    if route is None:
        raise InputError(f"it holds {_listing(routes, main, network)}; choose one with track_loop")
    used = {id(piece) for piece in main}
    others = [piece.points for piece in pieces if id(piece) not in used]
    others += [network.degrees(index) for index in range(len(network.links)) if index not in route.links]
    owners = network.pieces_of(route)
    notes = [f"{len(owners)} pieces are joined, from the start of {main[owners[0]].label}; track_start changes that"]
    notes = notes if len(owners) > 1 and route.closed else []
    if others:
        option = f"; track_loop chooses among {_listing(routes, main, network)}" if len(routes) > 1 else ""
        notes.append(f"lines that are not on this road, such as pit lanes and links, are left out{option}")
    joined = replace(main[owners[0]], points=network.points(route))
    return _shape(joined, kind, route.closed or None, tuple(notes), tuple(others))


def _check(pieces: Sequence[Piece]) -> None:
    if len(pieces) > MAX_PIECES or sum(len(piece.points) for piece in pieces) > MAX_POINTS:
        raise InputError(f"it is too large: the limits are {MAX_PIECES:,} lines and {MAX_POINTS:,} points")
    for piece in pieces:
        for points in (piece.points, *([] if piece.hole is None else [piece.hole])):
            check_degrees(points, f"{piece.label}, ")


def _names_side_road(name: str) -> bool:
    return bool(_SIDE_ROAD.search(name.replace("_", " "))) and not _PART_OF_THE_TRACK.search(name)


def _network(pieces: Sequence[Piece]) -> Network:
    return Network([piece.points for piece in pieces], [piece.oneway for piece in pieces])


def _shape(
    piece: Piece, kind: str, closed: bool | None, notes: tuple[str, ...], others: tuple[np.ndarray, ...]
) -> Shape:
    if piece.hole is not None:
        kind = "a polygon with a hole"
        return Edges(kind=kind, unit="degrees", closed=True, notes=notes, first=piece.points, second=piece.hole)
    if len(piece.points) < 2:
        raise InputError(f"{piece.label}: too few points: a track needs 2")
    return Line(kind=kind, unit="degrees", closed=closed, notes=notes, points=piece.points, passed_over=others)


def _main_route(routes: list[Route], network: Network) -> Route | None:
    """Return the route beside which all others are stray lines, short cuts or pit lanes, or None if there is none."""
    longest = routes[0]
    rivals = [longest]
    for route in routes[1:]:
        added = sum(network.links[index].length for index in route.links.keys() - longest.links.keys())
        if route.links.keys().isdisjoint(longest.links):
            is_minor = route.length < (0.1 if route.closed else _SHORTEST_OTHER_ROAD) * longest.length
        elif longest.closed:
            is_minor = added < _LINK * longest.length and route.length < _SHORTER * longest.length
        else:
            is_minor = added < _LINK * longest.length and route.length < longest.length - 2 * added
        if not is_minor:
            rivals.append(route)
    if len(rivals) == 1:
        return longest
    if len(rivals) > _LISTED:
        return None
    for route in rivals:
        # A short cut may be taken with the pit lane too, and is then judged beside the loop that shares it.
        alike = [other for other in rivals if other is not route and other.length > _SHORTER * longest.length]
        rest = [other for other in rivals if other is not route and other not in alike]
        pits = [other for other in alike if _through_the_pits(other, route, network)]
        known = set(route.links).union(*(other.links for other in pits))
        extras = (sum(network.links[index].length for index in other.links.keys() - known) for other in rest)
        if alike and pits == alike and all(extra < _LINK * longest.length for extra in extras):
            return route
    return None


def _through_the_pits(other: Route, route: Route, network: Network) -> bool:
    """Return whether `other` differs only by a lane that turns off `route`, runs beside it, and joins it again."""
    lane, track = ([index for index in a.links if index not in b.links] for a, b in ((other, route), (route, other)))
    if not (lane and track and len(lane) + len(track) < len(route.links) + len(other.links)):
        return False
    lengths = [sum(network.links[index].length for index in part) for part in (lane, track)]
    if not (lengths[0] > _PIT_LENGTH and 0.7 < lengths[0] / lengths[1] < 1.3):
        return False
    reference = network.degrees(lane[0])
    lines = [
        shapely.MultiLineString([to_metres(network.degrees(i), reference) for i in part]) for part in (lane, track)
    ]
    if not shapely.buffer(lines[1], _PIT_REACH).contains(lines[0]):
        return False
    # A mapper draws the track through a junction and ends the lane there. Failing that, the lane turns more.
    (cut, turn), (own_cut, own_turn) = network.forks(other, set(lane)), network.forks(route, set(track))
    return cut > own_cut or (cut == own_cut and turn > 2 * own_turn + 0.1)


def _listing(routes: list[Route], pieces: Sequence[Piece], network: Network) -> str:
    common = set(routes[0].links).intersection(*(route.links for route in routes[1:]))
    entries = []
    for number, route in enumerate(routes[:_LISTED], 1):
        own = [pieces[network.links[index].piece] for index in route.links if index not in common or len(routes) == 1]
        names = list(dict.fromkeys([piece.name[:40] for piece in own if piece.name] or [piece.label for piece in own]))
        length = arc_lengths(to_metres(network.points(route)), closed=False)[-1]
        through = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
        entries.append(f"{number}: {length:,.0f} m{'' if route.closed else ', open'}" + f" ({through})" * bool(names))
    more = f"; and {len(routes) - _LISTED} shorter" * (len(routes) > _LISTED)
    return f"{len(routes)} possible road{'s' * (len(routes) > 1)}: {'; '.join(entries)}{more}"
