"""The start of an episode: a pure function of the car's seed and how many episodes it has had."""

import math
from typing import Any

import numpy as np

from neurocar_base.simd.kernels import called
from neurocar_base.simd.structs import lane_of
from neurocar_env.sim.car.chassis import draw_build
from neurocar_env.sim.memory import RUNNING, Batch, Cars
from neurocar_env.sim.task.draws import draw, mix
from neurocar_env.sim.task.traffic import place_traffic

_OFFSET_SHARE = 0.5  # of the room beside the car
_MOST_ASKEW = 0.1  # rad
_MEMBERS_STREAM = 2**41
_DELAY_DRAW = 3


@called
def start_episode(batch: Batch, cars: Cars, lane: int, index: int) -> None:
    """Put the car in this lane, number `index` of the batch, at the start of its next episode."""
    car = lane_of(cars, lane)
    seed, episode = batch.seeds[index], batch.episodes[index]
    batch.episodes[index] = episode + np.uint64(1)
    key = mix(mix(seed, np.uint64(batch.salt)), episode)
    # The cars of a world have one seed, and so one scenario. Their builds and their noise are their own.
    member = lane % batch.world_size if batch.world_size > 1 else 0
    batch.keys[index] = mix(key, _MEMBERS_STREAM + member) if member else key
    if batch.builds_vary:
        draw_build(batch, index, batch.keys[index])
    # Consecutive seeds take a pool's tracks in turn, so a set of test seeds covers it evenly.
    track: Any = np.int64((key if episode else seed) % np.uint64(batch.track_count))
    road = batch.tracks[track]

    start = int(draw(key, 0) * road.last_node) if batch.random_start and road.closed else 0
    node = road.nodes[start]
    offset = askew = 0.0
    if batch.random_start:
        room = max(min(node.left, node.right) - batch.chassis.half_width, 0.0)
        offset = (2 * draw(key, 1) - 1) * _OFFSET_SHARE * room
        askew = (2 * draw(key, 2) - 1) * min(_MOST_ASKEW, 0.25 * room / batch.chassis.half_length)
    car.x, car.y = node.x - offset * node.sin, node.y + offset * node.cos
    car.heading = math.atan2(node.sin, node.cos) + askew
    car.cos, car.sin = math.cos(car.heading), math.sin(car.heading)
    car.vx = car.vy = car.yaw_rate = car.steering = car.contact = car.clock = car.passed = 0.0
    car.best = car.mark = car.mark_step = car.steps = car.laps_done = car.lap_start_step = car.lap_time = 0.0
    car.last_steering = car.last_pedal = car.expected_steering = car.mean_steering = 0.0
    delay = batch.least_delay + int(draw(batch.keys[index], _DELAY_DRAW) * (batch.most_delay - batch.least_delay + 1))
    car.delay = delay if batch.world_size == 1 or member < batch.race.cars else -1
    car.arc = car.start_arc = start * road.spacing
    car.outcome, car.track, car.lap_length = RUNNING, track, road.length
    car.track_x, car.track_y = road.origin_x, road.origin_y
    car.time_limit, car.step_limit, car.checkpoint_gap = road.time_limit, road.step_limit, road.checkpoint_gap
    if batch.traffic_slots:
        place_traffic(batch, road, index, key)
