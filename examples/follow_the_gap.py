"""Follow the gap, the classic F1TENTH driver: steer into the widest free part of the scan. It learns nothing.

From this folder:

    neurocar eval follow_the_gap:policy --env NeuroCar-F1Tenth-v0
    neurocar video follow_the_gap:policy --env NeuroCar-F1Tenth-v0 -o gap.mp4
"""

import numpy as np

# The environment's lidar and car.
ANGLES = np.linspace(-2.35, 2.35, 1080)  # rad, from right to left
RAY_RANGE = 30.0  # m
MAX_STEERING = 0.4  # rad
TOP_SPEED = 8.0  # m/s
WHEELBASE = 0.33  # m

BEAMS = np.flatnonzero(np.abs(ANGLES) < np.pi / 2)[::2]  # every second one of those that look ahead
DIRECTIONS = ANGLES[BEAMS][::3]  # in which a gap is looked for
# How far a metre of each beam goes along each direction, and aside from it.
ALONG, ASIDE = np.cos(ANGLES[BEAMS] - DIRECTIONS[:, None]), np.abs(np.sin(ANGLES[BEAMS] - DIRECTIONS[:, None]))

LEAST_ALONG = 0.3  # a wall beside the car is not in its way
BUBBLE = 0.33  # m that the car's centre keeps from all that it sees
HORIZON = 3.0  # m; all that is farther is equally free
AIM = 1.0  # m to the point that the car steers for
SIDEWAYS = 5.0  # m/s^2 in a bend
BRAKING = 3.0  # m/s^2


def policy(observation):
    """Return the steering and the target speed, each from -1 to 1, for the scan and the speed."""
    ranges = observation[BEAMS] * RAY_RANGE

    # Put a bubble round each point of the scan. A direction is free up to the first bubble in its way.
    in_the_way = (ranges * ASIDE < BUBBLE) & (ALONG > LEAST_ALONG)
    free = np.where(in_the_way, ranges * ALONG, RAY_RANGE).min(axis=1)

    # A gap is a run of directions that are nearly as free as the freest. Head for the middle of the widest.
    is_open = free >= 0.9 * min(free.max(), HORIZON)
    starts, ends = np.flatnonzero(np.diff(is_open, prepend=False, append=False)).reshape(-1, 2).T
    widest = (ends - starts).argmax()
    heading = DIRECTIONS[starts[widest] : ends[widest]].mean()

    curvature = 2 * np.sin(heading) / AIM
    steering = np.arctan(curvature * WHEELBASE)
    for_the_bend = np.sqrt(SIDEWAYS / max(abs(curvature), 0.01))
    to_stop_in_time = np.sqrt(2 * BRAKING * free[len(free) // 2])
    speed = min(for_the_bend, to_stop_in_time)
    return np.clip([steering / MAX_STEERING, 2 * speed / TOP_SPEED - 1], -1, 1)
