"""The way between cones of two colours. A `cell` is the usual diagonal from a cone to the next of the other row."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.edges.pairing import ladders

ADVICE = "give the cones of one road, or its centre line"
_NO_ROWS = f"its blue and yellow cones do not stand in two rows; {ADVICE}"
_MAX_PIECES = 1000  # between which gaps are bridged
_LONGEST_RUNG = 2.0  # cells
_LONGEST_GAP = 3.0  # cells without any cone
_LONGEST_BRIDGE = 8.0  # cells with cones on one side only


@dataclass(frozen=True)
class Road:
    """Rungs from a left cone to a right one, as (n, 2, 2) points in driving order."""

    rungs: np.ndarray
    closed: bool

    def row(self, side: int) -> np.ndarray:
        """The cones on the left (0) or right (1)."""
        cones = self.rungs[:, side]
        return cones[np.diff(cones, axis=0, prepend=np.full((1, 2), np.inf)).any(axis=1)]

    def outline(self, side: int) -> np.ndarray:
        """The row, back to its first cone if the road is a loop."""
        row = self.row(side)
        return np.vstack([row, row[:1]]) if self.closed else row


def road_between(left: np.ndarray, right: np.ndarray, cell: float) -> Road:
    """The longest way with the one colour on its left and the other on its right."""
    if min(len(left), len(right)) < 2:
        raise InputError(_NO_ROWS)
    cones = np.vstack([left, right])
    roads, pieces = [], []
    for indices, is_loop in ladders(cones, np.arange(len(cones)) < len(left)):
        rungs = cones[indices]
        lengths = _lengths(rungs)
        cuts = np.flatnonzero(lengths > _LONGEST_RUNG * cell)
        if is_loop and not len(cuts):
            roads.append(Road(rungs, closed=True))
            continue
        if is_loop:
            rungs, cuts = np.roll(rungs, -cuts[0], axis=0), cuts - cuts[0]
        for begin, end in zip([-1, *cuts], [*cuts, len(rungs)], strict=True):
            if len(piece := _squared_off(rungs[begin + 1 : end])) >= 3:
                pieces.append(piece)
    if len(pieces) <= _MAX_PIECES:
        roads += _joined(pieces, KDTree(cones), cell)
    roads = [road for road in roads if min(len(road.row(0)), len(road.row(1))) >= 2]
    if not roads:
        raise InputError(_NO_ROWS)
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


def ahead(rungs: np.ndarray) -> complex:
    """The direction of travel through a few rungs, as a unit complex number."""
    return complex(np.exp(1j * np.angle((rungs[-1] - rungs[0]).sum(axis=0) @ [1, 1j])))


def _joined(pieces: list[np.ndarray], cones: KDTree, cell: float) -> list[Road]:
    """The roads that the pieces make where one leads on to another, or to itself, over a short gap."""
    if not pieces:
        return []
    starts, ends = (np.array([piece[end].mean(axis=0) for piece in pieces]) @ [1, 1j] for end in (0, -1))
    entering, leaving = (np.array([ahead(piece[part]) for piece in pieces]) for part in (np.s_[:3], np.s_[-3:]))
    gaps = starts - ends[:, None]
    onward = ((gaps / entering).real >= 0) & ((gaps / leaving[:, None]).real >= 0)
    onward &= np.abs((gaps * np.exp(-1j * np.angle(entering + leaving[:, None]))).imag) < np.maximum(
        cell, np.abs(gaps) / 2
    )
    links = np.argwhere(onward & (np.abs(gaps) < _LONGEST_BRIDGE * cell))
    # Where only one row has a gap, the other shows that the road goes on.
    bridges = np.linspace(ends[links[:, 0]], starts[links[:, 1]], 21)
    to_cones = cones.query(np.stack([bridges.real, bridges.imag], axis=-1))[0]
    links = links[to_cones.max(axis=0) < _LONGEST_GAP * cell / 2]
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
        roads.append(Road(np.vstack([pieces[index] for index in (way[:-1] if closed else way)]), closed))
    return roads
