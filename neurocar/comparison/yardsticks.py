"""The rows of a comparison that need no training."""

import logging
from collections.abc import Sequence

import numpy as np

import neurocar_env
from neurocar.comparison.entries import Entry, tested
from neurocar.drivers import Driver, suits_rule_based
from neurocar.experiments import driving_core
from neurocar_base.errors import InputError
from neurocar_env.envs.frozen import SENSORS_AND_ACTIONS
from trainers import TEST_SEED, EnvDescription

# What a driver keeps in a comparison. The noise is part of the task, and so the same for every row.
_KEPT = set(SENSORS_AND_ACTIONS) - {"sensor_noise"}


def task_for(own: EnvDescription, task: EnvDescription) -> EnvDescription:
    """Return the task with the sensors and actions of `own`, the environment that a driver was trained in."""
    if own == EnvDescription() or task.factory or not issubclass(task.core_type, neurocar_env.Driving):
        return task
    return task.without(*_KEPT).changed({key: value for key, value in own.options.items() if key in _KEPT})


def fixed_rows(drivers: Sequence[Driver], task: EnvDescription, episodes: int) -> list[Entry]:
    """Test ready-made drivers on the comparison's task, and return their entries."""
    rows = []
    for driver in drivers:
        if missing := [name for name in driver.env.wrappers if name not in task.wrappers]:
            raise InputError(f"{driver.name} was trained with the wrapper {missing[0]}; add it: --wrapper {missing[0]}")
        if driver.env.factory and not task.factory:
            raise InputError(f"{driver.name} was trained in what {driver.env.factory} made; pass that as env=")
        with task_for(driver.env, task).single("test") as built:
            rows.append(tested(Entry(driver.name), driver.policy_for(built), built, episodes))
            if driver.champion and (core := driving_core(built)):
                _say_what_is_new(driver, core.config)
    return rows


def _say_what_is_new(driver: Driver, task: neurocar_env.Config) -> None:
    """Warn that a champion is tested at another control rate, or in another car, than it was trained with."""
    options = {**driver.env.defaults, **driver.env.options} if driver.env.id and not driver.env.factory else None
    if options is None:
        return
    own = neurocar_env.Config.parse({key: options[key] for key in options.keys() & {"steps_per_second", "car"}})
    log = logging.getLogger("neurocar")
    if own.steps_per_second != task.steps_per_second:
        log.warning(
            f"{driver.name} was trained at {own.steps_per_second} steps a second, "
            f"and is tested at the task's {task.steps_per_second}."
        )
    if own.car.model_dump() != task.car.model_dump():
        log.warning(f"{driver.name} was trained in another car, and is tested in the task's.")


def yardsticks(task: EnvDescription, episodes: int) -> list[Entry]:
    """Return entries for a random driver and, for cars, the rule-based driver and the reference lap."""
    with task.single("test") as env:
        env.action_space.seed(0)
        rows = [tested(Entry("random driver"), lambda _: env.action_space.sample(), env, episodes)]
        if suits_rule_based(env):
            rows.append(tested(Entry("rule-based driver"), neurocar_env.RuleBasedDriver(env), env, episodes))
        if core := driving_core(env):
            laps = []
            for seed in range(TEST_SEED, TEST_SEED + episodes):
                env.reset(seed=seed)
                laps.append(neurocar_env.reference_lap(core.track, core.config.car))
            seconds = float(np.mean([lap.seconds for lap in laps]))
            trace = np.column_stack([laps[0].line, laps[0].speeds]).tolist()
            rows.append(Entry("reference lap", lap_time=seconds, lap_ratio=1.0, trace=trace))
    return rows
