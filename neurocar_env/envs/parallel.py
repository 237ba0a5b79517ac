"""Several cars in one world, as a PettingZoo environment on the pymunk engine."""

import copy
import itertools
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv

from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, Info, Observation, Options
from neurocar_env.envs.base import METADATA
from neurocar_env.envs.one_world import OneWorld
from neurocar_env.envs.world_state import state_labels, state_space, world_state
from neurocar_env.sim.car.controls import action_space
from neurocar_env.sim.pixels.sensor import with_pixels

Step: TypeAlias = tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]]


class DrivingParallelEnv(OneWorld, ParallelEnv[str, Observation, Action]):
    """A race as a PettingZoo environment. Each agent (`car_0`, `car_1`, ...) leaves `agents` when its episode ends.

    Args:
        **options: the fields of `Config`.

    Attributes:
        state_space: the space of `state()`.
        state_labels: a name for each value of `state()`.
    """

    metadata = {**METADATA, "name": "neurocar_v0"}  # noqa: RUF012
    _np_random = None
    _np_random_seed = None

    def __init__(self, **options: object) -> None:
        super().__init__(options)
        self.possible_agents = [f"car_{number}" for number in range(self.config.cars)]
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: copy.deepcopy(self._one_observation_space()) for agent in self.possible_agents
        }
        self.action_spaces = {agent: action_space(self.config.actions) for agent in self.possible_agents}
        self.state_space = state_space(self.config)
        self.state_labels = state_labels(self.config)

    def state(self) -> np.ndarray:
        """Return the whole world for a centralised critic: the same values for each agent and then each opponent."""
        if not self._sim.started:
            raise ResetNeeded("call reset() before state()")
        return world_state(self._sim)

    def observation_space(self, agent: str) -> Space[Observation]:
        """Return an agent's observation space. All agents have equal ones."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Action]:
        """Return an agent's action space. All agents have equal ones."""
        return self.action_spaces[agent]

    @property
    def pose(self) -> np.ndarray:
        """The cars' x, y and heading, one row for each of `possible_agents`."""
        return self._sim.poses()

    def telemetry(self) -> dict[str, np.ndarray]:
        """Return the cars' state by name, with a value for each of `possible_agents`; see docs/environments.md."""
        return self._telemetry_columns()

    def reset(
        self, seed: int | None = None, options: Options | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        """Start a race. `options` may give a `pose` and a `speed`, a row a car; PettingZoo asks that others pass."""
        self._start_episode(seed, options or {})
        observations, *_, infos = self._results()
        return observations, infos

    def step(self, actions: Mapping[str, Action]) -> Step:
        """Drive for `action_repeat` simulation steps. It needs an action for each of `agents`."""
        if unknown := actions.keys() - set(self.possible_agents):
            raise InputError(f"there is no agent {unknown.pop()!r}; they are car_0 to {self.possible_agents[-1]}")
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise InputError(f"there is no action for {missing[0]}, which is still driving")
        shape = self.action_spaces["car_0"].shape or ()
        idle = np.zeros(shape)
        rows = np.stack(
            [self._as_array(actions[agent] if agent in self.agents else idle, shape) for agent in self.possible_agents]
        )
        if not self.agents:
            return {}, {}, {}, {}, {}
        if not (self._engine.step_among(self._frozen, rows) if self._frozen else self._engine.step(rows)):
            raise self._invalid(rows)
        return self._results()

    def _results(self) -> Step:
        """Return the results of the agents that were driving, and drop those that have ended."""
        if self.render_mode == "human":
            self.render()
        pictures = self.pictures()
        step: Step = {}, {}, {}, {}, {}
        observations, rewards, terminated, truncated, infos = step
        for car in np.flatnonzero(self._running).tolist():
            agent = self.possible_agents[car]
            vector, rewards[agent], terminated[agent], truncated[agent], infos[agent] = self._engine.results(car)
            observations[agent] = vector if pictures is None else with_pixels(pictures[car].copy(), vector)
            self._running[car] = not (terminated[agent] or truncated[agent])
        self.agents = list(itertools.compress(self.possible_agents, self._running))
        return step

    def _place_bodies(self) -> None:
        super()._place_bodies()
        self.agents = list(itertools.compress(self.possible_agents, self._running))


def parallel_env(cars: int = 4, **options: object) -> DrivingParallelEnv:
    """Return a race of `cars` agents, as a PettingZoo `ParallelEnv`. The options are those of `gym.make`."""
    return DrivingParallelEnv(cars=cars, **options)
