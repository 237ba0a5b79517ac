"""Simplifies a road's edge to few straight walls, since each wall makes every ray slower."""

import math

import numpy as np

from neurocar_base.simd.kernels import compiled
from neurocar_env.tracks.geometry import LONGEST_WALL


def simplified(ring: np.ndarray, tolerance: float) -> np.ndarray:
    """Return a closed ring with fewer corners, within about `tolerance` of the given one."""
    kept, bulges = _longest_chords(np.ascontiguousarray(ring), 2 * tolerance)
    corners = ring[kept] @ [1, 1j]
    if len(corners) < 4:
        return ring
    # A chord lies wholly inside its bend. Moving it out by half its bulge shares the error between both sides.
    shifts = 1j * np.sign(np.diff(corners)) * bulges / 2
    corners = corners[:-1] + (shifts + np.roll(shifts, 1)) / 2
    return np.column_stack([corners.real, corners.imag])[np.arange(len(corners) + 1) % len(corners)]


@compiled
def _longest_chords(ring: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Return greedily chosen corners, and how far the ring strays to the left of each chord between them."""
    kept, bulges = np.zeros(len(ring), np.int64), np.zeros(len(ring))
    count = start = 0
    while start < len(ring) - 1:
        for end in range(start + 1, len(ring)):
            dx, dy = ring[end, 0] - ring[start, 0], ring[end, 1] - ring[start, 1]
            length = math.sqrt(dx * dx + dy * dy) + 1e-12
            left = right = 0.0
            for between in range(start + 1, end):
                x, y = ring[between, 0] - ring[start, 0], ring[between, 1] - ring[start, 1]
                aside, along = (dx * y - dy * x) / length, (dx * x + dy * y) / length
                left, right = max(left, aside, along - length, -along), min(right, aside)
            if end > start + 1 and (max(left, -right) > tolerance or length > LONGEST_WALL):
                break
            kept[count + 1], bulges[count] = end, left + right
        count += 1
        start = kept[count]
    return kept[: count + 1], bulges[:count]
