"""How rule-based drivers go round a track. The two laws take arrays, and are compiled for single values too."""

from typing import Any

import numpy as np

from neurocar_env.car import Car
from neurocar_env.tracks.geometry import blur, turns
from neurocar_env.tracks.reference.point_mass import limits_of, run_line
from neurocar_env.tracks.track import Track

PACE = 0.6  # the share of its grip that a careful driver uses
AIM_SECONDS = 0.4  # it steers for the point that is a car's length and this long ahead
PEDAL_SECONDS = 0.15


def plan_line(track: Track, car: Car, pace: float, has_brake: bool) -> tuple[np.ndarray, np.ndarray]:
    """A smoothed centre line, and the speed that bends allow at each of its points."""
    line = blur(track.centerline, track.closed, 2.0)
    angles, lengths = turns(line, track.closed)
    grip, _, brake, drag = limits_of(car, pace)
    limits = grip, 1e3, 0.7 * brake if has_brake else 0.0, drag
    bends = np.tile(angles / lengths, 1 + track.closed)  # a second lap makes the first brake for its end
    return line, run_line(np.full(len(bends) - 1, track.spacing), bends, limits, np.inf)[1][: len(line)]


def wheel_angle(ahead: Any, left: Any, wheelbase: float) -> Any:
    """That of the circle through a point in the car's frame."""
    return np.arctan(2 * wheelbase * left / (ahead * ahead + left * left))


def throttle_for(wanted: Any, speed: Any, top_speed: float) -> Any:
    """What holds the speed against drag, and more to close the gap. It keeps some grip for steering."""
    return np.minimum(np.maximum(0.7 * (wanted - speed) + (speed / top_speed) ** 2, -0.75), 1.0)
