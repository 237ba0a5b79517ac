"""The kernel that puts a step together, and the small entry points through which the engines reach it."""

import math
from typing import Any

import numpy as np

from neurocar_base.simd.kernels import call_kernel, clip, inlined, per_step, range_kernel
from neurocar_base.simd.lanes import WIDTH, bits, convert, load, lowest_bit, mask_of, splat, store, unzip
from neurocar_base.simd.structs import data_of, lane_of, on_stack, pointer_at
from neurocar_env.config import MAX_RAYS
from neurocar_env.sim.controls import read_actions
from neurocar_env.sim.dynamics import integrate, push
from neurocar_env.sim.progress import find_nodes, follow
from neurocar_env.sim.rays import scan, touches
from neurocar_env.sim.records import FOLLOW, JUDGE, MOVE, PENDING, PUSH, RUNNING, TOUCHED, Cars, World
from neurocar_env.sim.rules import judge, report
from neurocar_env.sim.scenario import start_episode
from neurocar_env.sim.sensors import observe
from neurocar_env.sim.traffic import count_passed

_WORLD = World.pointer
_RAY_SCRATCH = WIDTH * MAX_RAYS


@inlined
def _drive(world: World, cars: Cars, first: int, moving: int) -> None:
    steer, throttle = unzip(load(world.controls, 2 * first), load(world.controls, 2 * first + WIDTH))
    steer = convert(clip(steer, -1.0, 1.0), np.float64(0))
    throttle = convert(clip(throttle, -1.0, 1.0), np.float64(0))
    force_x, force_y, torque = push(world, cars, mask_of(moving), steer, throttle)
    if world.job & MOVE:
        integrate(world, cars, mask_of(moving), force_x, force_y, torque)
    else:
        cars.force_x, cars.force_y, cars.torque = force_x, force_y, torque


@inlined
def _start(world: World, cars: Cars, first: int, lanes: int) -> None:
    while lanes:
        start_episode(world, cars, lowest_bit(lanes), first + lowest_bit(lanes))
        lanes &= lanes - 1


@inlined
def _move_traffic(world: World, cars: Cars, first: int, lanes: int) -> None:
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        car = lane_of(cars, lane)
        car.clock += world.substep
        car.passed = count_passed(world, first + lane, car)


@inlined
def _confirm_contacts(world: World, cars: Cars, first: int, lanes: int) -> None:
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        lane_of(cars, lane).contact = touches(world, cars, first, lane)


@inlined
def _copy_rows(world: World, source: Any, target: Any, first: int, count: int) -> None:
    index, end = first * world.observation_size, min(first + count, world.count) * world.observation_size
    while index < end:
        store(target, index, load(source, index), end - index)
        index += WIDTH


@inlined
def _remember_observations(world: World, first: int, lanes: int) -> None:
    while lanes:
        start = (first + lowest_bit(lanes)) * world.observation_size
        lanes &= lanes - 1
        for index in range(start, start + world.observation_size):
            world.last_observations[index] = world.observations[index]


@range_kernel
def step_kernel(address: int, first_pack: int, last_pack: int) -> None:
    world = pointer_at(_WORLD, address)
    nearness = on_stack(np.float32(0), _RAY_SCRATCH)
    nodes, reaches = on_stack(np.int64(0), WIDTH), on_stack(np.float64(0), WIDTH)
    job = world.job
    for pack in range(first_pack, last_pack):
        cars, first = world.cars[pack], pack * WIDTH
        running, parked = bits(cars.outcome == RUNNING), bits(cars.outcome > RUNNING)
        starting = bits(cars.outcome == PENDING) | (parked if world.autoreset and job & JUDGE else 0)
        # A car that touched something in an earlier substep waits there for the end of the step.
        moving = running & bits(cars.contact == 0) if job else 0
        if job & FOLLOW and moving:
            find_nodes(world, cars, moving, nodes, reaches)
        if job & PUSH and moving:
            _drive(world, cars, first, moving)
        if job == PUSH:
            continue
        live, reward = running | starting, splat(0.0)
        if parked & ~starting:
            _copy_rows(world, world.last_observations, world.observations, first, WIDTH)
        if live:
            _start(world, cars, first, starting)
            if job & FOLLOW and moving:
                follow(world, cars, moving, nodes, reaches)
            if world.traffic_slots:
                _move_traffic(world, cars, first, moving)
            close = scan(world, cars, first, live, nearness)
            if job & MOVE:
                _confirm_contacts(world, cars, first, close & moving)
            if job & TOUCHED:
                cars.contact = 1.0
            observe(world, cars, first, live, nearness)
            if job & JUDGE:
                reward = judge(world, cars, mask_of(running))
                _remember_observations(world, first, running & bits(cars.outcome > RUNNING))
        report(world, cars, first, reward)


@inlined
def _run(world: World, address: int, kernel: int, job: int) -> None:
    world.job = job
    if kernel:
        call_kernel(kernel, address, 0, (world.count + WIDTH - 1) // WIDTH)


@per_step
def step_batch(
    address: int,
    kernel: int,
    job: int,
    actions: np.ndarray,
    observations: np.ndarray,
    numbers: np.ndarray,
    flags: np.ndarray,
) -> bool:
    """Take in the actions and the arrays to fill, and do the job; with no kernel, only get ready for it.

    False means that an action is invalid, and that no car has changed.
    """
    world = pointer_at(_WORLD, address)
    if job and not read_actions(world, data_of(actions), actions.size):
        return False
    world.observations, world.numbers, world.flags = data_of(observations), data_of(numbers), data_of(flags)
    _run(world, address, kernel, job)
    return True


@per_step
def push_one(address: int, kernel: int, action: np.ndarray) -> tuple[bool, tuple[float, float], float]:
    """Whether the action is valid, and the force and torque that it puts on a single car."""
    world = pointer_at(_WORLD, address)
    valid = read_actions(world, data_of(action), action.size)
    if valid:
        _run(world, address, kernel, PUSH)
    car = lane_of(world.cars, 0)
    return valid, (car.force_x, car.force_y), car.torque


@per_step
def follow_one(
    address: int,
    kernel: int,
    job: int,
    observation: np.ndarray,
    x: float,
    y: float,
    heading: float,
    vx: float,
    vy: float,
    yaw_rate: float,
) -> tuple[float, float, float, int, bool, bool, bool, bool]:
    """Take in a single car's motion from pymunk, do the job, and return its numbers and flags."""
    world = pointer_at(_WORLD, address)
    if job:
        car = lane_of(world.cars, 0)
        car.x, car.y, car.heading, car.vx, car.vy, car.yaw_rate = x, y, heading, vx, vy, yaw_rate
        car.cos, car.sin = math.cos(heading), math.sin(heading)
    world.observations = data_of(observation)
    _run(world, address, kernel, job)
    numbers, flags = world.numbers, world.flags
    return (numbers[0], numbers[1], numbers[2], int(numbers[3]), flags[0] > 0, flags[1] > 0, flags[2] > 0, flags[3] > 0)
