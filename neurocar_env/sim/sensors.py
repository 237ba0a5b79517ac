"""Observations: what each sensor reports, its labels and its bounds."""

import math
from typing import get_args

import numpy as np
from gymnasium.spaces import Box

from neurocar_base.simd.kernels import clip, inlined, transpose_into
from neurocar_base.simd.lanes import WIDTH, Lanes, convert, load, lowest_bit, minimum, sqrt, store, where
from neurocar_base.simd.structs import Floats32, lane_of, on_stack
from neurocar_env.config import MAX_RAYS, Config, Sensor
from neurocar_env.sim.dynamics import body_velocity, speed_of
from neurocar_env.sim.progress import node_index, relative_to
from neurocar_env.sim.records import Cars, World

SENSORS = get_args(Sensor)
_DISTANCE, _PROXIMITY, _HIT, _SPEED, _VELOCITY, _STEERING, _YAW_RATE, _LOOKAHEAD = range(len(SENSORS))
_FULL_YAW_RATE = 2.0  # rad/s
# The look-ahead describes the stretch between each two of these distances along the centre line, in metres.
STATIONS = (0.0, 6.0, 14.0, 25.0, 40.0, 62.0, 95.0)
_STRETCHES = len(STATIONS) - 1
_FULL_RADIUS = 10.0  # m: a bend this tight reads 1
_NEARLY_STRAIGHT = 0.01  # of that curvature; below it readings are linear, so that noise is not magnified
_MOST_VALUES = (3 * MAX_RAYS + 32) * WIDTH


def describe(config: Config) -> tuple[list[str], Box]:
    """A label for each observed value, and the observation space."""
    rays = [f"{angle:g}\N{DEGREE SIGN}" for angle in config.rays]
    columns = {  # labels and the lower bound; every upper bound is 1
        "distance": ([f"ray {ray}" for ray in rays], 0),
        "proximity": ([f"near {ray}" for ray in rays], 0),
        "hit": ([f"hit {ray}" for ray in rays], -1),
        "speed": (["speed"], 0),
        "velocity": (["forward speed", "side speed"], -1),
        "steering": (["steering angle"], -1),
        "yaw_rate": (["yaw rate"], -1),
        "lookahead": (
            ["offset", "heading", *(f"{kind} to {end:g} m" for kind in ("bend", "twist") for end in STATIONS[1:])],
            -1,
        ),
    }
    chosen = [columns[sensor] for sensor in config.observe]
    low = np.array([bound for labels, bound in chosen for _ in labels], np.float32)
    return [label for labels, _ in chosen for label in labels], Box(low, np.ones_like(low))


@inlined
def observe(world: World, cars: Cars, first: int, live: int, nearness: Floats32) -> None:
    """Write the observations of the lanes in `live`. `nearness` has a row for each ray."""
    size = world.observation_size
    rows = on_stack(np.float32(0), _MOST_VALUES)  # one row a value, one lane a car
    row = 0
    for position in range(world.sensor_count):
        sensor = world.sensors[position]
        if sensor <= _HIT:
            for ray in range(world.ray_count):
                share = minimum(1 / (load(nearness, ray * WIDTH) * world.ray_range), 1.0)
                if sensor == _PROXIMITY:
                    share = 1.0 - share
                elif sensor == _HIT:
                    share = where(share < 1.0, np.float32(1), -1.0)
                store(rows, (row + ray) * WIDTH, share, WIDTH)
            row += world.ray_count
        elif sensor == _LOOKAHEAD:
            _write_lookahead(world, cars, live, rows, row)
            row += 2 + 2 * _STRETCHES
        elif sensor == _SPEED:
            row = _write_row(rows, row, speed_of(cars), world.top_speed)
        elif sensor == _VELOCITY:
            forward, leftward = body_velocity(cars)
            row = _write_row(rows, _write_row(rows, row, forward, world.top_speed), leftward, world.top_speed)
        elif sensor == _STEERING:
            row = _write_row(rows, row, cars.steering, world.max_steering)
        else:
            row = _write_row(rows, row, cars.yaw_rate, _FULL_YAW_RATE)
    transpose_into(world.observations, first * size, rows, size, live)


@inlined
def _write_row(rows: Floats32, row: int, values: Lanes, full: float) -> int:
    store(rows, row * WIDTH, clip(convert(values * (1 / full), np.float32(0)), -1.0, 1.0), WIDTH)
    return row + 1


@inlined
def _within_one(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@inlined
def _write_lookahead(world: World, cars: Cars, live: int, rows: Floats32, row: int) -> None:
    while live:
        lane = lowest_bit(live)
        live &= live - 1
        car, slot = lane_of(cars, lane), row * WIDTH + lane
        road = world.tracks[int(car.track)]
        index = node_index(road, car)
        node = road.nodes[index]
        _, left = relative_to(node, car)
        # -1 at the right edge and 1 at the left; the heading is the sine of the angle to the line.
        rows[slot] = _within_one((2 * left + node.right - node.left) / (node.left + node.right))
        askew = car.sin * node.cos - car.cos * node.sin
        facing_on = car.cos * node.cos + car.sin * node.sin > 0
        rows[slot + WIDTH] = _within_one(askew) if facing_on else math.copysign(1.0, askew)
        before = road.turning[index]
        for stretch in range(_STRETCHES):
            after = road.turning[index + int(STATIONS[stretch + 1] * road.nodes_per_metre + 0.5)]
            per_radian = _FULL_RADIUS / (STATIONS[stretch + 1] - STATIONS[stretch])
            rows[slot + (2 + stretch) * WIDTH] = (after.net - before.net) * per_radian
            rows[slot + (2 + _STRETCHES + stretch) * WIDTH] = (after.total - before.total) * per_radian
            before = after
    # The root of a curvature is proportional to 1 / the speed that it allows, so fast bends stay visible.
    for index in range(row + 2, row + 2 + 2 * _STRETCHES):
        curvature = load(rows, index * WIDTH)
        store(rows, index * WIDTH, clip(curvature / sqrt(abs(curvature) + _NEARLY_STRAIGHT), -1.0, 1.0), WIDTH)
