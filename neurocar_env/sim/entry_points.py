"""The small compiled functions through which the two engines reach the step kernel."""

import math

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import call_kernel, called, per_step
from neurocar_base.simd.lanes import WIDTH, integer_bits, load, splat, store
from neurocar_base.simd.structs import data_of, lane_of, pointer_at
from neurocar_env.sim.car.controls import read_actions
from neurocar_env.sim.memory import BATCH_POINTER, FOLLOW_STEP, FOLLOW_SUBSTEP, OBSERVE, Batch
from neurocar_env.sim.results import REWARD_ROW, STEPS_ROW
from neurocar_env.sim.step import find_forces, moving_lanes, running_lanes

INVALID_ACTION = -1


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
    """Take in the actions and the arrays to fill, and run the job. With no kernel, the caller runs it on threads.

    Returns False, with no car changed, if an action is invalid.
    """
    batch = pointer_at(BATCH_POINTER, address)
    if job != OBSERVE and not read_actions(batch, data_of(actions), actions.size):
        return False
    batch.job = job
    batch.observations, batch.numbers, batch.flags = data_of(observations), data_of(numbers), data_of(flags)
    if kernel:
        call_kernel(kernel, address, 0, (batch.count + WIDTH - 1) // WIDTH)
    return True


@called
def _prepare_substep(batch: Batch, running: int) -> int:
    """Write the forces for pymunk's next substep, and return the lanes that it must move."""
    cars, moving = batch.cars, moving_lanes(batch, 0, running)
    if moving:
        cars.force_x, cars.force_y, cars.torque = find_forces(batch, 0, moving, -batch.substeps_left % batch.substeps)
    return moving


@per_step
def begin_action(address: int, actions: np.ndarray) -> int:
    """Take in the actions of one world. Return the lanes that pymunk must move first, or INVALID_ACTION."""
    batch = pointer_at(BATCH_POINTER, address)
    if not read_actions(batch, data_of(actions), actions.size):
        return INVALID_ACTION
    batch.acting, batch.substeps_left = running_lanes(batch, 0), batch.substeps * batch.action_repeat
    store(batch.numbers, REWARD_ROW * batch.count, splat(0.0), batch.count)
    store(batch.steps_before, 0, batch.cars.steps, WIDTH)
    return _prepare_substep(batch, batch.acting)


@per_step
def follow_pymunk(address: int, kernel: int, moved: int) -> int:
    """Take in a substep in which pymunk `moved` some lanes.

    Returns the lanes to move next, or 0 once the action is over and its results are written.
    """
    batch = pointer_at(BATCH_POINTER, address)
    for lane in each_lane(moved):
        car = lane_of(batch.cars, lane)
        car.cos, car.sin = math.cos(car.heading), math.sin(car.heading)
    moving = 0
    while not moving:  # if every car has touched something, the step closes with no more moves
        batch.substeps_left -= 1
        batch.job = FOLLOW_SUBSTEP if batch.substeps_left % batch.substeps else FOLLOW_STEP
        _run_and_add_up(batch, address, kernel)
        running = running_lanes(batch, 0)
        if not (batch.substeps_left and running):
            batch.acting = 0
            return 0
        moving = _prepare_substep(batch, running)
    return moving


@called
def _run_and_add_up(batch: Batch, address: int, kernel: int) -> None:
    """Run the kernel, which reports one simulation step, and add the earlier rewards and steps of the same action."""
    numbers, rewards, steps = batch.numbers, REWARD_ROW * batch.count, STEPS_ROW * batch.count
    earlier_rewards = load(numbers, rewards)
    call_kernel(kernel, address, 0, 1)
    if batch.job == FOLLOW_STEP and batch.action_repeat > 1:
        store(numbers, rewards, earlier_rewards + load(numbers, rewards), batch.count)
        store(numbers, steps, integer_bits(batch.cars.steps - load(batch.steps_before, 0)), batch.count)
