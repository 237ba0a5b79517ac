"""Pure pursuit, as the rule-based drivers use it."""

from typing import Any

import numpy as np

from neurocar_env.car import GRAVITY, Car
from neurocar_env.tracks.geometry import blur, turns
from neurocar_env.tracks.reference.point_mass import limits_of, run_line
from neurocar_env.tracks.track import Track

PACE = 0.6  # the share of its grip that a careful driver uses
_AIM_SECONDS = 0.4  # of a full-size car
PEDAL_SECONDS = 0.15  # it holds the speed that is planned this far ahead
BOX_AHEAD, BOX_BEHIND = 4.5, 0.8  # car lengths before and after an obstacle in which it holds the line past it
_BRAKE_SHARE = 0.7  # of its braking that it plans with
PEDAL_GAIN = 0.7  # throttle for each m/s below the wanted speed
HARDEST_BRAKING = -0.75  # leaves some grip for steering


def aim_seconds(car: Car) -> float:
    """Return how long ahead, beyond a car's length, a driver aims. A model car's motions are quicker."""
    return _AIM_SECONDS * car.scale**0.5


def plan_line(
    track: Track, car: Car, pace: float, has_brake: bool, aside: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre line, moved `aside` and smoothed, and the speed that the bends allow at each of its points."""
    line = blur(track.centerline + aside, track.closed, 2.0)
    angles, lengths = turns(line, track.closed)
    grip, _, brake, drag, most_speed = limits_of(car, pace)
    limits = grip, 1e3, _BRAKE_SHARE * brake if has_brake else 0.0, drag, most_speed
    bends = np.tile(angles / lengths, 1 + track.closed)  # a second lap makes the first brake for its end
    return line, run_line(np.full(len(bends) - 1, track.spacing), bends, limits, np.inf)[1][: len(line)]


def wheel_angle(ahead: Any, left: Any, wheelbase: float) -> Any:
    """Return the steering angle of the circle through a point that is given in the car's frame."""
    return np.arctan(2 * wheelbase * left / (ahead * ahead + left * left))


def throttle_for(wanted: Any, speed: Any, top_speed: float) -> Any:
    """Return the throttle that holds the speed against drag, plus a share of the gap to the wanted speed.

    `top_speed` is infinite for a car with no drag.
    """
    return np.minimum(np.maximum(PEDAL_GAIN * (wanted - speed) + (speed / top_speed) ** 2, HARDEST_BRAKING), 1.0)


def speed_near_box(metres_to_go: Any, car_length: float, grip: float) -> Any:
    """Return the speed at which a driver may approach an obstacle. `grip` is in m/s^2."""
    return np.sqrt(grip * (1.3 * car_length + 0.7 * np.maximum(metres_to_go - 3 * car_length, 0.0)))


def seconds_a_box(car: Car) -> float:
    """Return the time that a careful driver may lose at each obstacle."""
    return 6 * car.length / speed_near_box(0.0, car.length, car.grip * GRAVITY)
