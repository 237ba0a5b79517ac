"""Finds the corridor between cones of two colours. A *diagonal* is the usual step to the other row's next cone."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from neurocar_base.errors import InputError
from neurocar_env.tracks.geometry import is_new
from neurocar_env.tracks.importing.edges.pairing import corridors, take_chain

ADVICE = "give the cones of one road, or its centre line"
_NO_ROWS = f"its blue and yellow cones do not stand in two rows; {ADVICE}"
_MAX_PIECES = 1000  # between which gaps are bridged
_LONGEST_SECTION = 2.0  # diagonals
_LONGEST_GAP = 3.0  # diagonals without any cone
_LONGEST_BRIDGE = 8.0  # diagonals with cones on one side only


@dataclass(frozen=True)
class Corridor:
    """A road's sections in driving order, each from a left cone to a right one, as (n, 2, 2) points."""

    sections: np.ndarray
    closed: bool

    def row(self, side: int) -> np.ndarray:
        """Return the cones on the left (0) or the right (1), in order."""
        cones = self.sections[:, side]
        return cones[is_new(cones)]

    def outline(self, side: int) -> np.ndarray:
        """Return one row of cones, back to its first cone if the corridor is a loop."""
        row = self.row(side)
        return np.vstack([row, row[:1]]) if self.closed else row


def corridor_between(left: np.ndarray, right: np.ndarray, diagonal: float) -> Corridor:
    """Return the longest corridor that has the `left` cones on its left and the `right` ones on its right."""
    if min(len(left), len(right)) < 2:
        raise InputError(_NO_ROWS)
    cones = np.vstack([left, right])
    roads, pieces = [], []
    for indices, is_loop in corridors(cones, np.arange(len(cones)) < len(left)):
        sections = cones[indices]
        lengths = _lengths(sections)
        cuts = np.flatnonzero(lengths > _LONGEST_SECTION * diagonal)
        if is_loop and not len(cuts):
            roads.append(Corridor(sections, closed=True))
            continue
        if is_loop:
            sections, cuts = np.roll(sections, -cuts[0], axis=0), cuts - cuts[0]
        for begin, end in zip([-1, *cuts], [*cuts, len(sections)], strict=True):
            if len(piece := _squared_off(sections[begin + 1 : end])) >= 3:
                pieces.append(piece)
    if len(pieces) <= _MAX_PIECES:
        roads += _joined(pieces, KDTree(cones), diagonal)
    roads = [road for road in roads if min(len(road.row(0)), len(road.row(1))) >= 2]
    if not roads:
        raise InputError(_NO_ROWS)
    return max(roads, key=lambda road: len(road.sections))


def _lengths(sections: np.ndarray) -> np.ndarray:
    return np.hypot(*(sections[:, 0] - sections[:, 1]).T)


def _squared_off(sections: np.ndarray) -> np.ndarray:
    """Drop the sections that fan out from the last cone of a row to cones that stand elsewhere."""
    for _ in range(2):
        sections = sections[::-1]
        if len(sections) >= 3:
            fan = max(int(np.cumprod((sections[:, side] == sections[0, side]).all(axis=1)).sum()) for side in (0, 1))
            sections = sections[_lengths(sections[:fan]).argmin() :]
    return sections


def travel_direction(sections: np.ndarray) -> complex:
    """Return the direction of travel through a few sections, as a unit complex number."""
    return complex(np.exp(1j * np.angle((sections[-1] - sections[0]).sum(axis=0) @ [1, 1j])))


def _joined(pieces: list[np.ndarray], cones: KDTree, diagonal: float) -> list[Corridor]:
    """Return the corridors that pieces make where one leads on to another, or to itself, over a short gap."""
    if not pieces:
        return []
    starts, ends = (np.array([piece[end].mean(axis=0) for piece in pieces]) @ [1, 1j] for end in (0, -1))
    entering, leaving = (
        np.array([travel_direction(piece[part]) for piece in pieces]) for part in (np.s_[:3], np.s_[-3:])
    )
    gaps = starts - ends[:, None]
    onward = ((gaps / entering).real >= 0) & ((gaps / leaving[:, None]).real >= 0)
    sideways = np.abs((gaps * np.exp(-1j * np.angle(entering + leaving[:, None]))).imag)
    onward &= sideways < np.maximum(diagonal, np.abs(gaps) / 2)
    links = np.argwhere(onward & (np.abs(gaps) < _LONGEST_BRIDGE * diagonal))
    # Where only one row has a gap, the other shows that the road goes on.
    bridges = np.linspace(ends[links[:, 0]], starts[links[:, 1]], 21)
    to_cones = cones.query(np.stack([bridges.real, bridges.imag], axis=-1))[0]
    links = links[to_cones.max(axis=0) < _LONGEST_GAP * diagonal / 2]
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
        way, closed = take_chain(following, first)
        roads.append(Corridor(np.vstack([pieces[index] for index in way]), closed))
    return roads
