"""The kernel that puts a step together, pack by pack. `first` is the number of a pack's first car."""

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import call_kernel, clip, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH, Lanes, Mask, bits, convert, load, mask_of, splat, store, unzip, where
from neurocar_base.simd.structs import CACHE_LINE, address_of, advanced, lane_of, on_stack, pointer_at, prefetch
from neurocar_env.sim.car.chassis import builds_of
from neurocar_env.sim.car.delay import controls_due, drop_controls, queue_controls
from neurocar_env.sim.car.dynamics import integrate, push
from neurocar_env.sim.memory import (
    BATCH_POINTER,
    FOLLOW,
    JUDGE,
    MOVE,
    PENDING,
    PUSH,
    RUNNING,
    TOUCHED,
    Batch,
    Cars,
)
from neurocar_env.sim.places import SQUARE_ITEMS, fetch_ahead, find_nodes, find_squares, maps_of
from neurocar_env.sim.racing.worlds import worlds_going_on
from neurocar_env.sim.results import report
from neurocar_env.sim.sensing.contact import touches
from neurocar_env.sim.sensing.fans import MAX_RAYS
from neurocar_env.sim.sensing.observation import observe
from neurocar_env.sim.sensing.rays import scan
from neurocar_env.sim.task.ending import decide_ending
from neurocar_env.sim.task.position import follow
from neurocar_env.sim.task.progress import record_progress
from neurocar_env.sim.task.rewards import call_reward, penalty
from neurocar_env.sim.task.scenario import start_episode
from neurocar_env.sim.task.traffic import move_traffic

_RAY_SCRATCH = WIDTH * MAX_RAYS


@inlined
def _drive(batch: Batch, cars: Cars, first: int, moving: Mask) -> None:
    next_controls = advanced(batch.controls, 2 * (first + WIDTH))  # another core may have written them
    prefetch(next_controls, 0)
    prefetch(next_controls, CACHE_LINE)
    controls, builds = controls_due(batch, first // WIDTH), builds_of(batch, first)
    steer, throttle = unzip(load(controls, 0), load(controls, WIDTH))
    steer = convert(clip(steer, -1.0, 1.0), np.float64(0))
    throttle = convert(clip(throttle, -1.0, 1.0), np.float64(0))
    force_x, force_y, torque = push(batch.chassis, builds, cars, moving, steer, throttle, batch.substep)
    if batch.phases & MOVE:
        integrate(builds, cars, moving, force_x, force_y, torque, batch.substep)
    else:
        cars.force_x, cars.force_y, cars.torque = force_x, force_y, torque


@inlined
def _judge(batch: Batch, cars: Cars, pack: int, moved: Mask) -> Lanes:
    """Close the step for the cars that took it, and return their rewards."""
    before = cars.best
    finished = record_progress(batch, cars, moved)
    decide_ending(batch, cars, moved, finished)
    if batch.world_size > 1 and bits(moved & (cars.outcome > RUNNING)):  # a reward may ask for the position
        call_kernel(batch.race.rank, address_of(batch), pack, 0)
    return where(moved, call_reward(batch.reward_kind, (batch, cars, before)) - penalty(batch, cars), 0.0)


@inlined
def _remember_observations(batch: Batch, first: int, lanes: int, waiting: int) -> None:
    """A car that waits for the end of its race sees zeros, which a learner can tell from the road."""
    for lane in each_lane(lanes):
        start = (first + lane) * batch.observation_size
        for index in range(start, start + batch.observation_size):
            batch.last_observations[index] = 0.0 if waiting >> lane & 1 else batch.observations[index]


@inlined
def _repeat_observations(batch: Batch, first: int) -> None:
    """For the whole pack: the cars that are still running overwrite theirs."""
    index = first * batch.observation_size
    end = min(first + WIDTH, batch.count) * batch.observation_size
    while index < end:
        store(batch.observations, index, load(batch.last_observations, index), end - index)
        index += WIDTH


@range_kernel
def step_kernel(address: int, first_pack: int, last_pack: int) -> None:
    """Carry out the phases of the `Batch` at this address, for a range of its packs."""
    batch = pointer_at(BATCH_POINTER, address)
    nearness = on_stack(np.float32(0), _RAY_SCRATCH)
    nodes, squares = on_stack(np.int64(0), WIDTH), on_stack(np.int64(0), SQUARE_ITEMS)
    phases, racing = batch.phases, batch.world_size > 1
    substeps = batch.substeps if phases & MOVE else 1
    all_substeps = substeps * batch.action_repeat if phases & MOVE else 1
    for pack in range(first_pack, last_pack):
        cars, first = batch.cars[pack], pack * WIDTH
        running = bits(cars.outcome == RUNNING)
        parked = bits(cars.outcome > RUNNING)
        over = parked
        if racing:  # a world stops, and starts again, when it has no learner left
            going_on = worlds_going_on(batch, running)
            running, over = running & going_on, (running | parked) & ~going_on
        starting = bits(cars.outcome == PENDING) | (over if batch.autoreset and phases & JUDGE else 0)
        live = running | starting
        if batch.track_count > 1 and pack + 1 < last_pack:
            fetch_ahead(batch, pack)
        reward = splat(0.0)
        going, left, left_of_step = running, all_substeps if live else 0, substeps
        while left:
            left, left_of_step = left - 1 if going else 0, left_of_step - 1
            # A car that touched something in an earlier substep waits there for the end of the step.
            moving = going & bits(cars.contact == 0) if phases else 0
            if phases & PUSH and moving:
                if racing and moving & ~batch.race.learners:
                    call_kernel(batch.race.steer, address, pack, moving & ~batch.race.learners)
                _drive(batch, cars, first, mask_of(moving))
            if phases == PUSH:
                return
            # New cars come in last, and only then do the rays matter. Cars that have ended still stand where they did.
            for lane in each_lane(0 if left else starting):
                start_episode(batch, cars, lane, first + lane)
            if racing and starting and not left:
                call_kernel(batch.race.line_up, address, pack, starting)
            maps = maps_of(batch, pack)
            find_squares(maps, cars, squares)
            if phases & FOLLOW and moving:
                find_nodes(maps, cars, nodes)
                follow(batch, cars, maps, moving, nodes)
            if batch.traffic_slots:
                move_traffic(batch, cars, first, moving)
            looking, fans = (moving, 1) if left else (live, batch.fan_count)
            close = scan(batch, cars, first, looking, fans, squares, nearness)
            if phases & MOVE:
                for lane in each_lane(close & moving):
                    lane_of(cars, lane).contact = touches(batch, cars, first, lane, squares)
            if phases & TOUCHED:
                cars.contact = 1.0
            if racing:
                call_kernel(batch.race.meet, address, pack, moving)
            if phases & JUDGE and not left_of_step:
                reward = reward + _judge(batch, cars, pack, mask_of(going))
                going, left_of_step = going & bits(cars.outcome == RUNNING), substeps
                if racing:
                    going &= worlds_going_on(batch, going)
                if batch.action_delay:
                    queue_controls(batch, pack)
        if batch.action_delay and starting:
            drop_controls(batch, pack, starting)
        if parked & ~starting and not batch.observes_in_rows:
            _repeat_observations(batch, first)
        waiting = 0
        if racing:
            waiting = worlds_going_on(batch, going) if batch.race.ends_together else 0
            call_kernel(batch.race.rank, address, pack, 0)
            call_kernel(batch.race.see, address, pack << WIDTH | live & batch.race.learners, address_of(nearness))
        if live:
            observe(batch, cars, first, live, nearness)
            if not batch.observes_in_rows:
                _remember_observations(batch, first, running & ~going, waiting)
        report(batch, cars, first, reward, waiting)
