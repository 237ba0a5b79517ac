"""Turns a road's cross-sections, each from its left edge to its right, into a smooth centre line with widths."""

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree

from neurocar_env.tracks.geometry import arc_lengths, blur, blur_keeping_bends, headings, interpolate, left_normals

NODES_PER_WIDTH = 10
_BLUR = 0.3 * NODES_PER_WIDTH
_REACH = NODES_PER_WIDTH  # nodes before and after, whose sections end on the nearest part of an edge
_LEAST_SIDE = 0.1  # of the width, between the line and either edge
_LEAST_GAP = 0.08  # of the width, between two stretches
_JOINED = 0.25  # of the width: stretches that overlap by more are meant to
_FACING = 0.95  # the least cosine between two walls that face each other


def evenly_spaced(left: np.ndarray, right: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of new sections, a fixed share of the width apart: narrow parts have finer bends."""
    rows = np.hstack([left, right])
    rows = np.vstack([rows, rows[:1]]) if closed else rows
    widths = np.hypot(*(rows[:, :2] - rows[:, 2:]).T)
    widths = widths.clip(min=np.median(widths) / 5)
    steps = np.diff(arc_lengths((left + right) / 2, closed))
    progress = np.append(0, np.cumsum(2 * steps / (widths[1:] + widths[:-1])))
    count = max(round(progress[-1] * NODES_PER_WIDTH), 8)
    wanted = np.linspace(0, progress[-1], count + 1)[: count if closed else None]
    rows = interpolate(rows, progress, wanted)
    return rows[:, :2], rows[:, 2:]


def through(left: np.ndarray, right: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre line through evenly spaced sections, and its (n, 2) widths to the right and left."""
    line = blur_keeping_bends((left + right) / 2, closed, _BLUR)
    sides = np.column_stack([_distances(line, right, closed), _distances(line, left, closed)])
    sides = _eased(np.maximum(sides, _LEAST_SIDE * sides.sum(axis=1, keepdims=True)), closed)
    return line, sides - _crowding(line, sides, closed)


def _distances(line: np.ndarray, edge: np.ndarray, closed: bool) -> np.ndarray:
    """Return the distance from each point of the line to its own stretch of an edge, whatever else passes by."""
    nodes = line @ [1, 1j]
    corners = np.pad(edge @ [1, 1j], _REACH, "wrap" if closed else "edge")
    nearest = np.full(len(line), np.inf)
    for shift in range(2 * _REACH):
        begin, end = corners[shift:][: len(line)], corners[shift + 1 :][: len(line)]
        step = end - begin
        share = ((nodes - begin) * step.conj()).real / np.maximum(np.abs(step) ** 2, 1e-300)
        nearest = np.minimum(nearest, np.abs(begin + share.clip(0, 1) * step - nodes))
    return nearest


def _eased(values: np.ndarray, closed: bool) -> np.ndarray:
    """Return the values smoothed in such a way that they hardly grow anywhere."""
    return blur(minimum_filter1d(values, 3, axis=0, mode="wrap" if closed else "nearest"), closed, 1.0)


def _crowding(line: np.ndarray, sides: np.ndarray, closed: bool) -> np.ndarray:
    """Return how much each side must give up for a wall to stay between it and a stretch that it faces."""
    widths = sides.sum(axis=1)
    outwards = (left_normals(headings(line, closed))[:, None] * np.array([[-1], [1]])).reshape(-1, 2)
    walls = np.repeat(line, 2, axis=0) + sides.reshape(-1, 1) * outwards
    widths = np.repeat(widths, 2)
    _, near = KDTree(walls).query(walls, k=min(12, len(walls)))
    offsets = walls[near] - walls[:, None]
    gaps = np.einsum("nkd,nd->nk", offsets, outwards)
    wanted = _LEAST_GAP * np.maximum(widths[near], widths[:, None])
    facing = np.einsum("nkd,nd->nk", outwards[near], outwards) < -_FACING
    facing &= np.linalg.norm(offsets, axis=2) < _JOINED * widths[:, None]
    lacking = np.where(facing, wanted - gaps, 0).max(axis=1).clip(min=0).reshape(-1, 2)
    return np.minimum(-_eased(-lacking / 2, closed), sides / 2)
