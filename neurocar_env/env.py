"""The environment of `gym.make`: one car, moved by pymunk."""

import functools
from typing import Any

import gymnasium
import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.base import FLOAT32, METADATA, Driving
from neurocar_env.pymunk_world import PymunkWorld
from neurocar_env.sim.controls import action_space
from neurocar_env.sim.records import FOLLOW, JUDGE, RUNNING, STEP_SECONDS, TOUCHED
from neurocar_env.sim.step import follow_one, push_one
from neurocar_env.sim.traffic import EMPTY

_WORLDS_KEPT = 8
_NO_MOTION = (0.0,) * 6


class DrivingEnv(Driving, gymnasium.Env[np.ndarray, Any]):
    """Drive one car round a track. docs/environments.md describes actions, observations, reward and options."""

    metadata = METADATA

    def __init__(self, **options: Any) -> None:
        self._set_up(options, 1)
        self.observation_space = self._sim.observation_space
        self.action_space = action_space(self.config.actions)
        self._sim.world.set(numbers=np.zeros(4), flags=np.zeros(4, bool))
        self._worlds = functools.lru_cache(_WORLDS_KEPT)(functools.partial(PymunkWorld, car=self.config.car))
        self._action_shape, self._size = self.action_space.shape, len(self.observation_labels)
        self._jobs = (FOLLOW,) * (self._sim.substeps - 1) + (FOLLOW | JUDGE,)
        self._substep = STEP_SECONDS / self._sim.substeps
        self._running = False

    @property
    def pose(self) -> np.ndarray:
        """x, y and heading."""
        return self._poses()[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if options:
            raise InputError(f"reset takes no options, and got {', '.join(map(repr, options))}")
        super().reset(seed=seed)
        if seed is not None or not self._sim.started:
            self._sim.reseed(0, int(self.np_random.integers(2**63)) if seed is None else seed % 2**64)
        self._sim.restart(np.ones(1, bool))
        observation, *_, info = self._results(0, *_NO_MOTION)
        self._enter_world()
        if self.render_mode == "human":
            self.render()
        return observation, info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        usual = type(action) is np.ndarray and action.dtype is FLOAT32 and action.shape == self._action_shape
        if not (usual and self._running and action.flags.carray):
            action = self._as_array(action, self._action_shape or ())
            if not self._running:
                return self._results(0, *_NO_MOTION)
        sim, world = self._sim, self._world
        body = world.body
        for job in self._jobs:
            valid, force, torque = push_one(sim.address, sim.kernel, action)
            if not valid:
                raise self._invalid(action)
            body.force, body.torque = force, torque
            world.space.step(self._substep)
            if world.contacts:
                job = FOLLOW | JUDGE | TOUCHED
            results = self._results(job, *body.position, body.angle, *body.velocity, body.angular_velocity)
            if world.contacts:
                break
        if self.render_mode == "human":
            self.render()
        return results

    def _results(self, job: int, *motion: float) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        sim, observation = self._sim, np.empty(self._size, FLOAT32)
        reward, progress, lap_time, passed, terminated, truncated, success, crashed = follow_one(
            sim.address, sim.kernel, job, observation, *motion
        )
        self._running = not (terminated or truncated)
        info = {"progress": progress, "is_success": success, "crashed": crashed, "lap_time": lap_time}
        if sim.traffic_slots:
            info["cars_passed"] = passed
        return observation, reward, terminated, truncated, info

    def _enter_world(self) -> None:
        """Put pymunk's bodies where the simulation's state says they are."""
        sim, car = self._sim, self._sim.cars[0]
        self._world = self._worlds(self.track)
        self._world.place_car(*(float(car[name][0]) for name in ("x", "y", "heading", "vx", "vy", "yaw_rate")))
        if self.track.lanes:
            centres = sim.traffic[0].T.astype(float)
            travelled = sim.traffic_speed * float(car["clock"][0])
            self._world.place_traffic(centres[centres[:, 1] != EMPTY], travelled, sim.traffic_speed)
        self._running = bool(car["outcome"][0] == RUNNING)

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        super().set_state(state)
        self._enter_world()

    def render(self) -> Any:
        frames = self._draw(range(1)) if self.render_mode else []
        return frames[0] if frames else None

    def close(self) -> None:
        self._close_view()
        self._worlds.cache_clear()
