"""Laps, rewards and the end of an episode."""

import math

from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import Lanes, Mask, floor, maximum, minimum, store, where
from neurocar_env.sim.records import (
    CRASHED,
    CUT_SHORT,
    FINISHED,
    RUNNING,
    STALLED,
    STEP_SECONDS,
    TIMED_OUT,
    Cars,
    World,
)

REWARDS = ("lap", "checkpoints", "distance")
_LAP, _CHECKPOINTS = REWARDS.index("lap"), REWARDS.index("checkpoints")
CHECKPOINT_GAP = 50.0  # m, roughly: a lap has a whole number of them
_NEW_PROGRESS = 0.01  # m; less than this does not hold off the stall rule


@inlined
def _race_length(world: World, cars: Cars) -> Lanes:
    """The distance that counts as progress 1."""
    return cars.lap_length * (1.0 if world.laps == math.inf else world.laps)


@inlined
def _checkpoint_score(cars: Cars, distance: Lanes) -> Lanes:
    """100 a checkpoint, and up to 50 on the way to the next."""
    count = distance / cars.checkpoint_gap
    return 50.0 * (count + floor(count + 1e-9))


@inlined
def judge(world: World, cars: Cars, moved: Mask) -> Lanes:
    """Close the step for the cars that took it, and return their rewards."""
    steps = cars.steps + where(moved, 1.0, 0.0)
    goal = cars.lap_length * world.laps
    before = cars.best
    best = where(moved, minimum(maximum(before, cars.arc - cars.origin), goal), before)
    gained = best > cars.mark + _NEW_PROGRESS
    cars.steps, cars.best = steps, best
    cars.mark, cars.mark_step = where(gained, best, cars.mark), where(gained, steps, cars.mark_step)

    crashed = cars.contact > 0
    lapped = moved & ~crashed & (best >= cars.lap_length * (cars.laps_done + 1.0))
    cars.lap_time = where(lapped, (steps - cars.lap_start_step) * STEP_SECONDS, cars.lap_time)
    cars.lap_start_step = where(lapped, steps, cars.lap_start_step)
    cars.laps_done = cars.laps_done + where(lapped, 1.0, 0.0)
    finished = lapped & (best >= goal)

    # Later lines take precedence.
    outcome = where(steps >= world.max_steps, CUT_SHORT, RUNNING)
    outcome = where(steps >= cars.step_limit, TIMED_OUT, outcome)
    outcome = where(steps - cars.mark_step >= world.stall_steps, STALLED, outcome)
    outcome = where(finished, FINISHED, where(crashed, CRASHED, outcome))
    cars.outcome = where(moved, outcome, cars.outcome)

    if world.reward_kind == _LAP:
        time_bonus = maximum(100.0 - 100.0 * STEP_SECONDS * steps / cars.time_limit, 0.0)
        return 100.0 * (best - before) / _race_length(world, cars) + where(finished, time_bonus, 0.0)
    if world.reward_kind == _CHECKPOINTS:
        return _checkpoint_score(cars, best) - _checkpoint_score(cars, before)
    return best - before


@inlined
def report(world: World, cars: Cars, first: int, reward: Lanes) -> None:
    """Write a pack's part of the step's results."""
    row, count, outcome = world.count, world.count - first, cars.outcome
    store(world.numbers, first, reward, count)
    store(world.numbers, first + row, cars.best / _race_length(world, cars), count)
    store(world.numbers, first + 2 * row, cars.lap_time, count)
    if world.traffic_slots:
        store(world.numbers, first + 3 * row, cars.passed, count)
    store(world.flags, first, (outcome >= FINISHED) & (outcome <= STALLED), count)
    store(world.flags, first + row, (outcome == TIMED_OUT) | (cars.steps >= world.max_steps), count)
    store(world.flags, first + 2 * row, outcome == (TIMED_OUT if world.laps == math.inf else FINISHED), count)
    store(world.flags, first + 3 * row, outcome == CRASHED, count)
