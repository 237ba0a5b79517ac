"""The rewards. Each is one entry here, from which the `reward` option and the kernel's choice follow.

A reward is called once progress and the ending are settled. `before` is `cars.best` as it was before the step.
Whatever it gives a car that did not take the step is dropped.
"""

from collections.abc import Callable
from typing import TypeAlias

from neurocar_base.simd.flow import switch
from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, floor, maximum, splat, where
from neurocar_env.car import GRAVITY
from neurocar_env.sim.car.dynamics import side_acceleration
from neurocar_env.sim.lookup import first_of
from neurocar_env.sim.memory import CRASHED, FINISHED, STALLED, Batch, Builds, Cars
from neurocar_env.sim.task.progress import race_length, succeeded

Reward: TypeAlias = Callable[[Batch, Cars, Lanes], Lanes]

CHECKPOINT_GAP = 50.0  # m, roughly: a lap has a whole number of them
REWARDS: dict[str, Reward] = {}
call_reward = switch(REWARDS.values)


def reward(name: str) -> Callable[[Reward], Reward]:
    """Make the decorated function the reward of this name."""

    def register(code: Reward) -> Reward:
        REWARDS[name] = inlined(code)
        return REWARDS[name]

    return register


@inlined
def penalty(batch: Batch, cars: Cars) -> Lanes:
    """Return what a step that ends in a crash or a stall costs, under any reward."""
    return where(cars.outcome == CRASHED, batch.crash_penalty, where(cars.outcome == STALLED, batch.stall_penalty, 0.0))


@inlined
def sideways_charge(batch: Batch, builds: Builds, cars: Cars) -> Lanes:
    """Return what a step costs for turning harder than the limit, under any reward."""
    limit = splat(batch.sideways_limit) if batch.sideways_limit else builds.grip * GRAVITY
    return maximum(abs(side_acceleration(cars)) - limit, 0.0) * (batch.sideways_penalty * batch.step_seconds)


@inlined
def _race_distances(cars: Cars, before: Lanes) -> tuple[Lanes, Lanes]:
    """Return the distance past the start line after the step, and the distance that has been paid for already.

    The way from a grid up to the line earns nothing. An open road's grid is past the line, so the first step pays it.
    """
    return maximum(cars.best, 0.0), where(cars.steps > 1.0, maximum(before, 0.0), 0.0)


@reward("lap")
def _lap(batch: Batch, cars: Cars, before: Lanes) -> Lanes:
    """100 for the race's distance, and at the finish up to 100 for the time that is left."""
    time_bonus = maximum(100.0 - 100.0 * batch.step_seconds * cars.steps / cars.time_limit, 0.0)
    now, paid = _race_distances(cars, before)
    return 100.0 * (now - paid) / race_length(batch, cars) + where(cars.outcome == FINISHED, time_bonus, 0.0)


@inlined
def _checkpoint_score(cars: Cars, distance: Lanes) -> Lanes:
    count = distance / cars.checkpoint_gap
    return 50.0 * (count + floor(count + 1e-9))


@reward("checkpoints")
def _checkpoints(batch: Batch, cars: Cars, before: Lanes) -> Lanes:
    """100 a checkpoint, and up to 50 on the way to the next."""
    now, paid = _race_distances(cars, before)
    return _checkpoint_score(cars, now) - _checkpoint_score(cars, paid)


@reward("distance")
def _distance(batch: Batch, cars: Cars, before: Lanes) -> Lanes:
    """Metres of new progress."""
    return cars.best - before


@inlined
def _share_behind(batch: Batch, cars: Cars) -> Lanes:
    behind = batch.world_size - batch.race.racers[first_of(batch, cars) // WIDTH].position
    return behind * (1.0 / (batch.world_size - 1))


@reward("race")
def _race(batch: Batch, cars: Cars, before: Lanes) -> Lanes:
    """As `lap`, and on success up to 100 more: for the share of the others that are behind."""
    earned = _lap(batch, cars, before)
    if batch.world_size == 1:
        return earned
    return earned + where(succeeded(batch, cars), 100.0 * _share_behind(batch, cars), 0.0)


@reward("lead")
def _lead(batch: Batch, cars: Cars, before: Lanes) -> Lanes:
    """As `distance`, and up to as much again for the share that is behind: a pass pays at once."""
    earned = _distance(batch, cars, before)
    if batch.world_size == 1:
        return earned
    return earned * (1.0 + _share_behind(batch, cars))
