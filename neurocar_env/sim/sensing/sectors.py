"""The eight directions of a fan of rays, and the ones in which a wall matters to a cell of the road."""

import math

import numpy as np

from neurocar_base.simd.kernels import called, inlined
from neurocar_base.simd.lanes import Lanes, where

SECTORS = 8
SWEPT = 1  # a sweep needs no directions: this sector lists its walls all round, and the others only those within reach


@inlined
def sector_of(cos: Lanes, sin: Lanes) -> Lanes:
    """Return which eighth of the compass each direction lies in."""
    return where(sin < 0, np.int32(4), 0) + where(cos < 0, np.int32(2), 0) + where(abs(cos) < abs(sin), np.int32(1), 0)


# The middle of the directions that `sector_of` gives each number.
_HEADINGS = np.radians([22.5, 67.5, 157.5, 112.5, -22.5, -67.5, -157.5, -112.5])

# Half a fan's angle with its sector's, a cell's radius, the car's radius, and the farthest that a wall matters.
View = tuple[float, float, float, float]


@called
def sectors_with(corners: np.ndarray, wall: int, x: float, y: float, view: View) -> int:
    """Return a bit for each sector in which a car in the cell about (x, y) might see or touch this wall."""
    fan_half, cell_radius, car_radius, sight = view
    ax, ay = corners[wall, 0] - x, corners[wall, 1] - y
    ex, ey = corners[wall + 1, 0] - corners[wall, 0], corners[wall + 1, 1] - corners[wall, 1]
    along = min(max(-(ax * ex + ay * ey) / (ex * ex + ey * ey + 1e-30), 0.0), 1.0)
    distance = math.sqrt((ax + along * ex) ** 2 + (ay + along * ey) ** 2)
    if distance > sight:
        return 0
    if distance <= cell_radius + car_radius:
        return (1 << SECTORS) - 1
    if ax * ey - ay * ex < -cell_radius * math.sqrt(ex * ex + ey * ey):  # it faces away: the road is on its left
        return 0
    if fan_half >= math.pi:
        return 1 << SWEPT
    # The bearings of the wall from anywhere in the cell, against each sector's fan of rays.
    half_span = math.atan2(ax * ey - ay * ex, ax * (ax + ex) + ay * (ay + ey)) / 2
    bearing = math.atan2(ay, ax) + half_span
    slack = fan_half + abs(half_span) + math.asin(cell_radius / distance)
    sectors = 0
    for sector in range(SECTORS):
        apart = (bearing - _HEADINGS[sector]) / (2 * math.pi)
        sectors |= (abs(apart - np.rint(apart)) * 2 * math.pi <= slack) << sector
    return sectors
