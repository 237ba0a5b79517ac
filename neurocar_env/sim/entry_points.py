"""The small compiled functions through which the engines reach the step kernel."""

import math

import numpy as np

from neurocar_base.simd.kernels import call_kernel, inlined, per_step
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import data_of, lane_of, pointer_at
from neurocar_env.sim.car.controls import read_actions
from neurocar_env.sim.memory import BATCH_POINTER, PUSH, Batch
from neurocar_env.sim.results import (
    CRASHED_ROW,
    LAP_TIME_ROW,
    PASSED_ROW,
    PROGRESS_ROW,
    REWARD_ROW,
    STEPS_ROW,
    SUCCESS_ROW,
    TERMINATED_ROW,
    TRUNCATED_ROW,
)


@inlined
def _run(batch: Batch, address: int, kernel: int, phases: int) -> None:
    batch.phases = phases
    if kernel:
        call_kernel(kernel, address, 0, (batch.count + WIDTH - 1) // WIDTH)


@per_step
def step_batch(
    address: int,
    kernel: int,
    phases: int,
    actions: np.ndarray,
    observations: np.ndarray,
    numbers: np.ndarray,
    flags: np.ndarray,
) -> bool:
    """Take in the actions and the arrays to fill, and run the phases; with no kernel, only get ready to.

    False means that an action is invalid, and that no car has changed.
    """
    batch = pointer_at(BATCH_POINTER, address)
    if phases and not read_actions(batch, data_of(actions), actions.size):
        return False
    batch.observations, batch.numbers, batch.flags = data_of(observations), data_of(numbers), data_of(flags)
    _run(batch, address, kernel, phases)
    return True


@per_step
def push_one(address: int, kernel: int, action: np.ndarray) -> tuple[bool, tuple[float, float], float]:
    """Whether the action is valid, and the force and torque that it puts on a single car."""
    batch = pointer_at(BATCH_POINTER, address)
    valid = read_actions(batch, data_of(action), action.size)
    if valid:
        _run(batch, address, kernel, PUSH)
    car = lane_of(batch.cars, 0)
    return valid, (car.force_x, car.force_y), car.torque


@per_step
def follow_one(
    address: int,
    kernel: int,
    phases: int,
    observation: np.ndarray,
    x: float,
    y: float,
    heading: float,
    vx: float,
    vy: float,
    yaw_rate: float,
) -> tuple[float, float, float, int, int, bool, bool, bool, bool]:
    """Take in a single car's motion from pymunk, run the phases, and return its column of the results."""
    batch = pointer_at(BATCH_POINTER, address)
    if phases:
        car = lane_of(batch.cars, 0)
        car.x, car.y, car.heading, car.vx, car.vy, car.yaw_rate = x, y, heading, vx, vy, yaw_rate
        car.cos, car.sin = math.cos(heading), math.sin(heading)
    batch.observations = data_of(observation)
    _run(batch, address, kernel, phases)
    numbers, flags = batch.numbers, batch.flags
    return (
        numbers[REWARD_ROW],
        numbers[PROGRESS_ROW],
        numbers[LAP_TIME_ROW],
        int(numbers[PASSED_ROW]),
        int(numbers[STEPS_ROW]),
        flags[TERMINATED_ROW] > 0,
        flags[TRUNCATED_ROW] > 0,
        flags[SUCCESS_ROW] > 0,
        flags[CRASHED_ROW] > 0,
    )
