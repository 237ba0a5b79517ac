"""The fastest speeds of a point mass along a given line, and how the lap time depends on that line."""

import math

import numpy as np

from neurocar_base.simd.kernels import compiled, inlined
from neurocar_env.car import GRAVITY, Car

Limits = tuple[float, float, float, float, float]


def limits_of(car: Car, share: float = 1.0) -> Limits:
    """Return a car's grip, drive and brakes in m/s^2, and its drag per (m/s)^2, and its limiter's speed.

    `share` scales grip and brakes.
    """
    return (
        share * car.grip * GRAVITY,
        car.acceleration,
        share * car.brake_force / car.mass,
        car.drag / car.mass,
        car.top_speed if car.full_drive_speed else math.inf,
    )


@inlined
def _advance(square: float, bend: float, gap: float, grip: float, pedal: float, drag: float) -> tuple[float, ...]:
    """Return the squared speed after `gap` metres flat out, and its derivatives by squared speed, bend and gap."""
    side = square * bend
    spare = math.sqrt(max(grip * grip - side * side, 0.0) + 1e-4)
    by_side = -side / spare if spare < pedal and abs(side) < grip else 0.0
    push = min(spare, pedal) - drag * square
    return (square + 2 * gap * push, 1 + 2 * gap * (by_side * bend - drag), 2 * gap * by_side * square, 2 * push)


@compiled
def run_line(
    gaps: np.ndarray, bends: np.ndarray, limits: Limits, first_speed: float
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Return the least time over points `gaps` apart with curvatures `bends`, the speeds, and the time's gradients."""
    grip, drive, brake, drag, most_speed = limits
    count = len(bends)
    squares = np.empty(count)
    # What limits each point's speed: the bend there (0), or the point before (-1) or after (1).
    source = np.zeros(count, np.int64)
    slopes = np.zeros((count, 3))
    for i in range(count):
        squares[i] = min(grip / max(abs(bends[i]), 1e-9), most_speed**2)
    squares[0] = min(squares[0], first_speed**2)
    for step in (1, -1):
        pedal, resistance = (drive, drag) if step == 1 else (brake, -drag)
        for turn in range(count - 1):
            i = turn if step == 1 else count - 1 - turn
            square, by_square, by_bend, by_gap = _advance(
                squares[i], bends[i], gaps[min(i, i + step)], grip, pedal, resistance
            )
            if square < squares[i + step]:
                squares[i + step], source[i + step] = max(square, 1e-6), -step
                slopes[i + step, 0], slopes[i + step, 1], slopes[i + step, 2] = by_square, by_bend, by_gap

    time, speeds = 0.0, np.empty(count)
    by_squares, by_gaps, by_bends = np.zeros(count), np.zeros(count - 1), np.zeros(count)
    for i in range(count):
        speeds[i] = math.sqrt(squares[i])
    for i in range(count - 1):
        both = speeds[i] + speeds[i + 1]
        time += 2 * gaps[i] / both
        by_gaps[i] = 2 / both
        by_squares[i] -= gaps[i] / (both * both * max(speeds[i], 1e-9))
        by_squares[i + 1] -= gaps[i] / (both * both * speeds[i + 1])
    # Backpropagate: each point's gradient goes to whatever limited its speed, in the reverse order of the passes.
    for step in (1, -1):
        for turn in range(count - 1):
            i = turn if step == 1 else count - 1 - turn
            if source[i] == step:
                by_squares[i + step] += by_squares[i] * slopes[i, 0]
                by_bends[i + step] += by_squares[i] * slopes[i, 1]
                by_gaps[min(i, i + step)] += by_squares[i] * slopes[i, 2]
    for i in range(1, count):
        if source[i] == 0 and squares[i] < most_speed**2:
            by_bends[i] -= by_squares[i] * squares[i] / bends[i]
    return time, speeds, by_gaps, by_bends
