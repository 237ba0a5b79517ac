"""The reference lap: a point mass with the car's limits, on a line optimised for time."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import solveh_banded

from neurocar_env.car import Car
from neurocar_env.tracks.catalogue import TrackEntry, load_track
from neurocar_env.tracks.geometry import left_normals, resample
from neurocar_env.tracks.reference.point_mass import Limits, limits_of, run_line
from neurocar_env.tracks.track import Track

_STRIDE = 2  # points of the centre line for each point of the optimised line
_STRAIGHTENING_STEPS, _STEPS, _FEW_STEPS = 12, 1200, 30  # of the descent on bending, and then on time
_CONTACT_ROUNDS = 12  # at most, to settle which points touch an edge in one step
_SMOOTHING = (12.0, 3.0)  # points over which the first and the last step are smoothed
_STEP_SIZE = (60.0, 0.1)  # of the first and the last step
_NEW_GRADIENT_SHARE = 0.2  # in the running mean of gradients
_SPRING = 10.0  # an edge's stiffness over the line's
_MOST_OF_RADIUS = 0.85  # how far toward a bend's centre the line may go before the normals cross


@dataclass(frozen=True)
class Lap:
    """A line round a track, and how fast the point mass takes it."""

    seconds: float
    line: np.ndarray  # (n, 2)
    speeds: np.ndarray  # m/s at each point of the line


def reference_lap_time(track: TrackEntry, car: Car | None = None) -> float:
    """Return the seconds of the reference lap, from rest, on a `Track`, a name or a path."""
    return reference_lap(track, car).seconds


def reference_lap(track: TrackEntry, car: Car | None = None) -> Lap:
    """Return the line, the speeds and the time of the reference lap."""
    return _optimised(load_track(track, car=car), car or Car())


def lap_along(line: np.ndarray, car: Car | None = None, closed: bool = True) -> Lap:
    """Return the point mass's lap, from rest, along a given (n, 2) line."""
    points = np.vstack([line, line[:1]]) if closed else np.asarray(line, float)
    seconds, _, speeds = _time_and_gradient(points @ [1, 1j], limits_of(car or Car()))
    return Lap(seconds, points, speeds)


def _time_and_gradient(points: np.ndarray, limits: Limits) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the time along points given as complex numbers, its gradient by each point, and the speeds."""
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
    line = _fastest_line(track, car, 1.0, _STEPS)[0]
    return lap_along(np.column_stack([line.real, line.imag]), car, closed=False)


def racing_offsets(track: Track, car: Car, share: float) -> np.ndarray:
    """Return the reference line's offset from each point of the centre line, if it keeps to a share of the room.

    The search is short, so that a pool of tracks is soon ready.
    """
    offsets = _fastest_line(track, car, share, _FEW_STEPS)[1]
    places = np.linspace(0, track.length, len(offsets))
    return CubicSpline(places, offsets)(np.arange(len(track.centerline)) * track.spacing)


def _fastest_line(track: Track, car: Car, share: float, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the line as complex points, and its offsets from the centre line."""
    columns = [track.centerline, track.sides, left_normals(track.headings), track.curvature[:, None]]
    rows = resample(np.hstack(columns), track.closed, _STRIDE * track.spacing)
    rows = np.vstack([rows, rows[:1]]) if track.closed else rows
    centre, normals, bend = rows[:, :2] @ [1, 1j], rows[:, 4:6] @ [1, 1j], rows[:, 6]
    room = share * np.maximum(rows[:, 2:4] - car.width / 2, 0)
    inside = _MOST_OF_RADIUS / np.maximum(np.column_stack([-bend, bend]), 1e-9)
    low, high = (np.minimum(room, inside) * [-1, 1]).T
    low[:2] = high[:2] = 0  # the car starts on the centre line, and along it
    if steps < _STEPS and track.closed:  # it drives on into another lap
        low[-2:] = high[-2:] = 0
    limits = limits_of(car)

    def placed(offsets: np.ndarray) -> np.ndarray:
        return centre + normals * np.clip(offsets, low, high)

    def sideways(gradient: np.ndarray) -> np.ndarray:
        return (gradient * normals.conj()).real

    gap = _STRIDE * track.spacing
    offsets = best = np.zeros(len(rows))
    least = _time_and_gradient(centre, limits)[0]
    for _ in range(_STRAIGHTENING_STEPS):  # the line of least bending is a good start
        bending = np.convolve(np.diff(placed(offsets), 2), [1, -2, 1])
        offsets = _smooth_step(offsets, sideways(bending), 1.0, 1e-5, low, high)
    # The time has kinks wherever another limit takes over the speed, so take many shrinking steps downhill.
    momentum = np.zeros(len(rows))
    for reach, rate in zip(np.geomspace(*_SMOOTHING, steps), np.geomspace(*_STEP_SIZE, steps), strict=True):
        seconds, gradient, _ = _time_and_gradient(placed(offsets), limits)
        if seconds < least:
            best, least = offsets, seconds
        momentum += _NEW_GRADIENT_SHARE * (sideways(gradient) - momentum)
        offsets = _smooth_step(offsets, rate * gap * momentum, reach**4, 1.0, low, high)
    return placed(best), np.clip(best, low, high)


def _smooth_step(
    offsets: np.ndarray, slope: np.ndarray, stiffness: float, inertia: float, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Push the line down `slope` as if it were a stiff wire, with hard springs at the road's edges."""
    bands = stiffness * np.array([[1.0], [-4.0], [6.0]]) * np.ones(len(offsets))
    bands[2, [0, -1]], bands[2, [1, -2]], bands[1, [1, -1]] = stiffness, 5 * stiffness, -2 * stiffness
    diagonal, moved = bands[2] + inertia, offsets
    pressed = (offsets <= low) | (offsets >= high)
    for _ in range(_CONTACT_ROUNDS):
        springs = _SPRING * stiffness * pressed
        bands[2] = diagonal + springs
        moved = offsets + solveh_banded(
            bands, springs * (np.clip(moved, low, high) - offsets) - slope, check_finite=False
        )
        before, pressed = pressed, (moved <= low) | (moved >= high)
        if np.array_equal(before, pressed):
            break
    return moved
