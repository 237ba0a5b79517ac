"""The two ways in which a race moves its cars: a driver in its own environment, or several on one road."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import SupportsFloat

import numpy as np

from neurocar.drivers import Driver
from neurocar.racing.env_cars import EnvCars
from neurocar.racing.racers import Racer
from neurocar.racing.rules import has_own_code, options_of
from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, Info, Observation, Options, Policy, Resets, SingleEnv
from neurocar_env import Config, Driving, DrivingParallelEnv, Lens, parallel_env
from neurocar_env.envs.frozen import SENSORS_AND_ACTIONS

_AS_GHOSTS = "to race as ghosts, leave out env.contact and set env.opponents=0"


class _RepeatingPolicy:
    """Asks a policy once in `steps` calls, and repeats its action in between."""

    def __init__(self, policy: Policy, steps: int) -> None:
        self._policy = policy
        self._steps = steps
        self._calls = 0

    def reset(self) -> None:
        self._calls = 0
        if isinstance(self._policy, Resets):
            self._policy.reset()

    def __call__(self, observation: Observation) -> Action:
        if self._calls % self._steps == 0:
            self._action = self._policy(observation)
        self._calls += 1
        return self._action


def _begin(racer: Racer, observation: Observation, info: Info) -> None:
    racer.total_reward = 0.0
    _record(racer, observation, 0.0, False, False, info)


def _record(
    racer: Racer, observation: Observation, reward: SupportsFloat, terminated: bool, truncated: bool, info: Info
) -> None:
    racer.observation, racer.info = observation, info
    racer.reward = float(reward)
    racer.total_reward += racer.reward
    racer.terminated, racer.truncated = bool(terminated), bool(truncated)
    racer.running = not (terminated or truncated)


class World(ABC):
    """One road with the cars that can meet on it."""

    env: SingleEnv | DrivingParallelEnv  # which is stepped
    core: Driving  # that, unwrapped
    racers: list[Racer]  # those that have a driver
    strangers: Sequence[str] = ()  # the names of the drivers that were trained in another car than the road's

    @abstractmethod
    def reset(self, seed: int, options: Options) -> None:
        """Begin an episode. `options` are those of the environment's `reset`, with a row for each driver."""

    @abstractmethod
    def step(self) -> None:
        """Let one simulation step pass. At least one driver must be running."""


class OwnWorld(World):
    """One driver in the environment that it is tested in, with its wrappers and opponents."""

    env: SingleEnv

    def __init__(self, driver: Driver) -> None:
        described = driver.env
        repeat = {**described.defaults, **described.options}.get("action_repeat")
        if has_own_code(described) or "max_episode_steps" in described.options or not isinstance(repeat, int):
            repeat = 1
        else:  # repeating the action here gives the same episode, and shows each of its steps
            described = described.changed({"action_repeat": 1})
        self.env = described.single("test")
        self._policy = _RepeatingPolicy(driver.policy_for(self.env), repeat)
        self.core = EnvCars(self.env).cores[0]
        self.racers = [Racer(driver.name, driver, self.env)]

    def reset(self, seed: int, options: Options) -> None:
        """Begin an episode, with no memory of the last one."""
        self._policy.reset()
        own = {name: np.asarray(rows)[0] for name, rows in options.items()}
        _begin(self.racers[0], *self.env.reset(seed=seed, options=own or None))
        self._steps_owed = 0
        self._steps_per_action = 0

    def step(self) -> None:
        """Let one simulation step pass. Under a wrapper that repeats actions, only some calls take an action."""
        self._steps_owed += 1
        if self._steps_owed <= 0:
            return
        before = None if self._steps_per_action else self._steps_taken()
        (racer,) = self.racers
        _record(racer, *self.env.step(self._policy(racer.observation)))
        if before is not None:
            self._steps_per_action = max(self._steps_taken() - before, 1)
        self._steps_owed -= self._steps_per_action

    def _steps_taken(self) -> int:
        return round(self.core.snapshot().seconds[0] * self.core.config.steps_per_second)


class SharedWorld(World):
    """Drivers on one grid, behind any opponents. Each senses and acts through a `Lens` with its own options.

    Args:
        drivers: the first one's environment gives the track, the rules and the car.
        rules: options that replace those.
        in_order: whether the drivers start in their order. Otherwise driver i has car i, wherever the seed puts it.
    """

    env: DrivingParallelEnv

    def __init__(self, drivers: Sequence[Driver], rules: Options, in_order: bool) -> None:
        for driver in drivers:
            if has_own_code(driver.env):
                raise InputError(
                    f"{driver.name} needs its own code round its environment, so it races only as a ghost; "
                    "leave out env.contact, and set env.opponents=0"
                )
        own_options = [options_of(driver.env) for driver in drivers]
        configs = [Config.parse(options) for options in own_options]
        common = {name: value for name, value in {**own_options[0], **rules}.items() if name not in SENSORS_AND_ACTIONS}
        common["reverse_gear"] = any(config.has_reverse_gear for config in configs)
        common.pop("cars", None)
        self.env = self.core = parallel_env(len(drivers), **common)
        road, strangers = self.core.config, []
        host = drivers[0].env
        replace(host, options={**host.options, "opponents": road.opponents}).give_opponents(self.env)
        for driver, options, config in zip(drivers, own_options, configs, strict=True):
            # The rule-based driver suits any car and rate. Another policy is tied to those that its environment names.
            tied = {"steps_per_second", "car"} if driver.champion else options.keys() if driver.policy else set()
            if "steps_per_second" in tied and config.steps_per_second != road.steps_per_second:
                raise InputError(
                    f"{driver.name} needs {config.steps_per_second} steps a second, and this shared road has "
                    f"{road.steps_per_second}; {_AS_GHOSTS}, or set env.steps_per_second for all"
                )
            if "car" in tied and config.car.model_dump() != road.car.model_dump():
                strangers.append(driver.name)
        self.strangers = strangers
        self._in_order = in_order
        limit = drivers[0].env.options.get("max_episode_steps")
        self._most_steps = limit * configs[0].action_repeat if isinstance(limit, int) and limit > 0 else math.inf

        senses = [{name: getattr(config, name) for name in SENSORS_AND_ACTIONS} for config in configs]
        lenses = {index: Lens(self.core, senses[index]) for index in set(map(senses.index, senses))}
        self._lenses = [lenses[senses.index(options)] for options in senses]
        self.racers = [Racer(driver.name, driver, lens.env) for driver, lens in zip(drivers, self._lenses, strict=True)]
        self._policies = [
            _RepeatingPolicy(_policy_of(driver, racer, lens), config.action_repeat)
            for driver, racer, lens, config in zip(drivers, self.racers, self._lenses, configs, strict=True)
        ]

    def reset(self, seed: int, options: Options) -> None:
        """Put every car on the grid, and give each driver its car."""
        _, infos = self.env.reset(seed=seed, options=options)
        self._steps = 0
        by_grid = self._in_order and not options
        cars = np.argsort(self.core.snapshot().position).tolist() if by_grid else range(len(self.racers))
        for car, racer, lens, policy in zip(cars, self.racers, self._lenses, self._policies, strict=True):
            policy.reset()
            racer.car = car
            _begin(racer, lens.observe(car), infos[self.env.possible_agents[car]])

    def step(self) -> None:
        """Ask each running driver for its action, and move all cars by one simulation step."""
        running = {
            self.env.possible_agents[racer.car]: (racer, lens, policy)
            for racer, lens, policy in zip(self.racers, self._lenses, self._policies, strict=True)
            if racer.running
        }
        actions = {
            agent: lens.controls(policy(racer.observation), racer.car)
            for agent, (racer, lens, policy) in running.items()
        }
        _, rewards, terminated, truncated, infos = self.env.step(actions)
        self._steps += 1
        for agent, (racer, lens, _) in running.items():
            is_cut = truncated[agent] or self._steps >= self._most_steps
            _record(racer, lens.observe(racer.car), rewards[agent], terminated[agent], is_cut, infos[agent])


def _policy_of(driver: Driver, racer: Racer, lens: Lens) -> Policy:
    policy = driver.policy_for(lens.env)  # type: ignore[arg-type]
    # The rule-based driver gives a row for every car of the lens.
    return policy if driver.policy is not None else lambda observation: policy(observation)[racer.car]
