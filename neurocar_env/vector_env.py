"""The environment of `gym.make_vec`: any number of cars, stepped by one compiled call."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from neurocar_base.errors import InputError
from neurocar_base.simd.kernels import unchecked
from neurocar_base.simd.threads import Threaded
from neurocar_env.base import FLOAT32, METADATA, Driving
from neurocar_env.sim.controls import action_space
from neurocar_env.sim.records import FOLLOW, JUDGE, MOVE, PUSH
from neurocar_env.sim.step import step_batch

_BOOL = np.dtype(bool)
_SUBSTEP = PUSH | MOVE | FOLLOW
_WHOLE_STEP = _SUBSTEP | JUDGE
_RAYS_A_THREAD = 1250  # less work than this does not repay waking a thread

Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]


class DrivingVectorEnv(Driving, VectorEnv):
    """Many independent cars under the rules of `DrivingEnv`.

    With autoreset disabled, a car whose episode has ended is parked at almost no cost: it repeats its last
    observation and flags, with reward 0, until a `reset_mask` restarts it.
    """

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        self.autoreset_mode, self._max_episode_steps = _parse_mode(autoreset_mode), max_episode_steps
        unlimited = max_episode_steps in (None, -1)
        if not (unlimited or (isinstance(max_episode_steps, int | np.integer) and max_episode_steps > 0)):
            raise InputError(f"max_episode_steps cannot be {max_episode_steps!r}: it should be a positive integer")
        next_step = self.autoreset_mode is AutoresetMode.NEXT_STEP
        self._set_up(options, num_envs, autoreset=next_step, max_steps=math.inf if unlimited else max_episode_steps)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.num_envs = count = self._sim.count
        self.single_observation_space = self._sim.observation_space
        self.single_action_space = action_space(self.config.actions)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)

        self._action_shape = (count, *(self.single_action_space.shape or ()))
        self._shapes = ((count, len(self.observation_labels)), (4 if self._sim.traffic_slots else 3, count), (4, count))
        self._no_actions = np.empty((0, *self._action_shape[1:]), FLOAT32)
        results = (np.empty((0, 0), dtype) for dtype in (FLOAT32, float, _BOOL))
        self._step_float32 = unchecked(step_batch, 0, 0, 0, self._no_actions, *results)
        shares = count * max(len(self.config.rays), 5) // _RAYS_A_THREAD
        self._threaded = Threaded(self._sim.kernel, self._sim.address, self._sim.packs, shares)
        self._in_one_call = shares < 2 and self._sim.substeps == 1
        self._same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        self._everyone = np.ones(count, bool)
        self._everyone.flags.writeable = False

    @property
    def pose(self) -> np.ndarray:
        """x, y and heading, one row a car."""
        return self._poses()

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        """Start new episodes. Car i gets `seed + i`, or its own entry of a list of seeds."""
        chosen = self._reset_mask(options or {})
        seeds, seeded = _spread_seeds(seed, self.num_envs)
        if isinstance(seed, int):
            super().reset(seed=seed)
        if not (self._sim.started or seeded.all()):
            self._sim.reseed(slice(None), self.np_random.integers(2**63, size=self.num_envs))
        self._sim.reseed(chosen & seeded, seeds[chosen & seeded])
        observations, info = self._restart(chosen)
        if self.render_mode == "human":
            self.render()
        return observations, _only(info, chosen)

    def _reset_mask(self, options: dict[str, Any]) -> np.ndarray:
        if unknown := options.keys() - {"reset_mask"}:
            raise InputError(f"reset's only option is 'reset_mask', and it got {', '.join(map(repr, unknown))}")
        mask = options.get("reset_mask", self._everyone)
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,)):
            raise InputError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        if not (self._sim.started or mask.all()):
            raise InputError("the first reset must include every car; leave out reset_mask")
        return mask

    def _restart(self, chosen: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        self._sim.restart(chosen)
        observations, *_, info = self._run(self._step_float32, 0, self._no_actions)
        return observations, info

    def step(self, actions: Any) -> Step:
        usual = type(actions) is np.ndarray and actions.dtype is FLOAT32 and actions.shape == self._action_shape
        if usual and self._sim.started and actions.flags.carray:
            results = self._run(self._step_float32, _WHOLE_STEP, actions)
        else:
            results = self._run(step_batch, _WHOLE_STEP, self._as_array(actions, self._action_shape))
        if self._same_step:
            results = self._restart_ended(*results)
        if self.render_mode == "human":
            self.render()
        return results

    def _run(self, step: Callable[..., bool], job: int, actions: np.ndarray) -> Step:
        sim, shapes, everyone = self._sim, self._shapes, self._everyone
        observations, numbers, flags = (np.empty(shapes[0], FLOAT32), np.empty(shapes[1]), np.empty(shapes[2], _BOOL))
        kernel = sim.kernel if self._in_one_call else 0
        if not step(sim.address, kernel, job, actions, observations, numbers, flags):
            raise self._invalid(actions)
        if not kernel:
            if job and sim.substeps > 1:
                sim.world.set(job=_SUBSTEP)
                for _ in range(sim.substeps - 1):
                    self._threaded()
                sim.world.set(job=job)
            self._threaded()
        info = {
            "progress": numbers[1],
            "_progress": everyone,
            "is_success": flags[2],
            "_is_success": everyone,
            "crashed": flags[3],
            "_crashed": everyone,
            "lap_time": numbers[2],
            "_lap_time": everyone,
        }
        if sim.traffic_slots:
            info["cars_passed"], info["_cars_passed"] = numbers[3].astype(np.int64), everyone
        return observations, numbers[0], flags[0], flags[1], info

    def _restart_ended(
        self, observations: np.ndarray, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray, info: Any
    ) -> Step:
        ended = terminated | truncated
        if not ended.any():
            return observations, rewards, terminated, truncated, info
        final = np.full(self.num_envs, None, object)
        for car in np.flatnonzero(ended).tolist():
            final[car] = observations[car].copy()
        fresh, fresh_info = self._restart(ended)
        fresh_info.update(final_obs=final, _final_obs=ended, final_info=_only(info, ended), _final_info=ended.copy())
        return fresh, rewards, terminated, truncated, fresh_info

    def render(self) -> Any:
        """In "rgb_array" mode a frame for each car."""
        frames = self._draw(range(self.num_envs)) if self.render_mode else []
        return tuple(frames) or None

    def close_extras(self, **_: Any) -> None:
        self._close_view()

    def _arguments(self) -> dict[str, Any]:
        engine = {"max_episode_steps": self._max_episode_steps, "autoreset_mode": self.autoreset_mode}
        return {"num_envs": self.num_envs, **engine, **super()._arguments()}


def _parse_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or str(mode).lower().replace("_", "").replace("-", "") == known.value.lower():
            return known
    raise InputError(f"option 'autoreset_mode' cannot be {mode!r}; choose from NextStep, SameStep, Disabled")


def _spread_seeds(seed: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each car's seed, and whether it was given one."""
    if isinstance(seed, int | np.integer) and seed >= 0:
        return np.arange(count, dtype=np.uint64) + np.uint64(int(seed) % 2**64), np.ones(count, bool)
    seeds = [None] * count if seed is None else seed
    if not isinstance(seeds, list | tuple | np.ndarray) or len(seeds) != count:
        raise InputError(f"seed must be a non-negative integer or a list of {count} of them, not {seed!r:.60}")
    array = np.array(seeds)
    if array.dtype.kind in "iu" and array.ndim == 1 and array.min() >= 0:
        return array.astype(np.uint64), np.ones(count, bool)
    if not all(one is None or (isinstance(one, int | np.integer) and one >= 0) for one in seeds):
        raise InputError(f"each seed must be a non-negative integer or None, not {seed!r:.60}")
    return np.array([int(one or 0) % 2**64 for one in seeds], np.uint64), np.array([one is not None for one in seeds])


def _only(info: dict[str, Any], chosen: np.ndarray) -> dict[str, Any]:
    """The info of some cars, in Gymnasium's masked form."""
    return {key: chosen.copy() if key[0] == "_" else values * chosen for key, values in info.items()}
