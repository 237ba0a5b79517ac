"""The yardstick for drivers: a point mass with the car's limits, on a line optimised for time."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize
from scipy.interpolate import BSpline
from threadpoolctl import threadpool_limits

from neurocar_env.config import Car
from neurocar_env.tracks.catalogue import load_track
from neurocar_env.tracks.geometry import left_normals, resample
from neurocar_env.tracks.point_mass import limits_of, run_line
from neurocar_env.tracks.track import Track

_NODES_A_POINT = 2
# Coarse lines find the shape of the corners, and finer ones their detail: knot spacing in points, and steps.
_STAGES = ((16, 150), (8, 250), (4, 400), (2, 400))
_MOST_OF_RADIUS = 0.85  # how far toward a bend's centre the line may go before the normals cross


@dataclass(frozen=True)
class Lap:
    seconds: float
    line: np.ndarray  # (n, 2)
    speeds: np.ndarray  # m/s at each point of the line


def reference_lap_time(track: Any, car: Car | None = None) -> float:
    """Seconds for a first lap, from rest, of a `Track`, name or path."""
    return reference_lap(track, car).seconds


def reference_lap(track: Any, car: Car | None = None) -> Lap:
    return _optimised(load_track(track), car or Car())


def lap_along(line: np.ndarray, car: Car | None = None, closed: bool = True) -> Lap:
    """The same point mass on a given line."""
    points = np.vstack([line, line[:1]]) if closed else np.asarray(line, float)
    seconds, _, speeds = _time_and_gradient(points @ [1, 1j], limits_of(car or Car()))
    return Lap(seconds, points, speeds)


def _time_and_gradient(points: np.ndarray, limits: tuple[float, ...]) -> tuple[float, np.ndarray, np.ndarray]:
    """For points as complex numbers: the time, its gradient by each point, and the speeds."""
    steps = np.diff(points)
    gaps = np.abs(steps)
    spans = (gaps[:-1] + gaps[1:]) / 2
    bends = np.concatenate([[0], np.angle(steps[1:] / steps[:-1]) / spans, [0]])
    seconds, speeds, by_gaps, by_bends = run_line(gaps, bends, limits, 0.0)
    by_turns = np.concatenate([[0], by_bends[1:-1] / spans, [0]])
    by_spans = -by_turns * bends
    by_steps = (by_gaps + (by_spans[:-1] + by_spans[1:]) / 2 - 1j * np.diff(by_turns) / gaps) * steps / gaps
    return seconds, -np.diff(by_steps, prepend=0, append=0), speeds


@functools.lru_cache(maxsize=256)
def _optimised(track: Track, car: Car) -> Lap:
    columns = [track.centerline, track.sides, left_normals(track.headings), track.curvature[:, None]]
    rows = resample(np.hstack(columns), track.closed, _NODES_A_POINT * track.spacing)
    rows = np.vstack([rows, rows[:1]]) if track.closed else rows
    centre, normals, bend = rows[:, :2] @ [1, 1j], rows[:, 4:6] @ [1, 1j], rows[:, 6]
    room = np.maximum(rows[:, 2:4] - car.width / 2, 0)
    inside = _MOST_OF_RADIUS / np.maximum(np.column_stack([-bend, bend]), 1e-9)
    low, high = (np.minimum(room, inside) * [-1, 1]).T
    low[:2] = high[:2] = 0  # the car starts on the centre line, and along it
    limits = limits_of(car)

    # The line is a spline of shares of the room, so any knots within [0, 1] keep it on the road.
    shares = np.divide(-low, high - low, out=np.full(len(rows), 0.5), where=high > low)
    best = lap_along(rows[:, :2], car, closed=False)
    for knot_gap, iterations in _STAGES:
        knots = np.linspace(0, len(rows) - 1, max(len(rows) // knot_gap, 2))
        basis = BSpline.design_matrix(np.arange(len(rows), dtype=float), np.pad(knots, 3, "edge"), 3)
        transposed = basis.T.tocsr()

        def objective(
            values: np.ndarray, basis: Any = basis, transposed: Any = transposed
        ) -> tuple[float, np.ndarray]:
            seconds, gradient, _ = _time_and_gradient(
                centre + normals * (low + (high - low) * (basis @ values)), limits
            )
            return seconds, transposed @ ((high - low) * (gradient * normals.conj()).real)

        start = transposed @ shares / (transposed @ np.ones(len(rows)))
        with threadpool_limits(1):
            found = optimize.minimize(
                objective,
                start,
                jac=True,
                method="L-BFGS-B",
                bounds=optimize.Bounds(0, 1),
                options={"maxiter": iterations, "ftol": 0},
            )
        shares = basis @ found.x
        line = centre + normals * (low + (high - low) * shares)
        if found.fun < best.seconds:
            best = lap_along(np.column_stack([line.real, line.imag]), car, closed=False)
    return best
