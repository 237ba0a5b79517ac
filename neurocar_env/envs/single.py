"""The environment of `gym.make`: one car, moved by pymunk."""

import functools
from typing import TypeAlias

import gymnasium
import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.protocols import STEPS_KEY, Action, Info, Observation, Options
from neurocar_env.config import Config
from neurocar_env.envs.base import FLOAT32, METADATA, TELEMETRY_NAMES, Driving
from neurocar_env.envs.pymunk import PymunkWorld
from neurocar_env.envs.shared_road import Results, SharedRoad
from neurocar_env.sim.car.controls import action_space
from neurocar_env.sim.entry_points import follow_one, push_one
from neurocar_env.sim.memory import FOLLOW, JUDGE, OBSERVE_ONLY, RUNNING, STEP_SECONDS, TOUCHED
from neurocar_env.sim.results import FLAG_ROWS, NUMBER_ROWS
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.starts import START_OPTIONS

_SPACES_KEPT = 8
_NO_MOTION = (0.0,) * 6

Step: TypeAlias = tuple[Observation, float, bool, bool, Info]


class DrivingEnv(Driving, gymnasium.Env[Observation, Action]):
    """Drive one car round a track. docs/environments.md describes actions, observations, reward and subclassing.

    Args:
        **options: the fields of `Config`.

    Raises:
        ValueError: for an option that is unknown or out of range, or a track that cannot be used.
    """

    metadata = METADATA
    _REBUILT = (*Driving._REBUILT, "_world_on", "_world", "_shared")

    def __init__(self, **options: object) -> None:
        super().__init__(options)
        self.observation_space = self._one_observation_space()
        self.action_space = action_space(self.config.actions)
        self._action_shape = self.action_space.shape
        self._observation_size = len(self.observation_labels)

    def _simulate(self, given: Config) -> Simulation:
        if given.cars > 1:
            raise InputError(
                f"gym.make gives one car, not {given.cars}: use neurocar_env.parallel_env(cars={given.cars}), "
                f"gym.make_vec with its default vectorization_mode, or opponents={given.cars - 1}"
            )
        return Simulation(given, 1)

    def _build(self, given: Config) -> None:
        super()._build(given)
        self._sim.batch.set(numbers=np.zeros(NUMBER_ROWS), flags=np.zeros(FLAG_ROWS, bool))
        self._world_on = functools.lru_cache(_SPACES_KEPT)(functools.partial(PymunkWorld, car=given.car))
        self._substep_phases = (FOLLOW,) * (self._sim.substeps - 1) + (FOLLOW | JUDGE,)
        self._substep = STEP_SECONDS / self._sim.substeps
        self._shared = SharedRoad(self._sim) if given.opponents or given.contact == "solid" else None
        self._running = False

    def scenario_count(self) -> int | None:
        """How many different episodes there are: one a track, or None if the seed decides more."""
        return self._count_scenarios()

    def telemetry(self) -> dict[str, float]:
        """The car's state by name, in SI units; see docs/environments.md."""
        values = dict(zip(TELEMETRY_NAMES, self._sim.telemetry()[:, 0].tolist(), strict=True))
        if self.config.car_ranges:
            values |= {name: column.item() for name, column in self._sim.drawn_builds().items()}
        return values

    @property
    def pose(self) -> np.ndarray:
        """x, y and heading."""
        return self._poses()[0]

    def reset(self, *, seed: int | None = None, options: Options | None = None) -> tuple[Observation, Info]:
        """Start the first episode of `seed`, or else the next one. `options` may give a `pose` and a `speed`."""
        if unknown := (options or {}).keys() - set(START_OPTIONS):
            raise InputError(f"reset's options are 'pose' and 'speed', and it got {', '.join(map(repr, unknown))}")
        self._restart_world(seed, options or {})
        observation, *_, info = self._look()
        self._place_bodies()
        if self._sight:
            observation = self._sight.observe_one(observation)
        if self.render_mode == "human":
            self.render()
        return observation, info

    def step(self, action: Action) -> Step:
        """Drive for 1/30 s, `action_repeat` times. After the episode's end, it repeats its results with reward 0."""
        usual = type(action) is np.ndarray and action.dtype is FLOAT32 and action.shape == self._action_shape
        if not (usual and self._running and action.flags.carray):
            action = self._as_array(action, self._action_shape or ())
        if not self._running:
            results = self._look()
        elif self._shared:
            if (found := self._shared.drive(action)) is None:
                raise self._invalid(action)
            results = self._own(found)
        else:
            results = self._drive(action) if self.action_repeat == 1 else self._hold(action)
        if self._sight:
            results = self._sight.observe_one(results[0]), *results[1:]
        if self.render_mode == "human":
            self.render()
        return results

    def _look(self) -> Step:
        return self._own(self._shared.look()) if self._shared else self._results(OBSERVE_ONLY, *_NO_MOTION)

    def _own(self, results: Results) -> Step:
        self._running = not (results.terminated[0] or results.truncated[0])
        return (
            results.observations[0],
            results.rewards[0],
            results.terminated[0],
            results.truncated[0],
            results.infos[0],
        )

    def _hold(self, action: np.ndarray) -> Step:
        total = 0.0
        for _ in range(self.action_repeat):
            observation, reward, terminated, truncated, info = self._drive(action)
            total += reward
            if not self._running:
                break
        return observation, total, terminated, truncated, info

    def _drive(self, action: np.ndarray) -> Step:
        sim, world = self._sim, self._world
        body = world.bodies[0]
        for phases in self._substep_phases:
            valid, force, torque = push_one(sim.address, sim.kernel, action)
            if not valid:
                raise self._invalid(action)
            body.force, body.torque = force, torque
            world.space.step(self._substep)
            if world.contacts:
                phases = FOLLOW | JUDGE | TOUCHED
            results = self._results(phases, *body.position, body.angle, *body.velocity, body.angular_velocity)
            if world.contacts:
                break
        return results

    def _results(self, phases: int, *motion: float) -> Step:
        sim, observation = self._sim, np.empty(self._observation_size, FLOAT32)
        reward, progress, lap_time, passed, steps, terminated, truncated, success, crashed = follow_one(
            sim.address, sim.kernel, phases, observation, *motion
        )
        self._running = not (terminated or truncated)
        info = {"progress": progress, "is_success": success, "crashed": crashed, "lap_time": lap_time}
        if sim.traffic_slots:
            info["cars_passed"] = passed
        if self.action_repeat > 1:
            info[STEPS_KEY] = steps
        return observation, reward, terminated, truncated, info

    def _place_bodies(self) -> None:
        """Put pymunk's bodies where the simulation's state says they are."""
        if self._shared:
            self._shared.place_bodies()
        else:
            self._world = self._world_on(self.track)
            self._world.place(self._sim)
        self._running = bool(self._sim.cars["outcome"][0, 0] == RUNNING)

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        """Carry on from what `get_state` returned, here or in an environment with the same options."""
        super().set_state(state)
        self._place_bodies()

    def render(self) -> np.ndarray | None:
        """In "rgb_array" mode a frame; in "human" mode it is shown in a window."""
        frames = self._draw(range(1)) if self.render_mode else []
        return frames[0] if frames else None

    def close(self) -> None:
        """Free the window and pymunk's spaces."""
        self._close_view()
        self._world_on.cache_clear()
