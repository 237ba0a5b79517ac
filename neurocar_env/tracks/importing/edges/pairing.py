"""Rungs: pairs of points that face each other across a road, as (n, 2) indices in order along it."""

import numpy as np
from scipy.spatial import Delaunay

_COARSEST = 256  # points of an edge that are compared with all of the other's
_BAND = 12  # points on either side of a coarser pairing among which a finer one is sought
_LONGEST_RUNG = 1.5  # times the shortest from either of its ends; a longer one reaches into a bay


def ladders(points: np.ndarray, on_left: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    """Every way between the points `on_left` and the others: its rungs, left end first, and whether it is a loop.

    The rungs are sides of Delaunay triangles, so the points need no order and no rung reaches into a bay.
    """
    # Points exactly in line or on one circle make the triangulation slow, or impossible.
    jitter = np.random.default_rng(0).normal(0, 1e-7 * np.ptp(points, axis=0).max(), points.shape)
    corners = Delaunay(points - points.mean(axis=0) + jitter).simplices
    corners = corners[on_left[corners].any(axis=1) & ~on_left[corners].all(axis=1)]
    sides = np.stack([corners, np.roll(corners, -1, axis=1)], axis=-1).reshape(-1, 2)
    # Corners run counter-clockwise, so the way enters a triangle by its side from left to right.
    entries = sides[on_left[sides[:, 0]] & ~on_left[sides[:, 1]]]
    exits = sides[~on_left[sides[:, 0]] & on_left[sides[:, 1]], ::-1]
    following = dict(zip(map(tuple, entries.tolist()), map(tuple, exits.tolist()), strict=True))
    found = []
    for first in [*sorted(following.keys() - following.values()), *following]:
        way = [first]
        while way[-1] in following:
            way.append(following.pop(way[-1]))
        if len(way) > 1:
            is_loop = way[-1] == first
            found.append((np.array(way[:-1] if is_loop else way), is_loop))
    return found


def rungs_in_order(first: np.ndarray, second: np.ndarray, closed: bool) -> np.ndarray:
    """The rungs between two evenly spaced edges, found from their order, so they may cross each other."""
    a, b = first @ [1, 1j], second @ [1, 1j]
    order = _aligned(a, b, closed)
    path = _warping(a, b[order])
    if closed:
        # The starts were matched roughly. Half a lap on, that error has died out.
        shift_a, shift_b = path[len(path) // 2]
        order = np.roll(order, -shift_b)
        path = (_warping(np.roll(a, -shift_a), b[order]) + np.array([shift_a, 0])) % [len(a), len(b)]
    else:
        # One edge may go on beyond the end of the other.
        begin = np.flatnonzero((path == path[0]).any(axis=1))
        end = np.flatnonzero((path == path[-1]).any(axis=1))
        spans = np.abs(a[path[:, 0]] - b[order[path[:, 1]]])
        head, tail = sorted((begin[spans[begin].argmin()], end[spans[end].argmin()]))
        path = path[head : tail + 1]
    rungs = np.column_stack([path[:, 0], order[path[:, 1]]])
    lengths = np.abs(a[rungs[:, 0]] - b[rungs[:, 1]])
    kept = np.ones(len(rungs), bool)
    for ends in rungs.T:
        shortest = np.full(ends.max() + 1, np.inf)
        np.minimum.at(shortest, ends, lengths)
        kept &= lengths <= _LONGEST_RUNG * shortest[ends]
    return rungs[kept]


def _aligned(a: np.ndarray, b: np.ndarray, closed: bool) -> np.ndarray:
    """The order of `b` that runs the way of `a`, from about the same place."""
    coarse_a = _thinned(a)
    best = []
    for order in (np.arange(len(b)), np.arange(len(b))[::-1]):
        shift = 0
        if closed:
            fit = np.fft.ifft(np.fft.fft(_thinned(b[order]) - b.mean()) * np.fft.fft(coarse_a - a.mean()).conj())
            shift = int(fit.real.argmax()) * len(b) // _COARSEST
        shifted = np.roll(order, -shift)
        coarse_b = _thinned(b[shifted])
        path = _warping(coarse_a, coarse_b)
        best.append((np.abs(coarse_a[path[:, 0]] - coarse_b[path[:, 1]]).sum(), shifted))
    return min(best, key=lambda choice: choice[0])[1]


def _thinned(edge: np.ndarray) -> np.ndarray:
    return edge[np.arange(_COARSEST) * len(edge) // _COARSEST]


def _warping(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Dynamic time warping: the steps along `a` or `b`, from their starts to their ends, that keep them closest."""
    low, high = np.zeros(len(a), int), np.full(len(a), len(b))
    if min(len(a), len(b)) > _COARSEST:
        rough = 2 * _warping(a[::2], b[::2])
        rows = np.arange(len(a))
        low = (rough[np.searchsorted(rough[:, 0], rows - _BAND), 1] - _BAND).clip(min=0)
        high = (rough[np.searchsorted(rough[:, 0], rows + _BAND, "right") - 1, 1] + _BAND).clip(max=len(b))
    totals = np.full(len(b), np.inf)
    totals[0] = 0
    entered = []  # for each point of `a`, where the best path may step to it from the one before
    for point, begin, end in zip(a, low.tolist(), high.tolist(), strict=True):
        costs = np.abs(b[begin:end] - point)
        running = costs.cumsum()
        entering = totals[begin:end] + costs - running
        cheapest = np.minimum.accumulate(entering)
        totals[begin:end] = cheapest + running
        entered.append(entering == cheapest)
    row, column = len(a) - 1, len(b) - 1
    path = []
    while row >= 0:
        path.append((row, column))
        if entered[row][column - low[row]]:
            row -= 1
        else:
            column -= 1
    return np.array(path[::-1])
