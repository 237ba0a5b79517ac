"""Several cars in one world, as a PettingZoo environment on the pymunk engine."""

import copy
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from gymnasium import Space
from pettingzoo import ParallelEnv

from neurocar_base.errors import InputError
from neurocar_base.observations import copy_of
from neurocar_base.protocols import Action, Info, Observation, Options
from neurocar_env.config import Config
from neurocar_env.envs.base import METADATA, TELEMETRY_NAMES, Driving
from neurocar_env.envs.shared_road import Results, SharedRoad
from neurocar_env.sim.car.controls import action_space
from neurocar_env.sim.memory import RUNNING
from neurocar_env.sim.simulation import Simulation

Step: TypeAlias = tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]]


class DrivingParallelEnv(Driving, ParallelEnv[str, Observation, Action]):
    """The agents are `car_0`, `car_1` and so on. Each leaves `agents` when its own episode ends.

    Args:
        **options: the fields of `Config`.
    """

    metadata = {**METADATA, "name": "neurocar_v0"}  # noqa: RUF012
    _REBUILT = (*Driving._REBUILT, "_road")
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

    def _simulate(self, given: Config) -> Simulation:
        return Simulation(given, given.cars)

    def _build(self, given: Config) -> None:
        super()._build(given)
        self._road = SharedRoad(self._sim)

    def observation_space(self, agent: str) -> Space[Observation]:
        """Alike for all, and the same object each time."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Action]:
        """Alike for all, and the same object each time."""
        return self.action_spaces[agent]

    @property
    def pose(self) -> np.ndarray:
        """x, y and heading, one row for each of `possible_agents`."""
        return self._poses()

    def telemetry(self) -> dict[str, np.ndarray]:
        """The cars' state by name, with a value for each of `possible_agents`; see docs/environments.md."""
        return dict(zip(TELEMETRY_NAMES, self._sim.telemetry(), strict=True)) | self._sim.drawn_builds()

    def reset(
        self, seed: int | None = None, options: Options | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        """Start a race. `options` may give a `pose` and a `speed`, a row a car; PettingZoo asks that others pass."""
        self._restart_world(seed, options or {})
        results = self._road.look()
        self._take_up_state()
        observations, *_, infos = self._by_agent(results)
        return observations, infos

    def step(self, actions: Mapping[str, Action]) -> Step:
        """Drive for 1/30 s, `action_repeat` times. It needs an action for each of `agents`."""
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
        if (results := self._road.drive(rows)) is None:
            raise self._invalid(rows)
        step = _, _, terminated, truncated, _ = self._by_agent(results)
        self.agents = [agent for agent in self.agents if not (terminated[agent] or truncated[agent])]
        return step

    def _by_agent(self, results: Results) -> Step:
        if self.render_mode == "human":
            self.render()
        observations = self._sight.observe(results.observations) if self._sight else results.observations
        cars = {agent: self.possible_agents.index(agent) for agent in self.agents}
        return (
            {agent: copy_of(observations, car) for agent, car in cars.items()},
            {agent: results.rewards[car] for agent, car in cars.items()},
            {agent: results.terminated[car] for agent, car in cars.items()},
            {agent: results.truncated[car] for agent, car in cars.items()},
            {agent: results.infos[car] for agent, car in cars.items()},
        )

    def _take_up_state(self) -> None:
        self._road.place_bodies()
        running = self._sim.field("outcome") == RUNNING
        self.agents = [agent for agent, is_running in zip(self.possible_agents, running, strict=True) if is_running]

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        """Carry on from what `get_state` returned, here or in an environment with the same options."""
        super().set_state(state)
        self._take_up_state()

    def render(self) -> np.ndarray | None:
        """A frame that follows the first car that is still driving; in "human" mode it is shown in a window."""
        car = self.possible_agents.index(self.agents[0]) if self.agents else 0
        frames = self._draw(range(car, car + 1)) if self.render_mode else []
        return frames[0] if frames else None

    def close(self) -> None:
        """Close the window, if there is one."""
        self._close_view()


def parallel_env(cars: int = 4, **options: object) -> DrivingParallelEnv:
    """A race of `cars` agents, as a PettingZoo `ParallelEnv`. The options are those of `gym.make`."""
    return DrivingParallelEnv(cars=cars, **options)
