"""Adapters between single and vector environments, so that either kind of wrapper runs on either engine."""

from collections.abc import Callable
from typing import SupportsFloat, TypeAlias

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, HasTelemetry, Info, Observation, Passive, SingleEnv, cores_of
from trainers.environments.infos import per_env

Step: TypeAlias = tuple[Observation, SupportsFloat, bool, bool, Info]
VectorStep: TypeAlias = tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]
Seeds: TypeAlias = int | list[int | None] | None


class _Parking(gymnasium.Wrapper[Observation, Action, Observation, Action], Passive):
    """Idles after an episode ends. It hides the end flags, since SyncVectorEnv refuses to step past them."""

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        self.terminated = self.truncated = False
        return self.env.reset(seed=seed, options=options or None)

    def step(self, action: Action) -> Step:
        reward: SupportsFloat = 0.0
        if not (self.terminated or self.truncated):
            self._observation, reward, self.terminated, self.truncated, self._info = self.env.step(action)
        return self._observation, reward, False, False, self._info


class SerialVectorEnv(SyncVectorEnv):
    """Steps single environments in turn, behaving as a batch engine does with autoreset disabled.

    A finished one repeats its last results, with reward 0, until a `reset_mask` restarts it. Vector wrappers can
    read the environments' attributes here: arrays are stacked, and any other value is the first environment's.
    """

    envs: list[_Parking]  # type: ignore[assignment]

    def __init__(self, make: Callable[[], SingleEnv], count: int) -> None:
        super().__init__([lambda: _Parking(make())] * count, autoreset_mode=AutoresetMode.DISABLED)
        self.metadata = dict(self.metadata)
        self.spec = self.envs[0].unwrapped.spec
        if len({id(core) for core in cores_of(self)}) < count:
            raise InputError("the environment function must make a new environment each time that it is called")

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Observation, Info]:
        # The base class takes `reset_mask` out of the dict, which the wrappers above still need.
        return super().reset(seed=seed, options=options and dict(options))

    def step(self, actions: Action) -> VectorStep:
        observations, rewards, _, _, info = super().step(actions)
        terminated = np.array([env.terminated for env in self.envs], bool)
        truncated = np.array([env.truncated for env in self.envs], bool)
        return observations, rewards, terminated, truncated, info

    def telemetry(self) -> dict[str, np.ndarray]:
        """Return the telemetry of all the environments, as an array for each name."""
        if not isinstance(self.envs[0].unwrapped, HasTelemetry):
            raise InputError(f"{type(self.envs[0].unwrapped).__name__} has no telemetry")
        rows = [env.unwrapped.telemetry() for env in self.envs]  # type: ignore[attr-defined]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def __getattr__(self, name: str) -> object:
        if name.startswith("_") or name == "envs":
            raise AttributeError(name)
        values = [getattr(env.unwrapped, name) for env in self.envs]
        if callable(values[0]) and len(values) > 1:
            raise AttributeError(f"each environment has its own {name}; use call({name!r})")
        return np.stack(values) if isinstance(values[0], np.ndarray) else values[0]


class SingleOfVector(gymnasium.Env[Observation, Action]):
    """Presents a vector environment of size one as an ordinary environment."""

    def __init__(self, vector: VectorEnv) -> None:
        self._vector = vector
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        self.spec = self.unwrapped.spec

    @property
    def unwrapped(self) -> SingleEnv:
        return cores_of(self._vector)[0]  # type: ignore[return-value]

    def _first(self, observations: Observation) -> Observation:
        return next(iterate(self._vector.observation_space, observations))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        observations, info = self._vector.reset(seed=seed, options=options)
        return self._first(observations), per_env(info, 1)[0]

    def step(self, action: Action) -> Step:
        observations, rewards, terminated, truncated, info = self._vector.step(np.asarray(action)[None])
        return (
            self._first(observations),
            float(rewards[0]),
            bool(terminated[0]),
            bool(truncated[0]),
            per_env(info, 1)[0],
        )

    def close(self) -> None:
        self._vector.close()
