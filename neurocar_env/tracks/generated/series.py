"""Endless, fixed series of generated circuits. A track follows from its series and its number alone."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
import shapely

from neurocar_env.tracks.fitting import TURNING_RADIUS
from neurocar_env.tracks.generated.built_in import rounded
from neurocar_env.tracks.geometry import arc_lengths, blur, turns
from neurocar_env.tracks.track import Track

# A feature, such as a hairpin, draws the corners to insert into a straight, for a road of the given width.
# They are complex numbers, with the straight along the real axis.
Feature: TypeAlias = Callable[[np.random.Generator, float], np.ndarray]

_TIGHTEST_RADIUS = 6.0  # m; the slowest corners of real circuits
_TIGHTEST_OF_MODELS = 2.0  # m; the tightest corners of model tracks, once they are enlarged
_SMALL_SCALE = 0.58 / 4.2  # an F1TENTH car's length over the standard car's
_SMALL_WIDTHS = (1.4, 2.6)  # m
_SMALL_RADIUS = 0.8  # m; that car's turning circle


class _Limits(NamedTuple):
    """The room that a polygon must leave for the road."""

    clearance: float | None  # m between any two of its stretches; None lets them merge and cross
    radius: float  # m at every corner

    def allow(self, corners: np.ndarray) -> bool:
        ring = shapely.LinearRing(corners)
        apart = self.clearance is None or (ring.is_simple and shapely.minimum_clearance(ring) > self.clearance)
        return bool(apart and _largest_radii(corners).min() >= self.radius)


def random_circuit(number: int) -> Track:
    """Return the track `random:number`: straights joined by arcs, with hairpins and chicanes."""
    rng = np.random.default_rng([number, 0x7AC4])
    width = rng.uniform(8.0, 15.0)
    limits = _Limits(1.25 * width + 3, _TIGHTEST_RADIUS)
    while not limits.allow(corners := _random_polygon(rng)):
        pass
    features = rng.choice(np.array([_hairpin, _chicane]), rng.integers(4, 11))
    points = _with_arcs(rng, _with_features(rng, corners, features, width, limits), limits.radius, 220)
    waves = _waves(rng, len(points), 8)
    points = points * [1, rng.choice([-1, 1])]
    return Track(points, width * (1 + 0.2 * waves), closed=True, scale=1.0, adapt=False, name=f"random:{number}")


def varied_circuit(number: int) -> Track:
    """Return the track `varied:number`, of any size, with sharp corners, slaloms, crossings and uneven edges."""
    rng = np.random.default_rng([number, 0x7A21ED])
    width = rng.uniform(6.5, 17.0) if rng.random() < 0.5 else rng.uniform(9.0, 12.0)
    tightest = max(_TIGHTEST_OF_MODELS, TURNING_RADIUS - 0.45 * width) * rng.choice([1, 1, 1.5, 2.5])
    limits = _Limits(1.2 * width + 0.5, tightest)
    size = _log_uniform(rng, 0.2, 1.7)
    while not limits.allow(corners := size * _random_polygon(rng)):
        pass
    kinds = np.array([_hairpin, _chicane, _loop, _slalom, _kink, _spike, _spike])
    corners = _with_features(rng, corners, rng.choice(kinds, rng.integers(3, 18)), width, limits)
    if rng.random() < 0.3:
        kinds = np.array([_needle, _needle, _crossover])
        corners = _with_features(rng, corners, rng.choice(kinds, 2), width, limits._replace(clearance=None))
    points = _with_arcs(rng, corners, limits.radius, _log_uniform(rng, 5, 600))
    return _roughened(rng, points, width, tightest, 1.0, f"varied:{number}")


def small_circuit(number: int) -> Track:
    """Return the track `small:number`: a twisty circuit for a 1:10 car, with no crossing to confuse a lidar."""
    rng = np.random.default_rng([number, 0x53A11])
    width = rng.uniform(*_SMALL_WIDTHS) / _SMALL_SCALE  # the features are laid out at full size
    tightest = max(_SMALL_RADIUS / _SMALL_SCALE, 0.45 * width) * rng.choice([1, 1, 1.25, 1.6])
    limits = _Limits(1.2 * width + 0.5, tightest)
    size = _log_uniform(rng, 0.3, 0.9)
    while not limits.allow(corners := size * _random_polygon(rng)):
        pass
    kinds = np.array([_hairpin, _chicane, _loop, _loop, _slalom, _kink, _kink, _spike])
    corners = _with_features(rng, corners, rng.choice(kinds, rng.integers(10, 50)), width, limits)
    points = _with_arcs(rng, corners, tightest, _log_uniform(rng, 15, 600))
    return _roughened(rng, points, width, tightest, _SMALL_SCALE, f"small:{number}")


def _roughened(
    rng: np.random.Generator, points: np.ndarray, width: float, tightest: float, scale: float, name: str
) -> Track:
    """Return a loop's road, perhaps with gradual bends, uneven edges or mirrored, and then scaled."""
    if rng.random() < 0.5:  # bends that tighten and open gradually
        points = blur(points, True, rng.uniform(0.5, 0.5 + tightest / 4))
    unevenness = rng.choice([0, 0.1, 0.25])
    sides = width / 2 * (1 + unevenness * np.column_stack([_waves(rng, len(points), 30) for _ in range(2)]))
    points = points * [1, rng.choice([-1, 1])]
    return Track(points * scale, sides * scale, closed=True, scale=1.0, name=name)


SERIES = {"random": random_circuit, "varied": varied_circuit, "small": small_circuit}


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _with_features(
    rng: np.random.Generator, corners: np.ndarray, features: Iterable[Feature], width: float, limits: _Limits
) -> np.ndarray:
    """Return the polygon with each feature inserted into one of its sides, if it fits there."""
    for feature in features:
        side = rng.integers(1, len(corners))  # never the straight that holds the start
        start, end = corners[side - 1 : side + 1] @ [1, 1j]
        added = start + (end - start) * rng.uniform(0.3, 0.7) + np.sign(end - start) * feature(rng, width)
        candidate = np.insert(corners, side, np.column_stack([added.real, added.imag]), axis=0)
        if limits.allow(candidate):
            corners = candidate
    return corners


def _with_arcs(rng: np.random.Generator, corners: np.ndarray, tightest: float, widest: float) -> np.ndarray:
    """Return the polygon's outline, with an arc of a random radius at each corner."""
    wanted = np.exp(rng.uniform(np.log(tightest), np.log(max(widest, tightest)), len(corners)))
    return rounded(corners, np.minimum(wanted, _largest_radii(corners)))


def _waves(rng: np.random.Generator, count: int, most_waves: int) -> np.ndarray:
    """Return a smooth random value from -1 to 1 for each point of a loop."""
    lap = np.linspace(0, 2 * np.pi, count, endpoint=False)[:, None]
    return np.sin(lap * rng.integers(1, most_waves + 1, 3) + rng.uniform(0, 2 * np.pi, 3)).mean(axis=1)


def _random_polygon(rng: np.random.Generator) -> np.ndarray:
    count = rng.integers(6, 12)
    bearings = (np.arange(count) + rng.uniform(-0.4, 0.4, count)) * 2 * np.pi / count
    reach = rng.uniform(200, 360) * rng.uniform(0.3, 1, count)
    stretch = rng.uniform(1, 1.6)
    corners = np.column_stack([reach * np.cos(bearings) * stretch, reach * np.sin(bearings) / stretch])
    longest = np.argmax(np.diff(arc_lengths(corners, closed=True)))
    return np.roll(corners, -longest - 1, axis=0)  # so that the start lies on the longest straight


def _hairpin(rng: np.random.Generator, width: float) -> np.ndarray:
    """Return the corners of a hairpin that leads out to one side and back."""
    tip, base = 0.7 * width + rng.uniform(2, 14), rng.uniform(14, 45)
    out = rng.uniform(-40, 40) + 1j * rng.choice([-1, 1]) * rng.uniform(60, 260)
    return np.array([-base, out - tip, out + tip, base])


def _chicane(rng: np.random.Generator, width: float) -> np.ndarray:
    half = rng.uniform(0, 16) + 1j * rng.choice([-1, 1]) * (0.65 * width + rng.uniform(2, 14))
    return np.array([-half, half])


def _loop(rng: np.random.Generator, width: float) -> np.ndarray:
    """Return the corners of a short hairpin whose head may be wider than its neck."""
    neck = 0.6 * width + rng.uniform(0.5, 15)
    head = 0.6 * width + _log_uniform(rng, 0.5, 50)
    out = 1j * rng.choice([-1, 1]) * (head + rng.uniform(10, 70))
    return np.array([-neck, out - head, out + head, neck])


def _slalom(rng: np.random.Generator, _width: float) -> np.ndarray:
    count, pitch = rng.integers(3, 7), _log_uniform(rng, 14, 70)
    sway = rng.choice([-1, 1]) * pitch * rng.uniform(0.1, 0.7, count)
    return pitch * (np.arange(count) - (count - 1) / 2) + 1j * sway * (-1) ** np.arange(count)


def _spike(rng: np.random.Generator, width: float) -> np.ndarray:
    """Return the corners of two straights that meet in one sharp turn."""
    base = 0.6 * width + _log_uniform(rng, 3, 70)
    return np.array([-base, rng.uniform(-60, 60) + 1j * rng.choice([-1, 1]) * rng.uniform(40, 300), base])


def _needle(rng: np.random.Generator, width: float) -> np.ndarray:
    """Return the corners of a hairpin whose two sides share their road for a while."""
    neck, tip = width * rng.uniform(0.3, 0.9), width * rng.uniform(0.3, 0.9)
    out = 1j * rng.choice([-1, 1]) * rng.uniform(50, 250)
    return np.array([-neck, out - tip, out + tip, neck])


def _crossover(rng: np.random.Generator, width: float) -> np.ndarray:
    """Return the corners of a loop that crosses itself."""
    half = width + rng.uniform(10, 50)
    out = 1j * rng.choice([-1, 1]) * half * rng.uniform(2, 4)
    return np.array([-half, out + half, out - half, half])


def _kink(rng: np.random.Generator, _width: float) -> np.ndarray:
    """Return one corner beside the straight."""
    return np.array([1j * rng.choice([-1, 1]) * _log_uniform(rng, 4, 80)])


def _largest_radii(corners: np.ndarray) -> np.ndarray:
    """Return the largest radius at each corner that leaves its neighbours their share of the sides between."""
    cut = np.tan(np.abs(turns(corners, closed=True)[0]) / 2) + 1e-9
    onward = np.diff(arc_lengths(corners, closed=True)) / (cut + np.roll(cut, -1))
    return np.minimum(onward, np.roll(onward, 1))
