"""The built-in tracks, and the generator of random circuits."""

import numpy as np
import shapely

from neurocar_env.tracks.fitting import DEFAULT_WIDTH
from neurocar_env.tracks.geometry import arc_lengths, resample, turns
from neurocar_env.tracks.track import Track

_POINT_GAP = 2.0  # m
_TIGHTEST_RADIUS = 6.0  # m; the slowest corners of real circuits


def figure8() -> Track:
    """Two loops with an open crossing."""
    # The start lies on the straight after the crossing, with a car's length to spare.
    t = np.linspace(0, 2 * np.pi, 720, endpoint=False) + 0.2
    return Track(
        np.column_stack([90 * np.sin(t), 42 * np.sin(2 * t)]), DEFAULT_WIDTH, scale=1.0, adapt=False, name="figure8"
    )


def oval() -> Track:
    """Two straights and two wide bends."""
    corners = np.array([(90, -40, 40), (90, 40, 40), (-90, 40, 40), (-90, -40, 40)], dtype=float)
    return Track(_rounded(corners[:, :2], corners[:, 2]), 14.0, scale=1.0, adapt=False, name="oval")


def circuit() -> Track:
    """A long straight, a hairpin and a chicane."""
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
    return Track(_rounded(corners[:, :2], corners[:, 2]), 11.0, scale=1.0, adapt=False, name="circuit")


def highway() -> Track:
    """A straight kilometre with three traffic lanes."""
    return Track(
        [(0, 0), (1000, 0)],
        DEFAULT_WIDTH,
        closed=False,
        scale=1.0,
        adapt=False,
        name="highway",
        lanes=(-1 / 3, 0.0, 1 / 3),
    )


def generated(number: int) -> Track:
    """Circuit `number` of an endless, fixed series: straights joined by arcs, with hairpins and chicanes."""
    rng = np.random.default_rng([number, 0x7AC4])
    width = rng.uniform(8.0, 15.0)
    while not _is_drivable(corners := _random_polygon(rng), width):
        pass
    for feature in rng.choice(np.array([_hairpin, _chicane]), rng.integers(4, 11)):
        side = rng.integers(1, len(corners))  # never the straight that holds the start
        start, end = corners[side - 1 : side + 1] @ [1, 1j]
        added = start + (end - start) * rng.uniform(0.3, 0.7) + np.sign(end - start) * feature(rng, width)
        candidate = np.insert(corners, side, np.column_stack([added.real, added.imag]), axis=0)
        if _is_drivable(candidate, width):
            corners = candidate
    roomiest = _roomiest_radii(corners)
    wanted = np.exp(rng.uniform(np.log(_TIGHTEST_RADIUS), np.log(220), len(corners)))
    points = _rounded(corners, np.minimum(wanted, roomiest))
    lap = np.linspace(0, 2 * np.pi, len(points), endpoint=False)[:, None]
    swell = np.sin(lap * rng.integers(1, 9, 3) + rng.uniform(0, 2 * np.pi, 3)).mean(axis=1)
    points = points * [1, rng.choice([-1, 1])]
    return Track(points, width * (1 + 0.2 * swell), closed=True, scale=1.0, adapt=False, name=f"random:{number}")


def _random_polygon(rng: np.random.Generator) -> np.ndarray:
    count = rng.integers(6, 12)
    bearings = (np.arange(count) + rng.uniform(-0.4, 0.4, count)) * 2 * np.pi / count
    reach = rng.uniform(200, 360) * rng.uniform(0.3, 1, count)
    stretch = rng.uniform(1, 1.6)
    corners = np.column_stack([reach * np.cos(bearings) * stretch, reach * np.sin(bearings) / stretch])
    longest = np.argmax(np.diff(arc_lengths(corners, closed=True)))
    return np.roll(corners, -longest - 1, axis=0)  # so that the start lies on the longest straight


def _hairpin(rng: np.random.Generator, width: float) -> np.ndarray:
    """Corners, as complex numbers about a straight along the real axis: out to one side, round, and back."""
    tip, base = 0.7 * width + rng.uniform(2, 14), rng.uniform(14, 45)
    out = rng.uniform(-40, 40) + 1j * rng.choice([-1, 1]) * rng.uniform(60, 260)
    return np.array([-base, out - tip, out + tip, base])


def _chicane(rng: np.random.Generator, width: float) -> np.ndarray:
    half = rng.uniform(0, 16) + 1j * rng.choice([-1, 1]) * (0.65 * width + rng.uniform(2, 14))
    return np.array([-half, half])


def _is_drivable(corners: np.ndarray, width: float) -> bool:
    """No two stretches of road meet, and every corner has room for its arc."""
    ring = shapely.LinearRing(corners)
    apart = ring.is_simple and shapely.minimum_clearance(ring) > 1.25 * width + 3
    return bool(apart and _roomiest_radii(corners).min() >= _TIGHTEST_RADIUS)


def _roomiest_radii(corners: np.ndarray) -> np.ndarray:
    """The largest radius at each corner that leaves its neighbours their share of the sides between."""
    cut = np.tan(np.abs(turns(corners, closed=True)[0]) / 2) + 1e-9
    onward = np.diff(arc_lengths(corners, closed=True)) / (cut + np.roll(cut, -1))
    return np.minimum(onward, np.roll(onward, 1))


def _rounded(corners: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """A polygon with arcs for corners, starting in the middle of the straight that leads to the first."""
    arriving = corners - np.roll(corners, 1, axis=0)
    heading = np.arctan2(arriving[:, 1], arriving[:, 0])
    angles = turns(corners, closed=True)[0]
    entries = corners @ [1, 1j] - radii * np.tan(np.abs(angles) / 2) * np.exp(1j * heading)
    to_centres = 1j * np.sign(angles) * radii * np.exp(1j * heading)
    swept = np.exp(1j * angles[:, None] * np.linspace(0, 1, 64))
    line = (entries[:, None] + to_centres[:, None] * (1 - swept)).ravel()
    line = np.concatenate([[(line[-1] + line[0]) / 2], line])
    return resample(np.column_stack([line.real, line.imag]), closed=True, spacing=_POINT_GAP)
