"""The cars' state by name, in the terms that a reward or a plot needs."""

import math
from typing import Any, NamedTuple

import numpy as np

from neurocar_base.simd.kernels import clip, gather_records, inlined, per_step
from neurocar_base.simd.lanes import WIDTH, Lanes, floor, load, maximum, store
from neurocar_base.simd.structs import data_of, lane_of, on_stack, pointer_at
from neurocar_env.sim.car.dynamics import body_velocity, side_acceleration, speed_of
from neurocar_env.sim.lookup import find_nodes, lookup_of
from neurocar_env.sim.memory import BATCH_POINTER, Batch, Cars, RoadLookup
from neurocar_env.sim.task.position import LEAST_SQUEEZE, Nodes, node_index, relative_to

_TURN = 2 * math.pi


class Telemetry(NamedTuple):
    """The telemetry of one pack. The fields are the keys of `telemetry()`."""

    x: Lanes  # m
    y: Lanes
    heading: Lanes  # rad, not wrapped
    speed: Lanes  # m/s
    forward_speed: Lanes
    side_speed: Lanes  # to the left
    yaw_rate: Lanes  # rad/s
    steering: Lanes  # rad
    offset: Lanes  # m left of the centre line
    heading_error: Lanes  # rad left of the centre line's direction, from -pi to pi
    distance: Lanes  # m: the farthest reached along the race
    time: Lanes  # s since the episode began
    side_acceleration: Lanes  # m/s^2


TELEMETRY_NAMES = Telemetry._fields


@inlined
def _against_the_line(batch: Batch, cars: Cars, lookup: RoadLookup) -> tuple[Lanes, Lanes]:
    """Return offset and heading error. Near a node the line is taken as an arc, so that neither jumps."""
    addresses = on_stack(np.int64(0), WIDTH)
    node_headings = on_stack(np.float64(0), WIDTH)
    find_nodes(lookup, cars, addresses)
    for lane in range(WIDTH):
        car = lane_of(cars, lane)
        road = batch.tracks[int(car.track)]
        node_headings[lane] = road.turning[node_index(road, car)].net

    node: Any = Nodes(*gather_records(addresses))
    ahead, left = relative_to(node, cars)
    ahead = clip(ahead, -lookup.reach, lookup.reach)
    turned = node.curvature * ahead / maximum(1.0 - node.curvature * left, LEAST_SQUEEZE)
    error = cars.heading - load(node_headings, 0) - turned
    return left - 0.5 * turned * ahead, error - _TURN * floor(error * (1 / _TURN) + 0.5)


@per_step
def fill_telemetry(address: int, table: np.ndarray) -> None:
    """Fill a table with a row for each field of `Telemetry` and a column for each car of the `Batch`."""
    batch = pointer_at(BATCH_POINTER, address)
    for first in range(0, batch.count, WIDTH):
        cars = batch.cars[first // WIDTH]
        forward, leftward = body_velocity(cars)
        offset, heading_error = _against_the_line(batch, cars, lookup_of(batch, first // WIDTH))
        rows = Telemetry(
            x=cars.x,
            y=cars.y,
            heading=cars.heading,
            speed=speed_of(cars),
            forward_speed=forward,
            side_speed=leftward,
            yaw_rate=cars.yaw_rate,
            steering=cars.steering,
            offset=offset,
            heading_error=heading_error,
            distance=cars.best,
            time=cars.steps * batch.step_seconds,
            side_acceleration=side_acceleration(cars),
        )
        for row in range(len(rows)):
            store(data_of(table), row * batch.count + first, rows[row], batch.count - first)
