"""The environment of `gym.make`: one car, moved by pymunk."""

import gymnasium
import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, Info, Observation, Options
from neurocar_env.config import Config
from neurocar_env.envs.base import FLOAT32, METADATA
from neurocar_env.envs.one_world import OneWorld
from neurocar_env.envs.pymunk_engine import Step
from neurocar_env.sim.car.controls import action_space
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.starts import START_OPTIONS
from neurocar_env.sim.telemetry import TELEMETRY_NAMES


class DrivingEnv(OneWorld, gymnasium.Env[Observation, Action]):
    """Drive one car round a track. docs/environments.md describes actions, observations, reward and subclassing.

    Args:
        **options: the fields of `Config`.

    Raises:
        ValueError: for an option that is unknown or out of range, or a track that cannot be used.
    """

    metadata = METADATA

    def __init__(self, **options: object) -> None:
        super().__init__(options)
        self.observation_space = self._one_observation_space()
        self.action_space = action_space(self.config.actions)
        self._action_shape = self.action_space.shape or ()

    def _simulate(self, given: Config) -> Simulation:
        if given.cars > 1:
            raise InputError(
                f"gym.make gives one car, not {given.cars}: use neurocar_env.parallel_env(cars={given.cars}), "
                f"gym.make_vec with its default vectorization_mode, or opponents={given.cars - 1}"
            )
        return super()._simulate(given)

    def scenario_count(self) -> int | None:
        """Return the number of different episodes: one a track, or None if the seed decides more than the track."""
        return self._count_scenarios()

    def telemetry(self) -> dict[str, float]:
        """Return the car's state by name, in SI units; see docs/environments.md."""
        values = dict(zip(TELEMETRY_NAMES, self._sim.telemetry()[:, 0].tolist(), strict=True))
        if self.config.car_ranges:
            values |= {name: column.item() for name, column in self._sim.drawn_builds().items()}
        return values

    @property
    def pose(self) -> np.ndarray:
        """The car's x, y and heading."""
        return self._sim.poses()[0]

    def reset(self, *, seed: int | None = None, options: Options | None = None) -> tuple[Observation, Info]:
        """Start the first episode of `seed`, or else the next one. `options` may give a `pose` and a `speed`."""
        if unknown := (options or {}).keys() - set(START_OPTIONS):
            raise InputError(f"reset's options are 'pose' and 'speed', and it got {', '.join(map(repr, unknown))}")
        self._start_episode(seed, options or {})
        observation, *_, info = self._results()
        return observation, info

    def step(self, action: Action) -> Step:
        """Drive for `action_repeat` simulation steps. After the episode's end, it repeats its results with reward 0."""
        is_usual = type(action) is np.ndarray and action.dtype is FLOAT32 and action.shape == self._action_shape
        if not (is_usual and self._running[0] and action.flags.carray):
            action = self._as_array(action, self._action_shape)
        if not self._running[0]:
            self._engine.observe()
        elif not (self._engine.step_among(self._frozen, action) if self._frozen else self._engine.step(action)):
            raise self._invalid(action)
        return self._results()

    def _results(self) -> Step:
        results = self._engine.results(0)
        if results[2] or results[3]:
            self._running = [False]
        if self._pixels:
            results = self._pixels.observe_one(results[0]), *results[1:]
        if self.render_mode == "human":
            self.render()
        return results
