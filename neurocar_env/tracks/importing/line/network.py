"""A map's lines as a graph of junctions and links, and a search for the loops and open roads through it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from neurocar_base.errors import InputError
from neurocar_env.tracks.geometry import arc_lengths, is_new, wrap_angle
from neurocar_env.tracks.importing.line.degrees import to_metres

MAX_ROUTES = 500
MAX_STEPS = 500_000  # of the search
_SAME_PLACE = 1e-7  # degrees, about a centimetre
_LOOSE_END = 5.0  # m: an end this near to another line meets it
_SHARPEST_FORK = np.radians(120)  # no car takes a junction more sharply
_STRAIGHT_ON = 0.3  # rad: the most that a road turns where it crosses another
_DEGREE = 111_000.0  # m, roughly
_TANGLED = "its lines make too many possible roads to list; keep only those of the circuit, in a file of their own"


class Link(NamedTuple):
    """The part of a line between two junctions."""

    piece: int
    rows: slice
    nodes: tuple[int, int]
    length: float
    headings: tuple[float, float]  # on leaving each end for the other


class Route(NamedTuple):
    """A way through the network."""

    links: dict[int, bool]  # in driving order, each with whether it is driven in the order of its points
    length: float
    closed: bool


class Network:
    """A graph of lines in degrees. Lines meet where one ends on another, but not where they cross, as at a bridge."""

    def __init__(self, lines: Sequence[np.ndarray], oneway: Sequence[bool]) -> None:
        self._lines = [line[is_new(line)] for line in lines]
        self._oneway = oneway
        self.links: list[Link] = []
        self._exits: dict[int, list[tuple[int, bool]]] = defaultdict(list)
        seen = set()
        for piece, places in enumerate(self._junctions()):
            line, cuts = self._lines[piece], np.flatnonzero(places >= 0)
            if len(line) < 2:
                continue
            metres = to_metres(line)
            arcs = arc_lengths(metres, closed=False)
            for first, last in itertools.pairwise(cuts):
                rows, nodes = slice(first, last + 1), (int(places[first]), int(places[last]))
                length = float(arcs[last] - arcs[first])
                # Exports hold a way twice where it is also a member of a relation.
                key = min(line[rows].tobytes(), line[rows][::-1].tobytes())
                if key in seen or (nodes[0] == nodes[1] and length < 4 * _LOOSE_END):
                    continue
                seen.add(key)
                east, north = (metres[[first + 1, last - 1]] - metres[[first, last]]).T
                self._exits[nodes[0]].append((len(self.links), True))
                self._exits[nodes[1]].append((len(self.links), False))
                self.links.append(Link(piece, rows, nodes, length, tuple(np.arctan2(north, east))))

    def _junctions(self) -> list[np.ndarray]:
        """Return the number of the junction at each point of each line, or -1."""
        sizes = np.array([len(line) for line in self._lines])
        points, owner = np.vstack(self._lines), np.repeat(np.arange(len(sizes)), sizes)
        ends = np.unique(np.concatenate([np.cumsum(sizes) - sizes, np.cumsum(sizes) - 1]))
        place = np.unique(np.round(points / _SAME_PLACE), axis=0, return_inverse=True)[1].ravel()
        loose = ends[np.bincount(place)[place[ends]] == 1]
        flat = points * _DEGREE * np.column_stack([np.cos(np.radians(points[:, 1].round())), np.ones(len(points))])
        is_end, settled = np.isin(np.arange(len(points)), ends), set()
        tree = shapely.STRtree(shapely.points(flat)) if len(loose) else None
        for end in loose:
            assert tree is not None
            near = tree.query(shapely.box(*flat[end] - _LOOSE_END, *flat[end] + _LOOSE_END))
            near = near[(owner[near] != owner[end]) | (is_end[near] & (near != end) & (sizes[owner[end]] > 3))]
            if len(near) and end not in settled:
                other = near[np.argmin(np.hypot(*(flat[near] - flat[end]).T) - 2 * _LOOSE_END * is_end[near])]
                place[end] = place[other]
                settled.add(other)
        return np.split(np.where(np.isin(place, place[ends]), place, -1), np.cumsum(sizes)[:-1])

    def degrees(self, index: int, forwards: bool = True) -> np.ndarray:
        """Return the longitudes and latitudes of a link's points."""
        link = self.links[index]
        return self._lines[link.piece][link.rows][:: 1 if forwards else -1]

    def points(self, route: Route) -> np.ndarray:
        """Return a route's points. Each junction is there once, so that loose ends make no step back."""
        parts = [self.degrees(*step) for step in route.links.items()]
        return np.vstack([*(part[:-1] for part in parts), parts[0][:1] if route.closed else parts[-1][-1:]])

    def pieces_of(self, route: Route) -> list[int]:
        """Return the indices of the lines that a route follows."""
        return list(dict.fromkeys(self.links[index].piece for index in route.links))

    def forks(self, route: Route, part: set[int]) -> tuple[int, float]:
        """Return how often a route changes lines as it enters and leaves some of its links, and the angle turned."""
        steps = list(route.links.items())
        pairs = zip(steps, steps[1:] + steps[: route.closed], strict=False)
        forks = [(a, b) for a, b in pairs if (a[0] in part) != (b[0] in part)]
        changes = sum(self.links[a[0]].piece != self.links[b[0]].piece for a, b in forks)
        return changes, sum(self._turn(a, b) for a, b in forks)

    def routes(self) -> list[Route]:
        """Return every loop, and the open roads of components that are not mostly loops, the longest first."""
        self._steps = 0
        found: dict[frozenset[int], Route] = {}
        for part in self._components():
            core = self._without_spurs(part)
            routes = self._loops(core)
            # A roundabout does not make a loop of the long road through it.
            if sum(self.links[index].length * (1 if index in core else -1) for index in part) < 0 or not routes:
                routes += self._open_roads(part)
            if not routes:
                raise InputError("its lines cannot be driven as one road: check their oneway tags")
            found |= {frozenset(route.links): self._as_drawn(route) for route in routes}
        return sorted(found.values(), key=lambda route: -route.length)

    def _components(self) -> Iterator[set[int]]:
        reached: set[int] = set()
        for first in range(len(self.links)):
            part, waiting = set(), list(self.links[first].nodes)
            while waiting:
                if (node := waiting.pop()) not in reached:
                    reached.add(node)
                    part |= {index for index, _ in self._exits[node]}
                    waiting += [end for index, _ in self._exits[node] for end in self.links[index].nodes]
            if part:
                yield part

    def _without_spurs(self, part: set[int]) -> set[int]:
        core, counts = set(part), Counter(node for index in part for node in self.links[index].nodes)
        tips = [node for node, count in counts.items() if count == 1]
        while tips:
            for index, _ in self._exits[tips.pop()]:
                if index in core:
                    core.remove(index)
                    counts.subtract(self.links[index].nodes)
                    tips += [node for node in self.links[index].nodes if counts[node] == 1]
        return core

    def _loops(self, core: set[int]) -> list[Route]:
        loops: list[Route] = []
        while core:
            first = min(core)
            for forwards in (True, False)[: 1 if self._oneway[self.links[first].piece] else 2]:
                loops += self._walks((first, forwards), core, closed=True)
            if len(loops) > MAX_ROUTES:
                raise InputError(_TANGLED)
            self._steps += len(core)
            core = self._without_spurs(core - {first})
        return loops

    def _open_roads(self, part: set[int]) -> list[Route]:
        nodes = sorted({node for index in part for node in self.links[index].nodes})
        starts = [self._exits[node][0] for node in nodes if len(self._exits[node]) == 1]
        return [route for step in starts if self._allowed(step) for route in self._walks(step, part, closed=False)]

    def _allowed(self, step: tuple[int, bool]) -> bool:
        return step[1] or not self._oneway[self.links[step[0]].piece]

    def _turn(self, before: tuple[int, bool], after: tuple[int, bool]) -> float:
        arriving = self.links[before[0]].headings[before[1]] + np.pi
        return float(abs(wrap_angle(np.asarray(self.links[after[0]].headings[not after[1]] - arriving))))

    def _walks(self, first: tuple[int, bool], within: set[int], closed: bool) -> list[Route]:
        """Return every route from a first step: back to it, or else to a dead end. No link is used twice."""
        found: list[Route] = []
        path: dict[int, bool] = {}
        waiting = [(0, first)]
        while waiting:
            depth, step = waiting.pop()
            while len(path) > depth:
                path.popitem()
            path[step[0]] = step[1]
            exits = self._exits[self.links[step[0]].nodes[step[1]]]
            self._steps += len(exits)
            if self._steps > MAX_STEPS or len(found) > MAX_ROUTES:
                raise InputError(_TANGLED)
            onward = [way for way in exits if way[0] in within and self._allowed(way) and way != (step[0], not step[1])]
            if len(exits) > 2:
                # Where four ends meet in a crossing, the road goes straight on.
                turns = {way: self._turn(step, way) for way in onward}
                crossing = len(exits) == 4 and len(onward) > 1 and self._is_crossing(exits)
                onward = [way for way in onward if turns[way] < (_STRAIGHT_ON if crossing else _SHARPEST_FORK)]
            if first in onward if closed else len(exits) == 1:
                found.append(Route(dict(path), sum(self.links[index].length for index in path), closed))
            waiting += [(depth + 1, way) for way in onward if way[0] not in path]
        return found

    def _is_crossing(self, exits: list[tuple[int, bool]]) -> bool:
        return all(sum(self._turn((a[0], not a[1]), b) < _STRAIGHT_ON for b in exits) == 1 for a in exits)

    def _as_drawn(self, route: Route) -> Route:
        """Return a route in the direction in which it was mostly drawn. A loop starts at its first link in the file."""
        steps = list(route.links.items())
        backwards = sum(self.links[index].length for index, forwards in steps if not forwards)
        if backwards > route.length / 2 and not any(self._oneway[self.links[index].piece] for index, _ in steps):
            steps = [(index, not forwards) for index, forwards in reversed(steps)]
        first = steps.index(min(steps)) if route.closed else 0
        return route._replace(links=dict(steps[first:] + steps[:first]))
