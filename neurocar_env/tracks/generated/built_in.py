"""The four built-in tracks with fixed layouts."""

import numpy as np

from neurocar_env.tracks.fitting import DEFAULT_WIDTH
from neurocar_env.tracks.geometry import resample, turns
from neurocar_env.tracks.track import Track

_POINT_GAP = 2.0  # m


def figure8() -> Track:
    """Return the figure-eight: two loops with an open crossing."""
    # The start lies on the straight after the crossing, with a car's length to spare.
    t = np.linspace(0, 2 * np.pi, 720, endpoint=False) + 0.2
    points = np.column_stack([90 * np.sin(t), 42 * np.sin(2 * t)])
    return Track(points, DEFAULT_WIDTH, scale=1.0, adapt=False, name="figure8")


def oval() -> Track:
    """Return the oval: two straights and two wide bends."""
    corners = np.array([(90, -40, 40), (90, 40, 40), (-90, 40, 40), (-90, -40, 40)], dtype=float)
    return Track(rounded(corners[:, :2], corners[:, 2]), 14.0, scale=1.0, adapt=False, name="oval")


def circuit() -> Track:
    """Return the circuit: a long straight, a hairpin and a chicane."""
    corners = np.array(
        [  # x, y, radius
            (150, -70, 32),  # the end of the long straight
            (150, 75, 13),  # hairpin
            (122, 75, 13),
            (112, -12, 24),
            (35, -5, 30),
            (5, 70, 28),
            (-52, 70, 16),  # chicane
            (-66, 52, 14),
            (-92, 52, 14),
            (-106, 70, 16),
            (-165, 60, 26),
            (-135, -5, 45),
            (-170, -70, 22),
        ],
        dtype=float,
    )
    return Track(rounded(corners[:, :2], corners[:, 2]), 11.0, scale=1.0, adapt=False, name="circuit")


def highway() -> Track:
    """Return the highway: a straight kilometre with three traffic lanes."""
    lanes = (-1 / 3, 0.0, 1 / 3)
    return Track([(0, 0), (1000, 0)], DEFAULT_WIDTH, closed=False, scale=1.0, adapt=False, name="highway", lanes=lanes)


def rounded(corners: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return a polygon's outline with arcs for corners. It starts halfway along the side before the first corner."""
    arriving = corners - np.roll(corners, 1, axis=0)
    heading = np.arctan2(arriving[:, 1], arriving[:, 0])
    angles = turns(corners, closed=True)[0]
    entries = corners @ [1, 1j] - radii * np.tan(np.abs(angles) / 2) * np.exp(1j * heading)
    to_centres = 1j * np.sign(angles) * radii * np.exp(1j * heading)
    swept = np.exp(1j * angles[:, None] * np.linspace(0, 1, 64))
    line = (entries[:, None] + to_centres[:, None] * (1 - swept)).ravel()
    line = np.concatenate([[(line[-1] + line[0]) / 2], line])
    return resample(np.column_stack([line.real, line.imag]), closed=True, spacing=_POINT_GAP)
