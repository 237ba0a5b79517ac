"""Pairs the points that face each other across a road. Each pair is a *section*: two indices, one for each edge."""

from typing import TypeVar

import numpy as np
from scipy.spatial import Delaunay

Key = TypeVar("Key")
_COARSEST = 256  # points of an edge that are compared with all of the other's
_BAND = 12  # points on either side of a coarser pairing among which a finer one is sought
_LONGEST_SECTION = 1.5  # times the shortest from either of its ends; a longer one reaches into a bay


def corridors(points: np.ndarray, on_left: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    """Return every corridor between the points `on_left` and the others: its sections, and whether it is a loop.

    Sections have their left end first. They are sides of Delaunay triangles, so the points need no order.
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
        if first in following:
            way, is_loop = take_chain(following, first)
            found.append((np.array(way), is_loop))
    return found


def take_chain(following: dict[Key, Key], first: Key) -> tuple[list[Key], bool]:
    """Remove the chain from `first` on from a map of successors. Return its members, and whether it is a loop."""
    chain = [first]
    while chain[-1] in following:
        chain.append(following.pop(chain[-1]))
    is_loop = len(chain) > 1 and chain[-1] == first
    return chain[:-1] if is_loop else chain, is_loop


def sections_in_order(first: np.ndarray, second: np.ndarray, closed: bool) -> np.ndarray:
    """Return the sections between two evenly spaced edges. They follow the points' order, so crossings work."""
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
    sections = np.column_stack([path[:, 0], order[path[:, 1]]])
    lengths = np.abs(a[sections[:, 0]] - b[sections[:, 1]])
    kept = np.ones(len(sections), bool)
    for ends in sections.T:
        shortest = np.full(ends.max() + 1, np.inf)
        np.minimum.at(shortest, ends, lengths)
        kept &= lengths <= _LONGEST_SECTION * shortest[ends]
    return sections[kept]


def _aligned(a: np.ndarray, b: np.ndarray, closed: bool) -> np.ndarray:
    """Return the order of `b` that runs the same way as `a`, from about the same place."""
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
    """Return the pairs of indices that keep `a` and `b` closest from start to end, by dynamic time warping."""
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
