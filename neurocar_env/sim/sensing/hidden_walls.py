"""Leaving out the walls that are hidden behind nearer ones, where very many are within a ray's range.

Each cell has a horizon: for each of 64 slices of the compass, a distance within which every ray from anywhere in the
cell has met a wall from the front. A wall beyond the horizon in all of its slices is never the first that a ray meets.
"""

import math

import numpy as np

from neurocar_base.simd.kernels import compiled, inlined
from neurocar_env.sim.sensing.sectors import SECTORS, View, sectors_with

_SLICES = 64
_SLICE = 2 * math.pi / _SLICES  # rad
_EDGES = np.column_stack([np.cos(np.arange(_SLICES + 1) * _SLICE), np.sin(np.arange(_SLICES + 1) * _SLICE)])
_BEARING_ERROR = 0.005 / _SLICE  # slices
_LONGEST_CHAIN = 64  # walls to either side that may join to block a slice
_MARGIN = 0.05  # m; far above the error of a single-precision ray


@inlined
def _bearing(x: float, y: float) -> float:
    """The direction of (x, y) in slices, to 0.004 rad, at a fraction of the price of `atan2`."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y))
    angle = ratio * (math.pi / 4 + 0.273 * (1 - ratio))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y) / _SLICE


@inlined
def _chain_end(
    corners: np.ndarray, links: np.ndarray, corner: int, side: int, x: float, y: float, piece: int, radius: float
) -> float:
    """Follow the walls from a corner until they are to the right (side 0) or left (1) of all of a slice's rays.

    Returns the farthest that they get from (x, y), or infinity if they do not stay ahead of the rays' starts.
    """
    farthest = 0.0
    for _ in range(_LONGEST_CHAIN):
        dx, dy = corners[corner, 0] - x, corners[corner, 1] - y
        for edge in range(piece, piece + 2):
            if dx * _EDGES[edge, 0] + dy * _EDGES[edge, 1] <= radius:
                return math.inf
        farthest = max(farthest, dx * dx + dy * dy)
        if (2 * side - 1) * (dy * _EDGES[piece + side, 0] - dx * _EDGES[piece + side, 1]) >= radius:
            return math.sqrt(farthest)
        corner = links[corner, side]
    return math.inf


@inlined
def _shows(horizon: np.ndarray, distance: float, low: int, high: int) -> bool:
    """Whether something at this distance is within the horizon in any slice from `low` to `high`."""
    while low <= high and distance > horizon[low & (_SLICES - 1)]:
        low += 1
    return low <= high


@compiled
def unhidden(
    centres: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    candidates: np.ndarray,
    corners: np.ndarray,
    links: np.ndarray,
    cell_radius: float,
    touch: float,
    sight: float,
    final: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the walls that each cell may see or touch, as `cell * len(corners) + wall`, and the settled cells.

    A cell's candidates are `candidates[first[cell]:last[cell]]`: all walls within `sight`, best with the nearest first.
    `links` has each corner's neighbours, before and after. Walls within `touch` are always kept.
    Unless this is the `final` try, a cell that sees as far as `sight` is not settled, and gets no walls.
    """
    found, total = np.empty(len(corners), np.int64), 0
    settled = np.zeros(len(centres), np.bool_)
    horizon = np.empty(_SLICES)
    distances, notes = np.empty(len(corners)), np.empty((len(corners), 3), np.int64)  # wall, first and last slice
    for cell in range(len(centres)):
        if total + len(corners) > len(found):
            found = np.concatenate((found, found))
        x, y, count = centres[cell, 0], centres[cell, 1], 0
        horizon[:] = math.inf
        farthest = math.inf
        for index in range(first[cell], last[cell]):
            wall = candidates[index]
            ax, ay = corners[wall, 0] - x, corners[wall, 1] - y
            ex, ey = corners[wall + 1, 0] - corners[wall, 0], corners[wall + 1, 1] - corners[wall, 1]
            along = min(max(-(ax * ex + ay * ey) / (ex * ex + ey * ey + 1e-30), 0.0), 1.0)
            distance = math.sqrt((ax + along * ex) ** 2 + (ay + along * ey) ** 2)
            moment = ax * ey - ay * ex
            if distance <= touch:
                distances[count], notes[count, 0], notes[count, 1], notes[count, 2] = 0.0, wall, 0, 0
                count += 1
                continue
            if distance > min(sight, farthest) or moment < -cell_radius * math.sqrt(ex * ex + ey * ey):
                continue
            start = _bearing(ax, ay) + 2 * _SLICES
            span = (_bearing(ax + ex, ay + ey) - start) / _SLICES
            span = (span - np.rint(span)) * _SLICES
            # The tangent is more than the angle by which the bearing differs across the cell.
            spread = min(cell_radius / math.sqrt(distance**2 - cell_radius**2) / _SLICE, _SLICES / 4) + _BEARING_ERROR
            low, high = int(start + min(span, 0.0) - spread), int(start + max(span, 0.0) + spread)
            if not _shows(horizon, distance, low, high):
                continue
            distances[count], notes[count, 0], notes[count, 1], notes[count, 2] = distance, wall, low, high
            count += 1
            if moment <= 0:
                continue
            for turn in range(int(start), int(start + span) + 1):
                piece = turn & (_SLICES - 1)
                if distance < horizon[piece]:
                    right = _chain_end(corners, links, wall, 0, x, y, piece, cell_radius + _MARGIN)
                    left = _chain_end(corners, links, links[wall, 1], 1, x, y, piece, cell_radius + _MARGIN)
                    horizon[piece] = min(horizon[piece], max(right, left) + _MARGIN)
            if count % 16 == 0:
                farthest = horizon.max()
        settled[cell] = final or horizon.max() <= sight
        # The horizon has come nearer since the first walls were noted.
        for index in range(count if settled[cell] else 0):
            if _shows(horizon, distances[index], notes[index, 1], notes[index, 2]):
                found[total] = cell * len(corners) + notes[index, 0]
                total += 1
    return found[:total], settled


@compiled
def with_lead_ins(
    centres: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    walls: np.ndarray,
    corners: np.ndarray,
    links: np.ndarray,
    view: View,
    run: int,
) -> np.ndarray:
    """Return each cell's walls with the hidden ones that decide where their runs begin, keyed as by `unhidden`.

    A ray's last bit depends on its wall's place in a run, so that place must be the same as with no wall left out.
    """
    base = len(corners)
    found, total = np.empty(base, np.int64), 0
    owner = np.empty(base, np.int64)  # the cell for which a wall's `sectors` and `needed` hold
    owner[:] = -1
    sectors, needed = np.empty(base, np.int64), np.empty(base, np.int64)
    stack = np.empty(SECTORS * base, np.int64)
    for cell in range(len(centres)):
        if total + base > len(found):
            found = np.concatenate((found, found))
        x, y, waiting = centres[cell, 0], centres[cell, 1], 0
        for index in range(first[cell], last[cell]):
            wall = walls[index]
            owner[wall] = cell
            sectors[wall] = needed[wall] = sectors_with(corners, wall, x, y, view)
            if needed[wall]:
                found[total], stack[waiting] = cell * base + wall, wall
                total, waiting = total + 1, waiting + 1
        while waiting:
            waiting -= 1
            wall = stack[waiting]
            wanted = needed[wall]
            for _ in range(run - 1):
                wall = links[wall, 0]
                if owner[wall] != cell:
                    owner[wall], sectors[wall], needed[wall] = cell, sectors_with(corners, wall, x, y, view), 0
                if wanted & sectors[wall] & ~needed[wall]:
                    if not needed[wall]:
                        found[total] = cell * base + wall
                        total += 1
                    needed[wall] |= wanted & sectors[wall]
                    stack[waiting] = wall
                    waiting += 1
    return found[:total]
