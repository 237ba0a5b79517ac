"""The environment of `gym.make_vec`: any number of cars, stepped by one compiled call."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from neurocar_base.errors import InputError
from neurocar_base.observations import copy_of, final_observations, put_rows
from neurocar_base.protocols import STEPS_KEY, Action, Info, Observation, Options
from neurocar_base.simd.kernels import unchecked
from neurocar_base.simd.threads import Threaded
from neurocar_env.config import Config
from neurocar_env.envs.base import FLOAT32, METADATA, Driving
from neurocar_env.sim.car.controls import action_space
from neurocar_env.sim.entry_points import step_batch
from neurocar_env.sim.memory import DRIVE, OBSERVE
from neurocar_env.sim.pack import DrivingPack
from neurocar_env.sim.pixels.sensor import check_size, with_pixels
from neurocar_env.sim.results import (
    FLAG_ROWS,
    NUMBER_ROWS,
    PASSED_ROW,
    REWARD_ROW,
    TERMINATED_ROW,
    TRUNCATED_ROW,
    fill_info,
)
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.starts import START_OPTIONS, read_starts

_INT64 = np.dtype(np.int64)
_BOOL = np.dtype(bool)
_RAYS_A_THREAD = 1250  # less work than this does not repay waking a thread

Step: TypeAlias = tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]
Seeds: TypeAlias = int | Sequence[int | None] | np.ndarray | None


class DrivingVectorEnv(Driving, VectorEnv):
    """Many cars under the rules of `DrivingEnv`. With `cars=k`, each k in a row share a world, and end together.

    With autoreset disabled, a car whose episode has ended is parked at almost no cost, until a `reset_mask` restarts
    it. It repeats its last observation and flags, with reward 0.

    Args:
        num_envs: how many cars.
        max_episode_steps: truncates episodes, as Gymnasium's `TimeLimit` does.
        autoreset_mode: any of Gymnasium's three, or its name.
        **options: the fields of `Config`.

    Raises:
        ValueError: for an option that is unknown or out of range, or a track that cannot be used.
    """

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    _REBUILT = (*Driving._REBUILT, "_step_float32", "_threaded", "_everyone", "_blank_info")

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: object,
    ) -> None:
        unlimited = max_episode_steps in (None, -1)
        if not (unlimited or (isinstance(max_episode_steps, int | np.integer) and max_episode_steps > 0)):
            raise InputError(f"max_episode_steps cannot be {max_episode_steps!r}: it should be a positive integer")
        self.num_envs = num_envs
        self.autoreset_mode = _parse_mode(autoreset_mode)
        self._max_episode_steps = max_episode_steps
        self._same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        try:
            super().__init__(options)
            self.single_observation_space = self._one_observation_space()
            self.single_action_space = action_space(self.config.actions)
            self.observation_space = batch_space(self.single_observation_space, self.num_envs)
            self.action_space = batch_space(self.single_action_space, self.num_envs)
        except MemoryError:
            raise InputError(f"{num_envs:,} such cars do not fit in memory; use a smaller num_envs") from None
        self.metadata["autoreset_mode"] = self.autoreset_mode

    def _simulate(self, given: Config) -> Simulation:
        if given.contact == "solid":
            raise InputError(
                "contact='solid' needs the pymunk engine: use gym.make, neurocar_env.parallel_env, "
                'or gym.make_vec(..., vectorization_mode="sync")'
            )
        check_size(given, self.num_envs)
        limit = self._max_episode_steps
        max_steps = math.inf if limit is None or limit == -1 else int(limit)
        return Simulation(
            given,
            self.num_envs,
            autoreset=self.autoreset_mode is AutoresetMode.NEXT_STEP,
            ends_together=True,
            max_steps=max_steps,
            batch_options={"max_episode_steps": max_steps, "autoreset_mode": self.autoreset_mode.value},
        )

    def _build(self, given: Config) -> None:
        super()._build(given)
        sim = self._sim
        self.num_envs = sim.count
        self._action_shape = (sim.count, *(action_space(given.actions).shape or ()))
        self._observations_shape = sim.size, len(sim.labels)
        self._numbers_shape = NUMBER_ROWS if sim.extra_rows else PASSED_ROW, sim.size
        self._flags_shape = FLAG_ROWS, sim.size
        self._no_actions = np.empty((0, *self._action_shape[1:]), FLOAT32)
        results = (np.empty((0, 0), dtype) for dtype in (FLOAT32, float, _BOOL))
        self._step_float32 = unchecked(step_batch, 0, 0, 0, self._no_actions, *results)
        self._has_other_cars = sim.size > sim.count
        shares = sim.size * (max(len(given.rays), 5) + 5 * (given.action_repeat - 1)) // _RAYS_A_THREAD
        self._threaded = Threaded(sim.kernel, sim.address, sim.packs, shares)
        self._in_one_call = shares < 2
        self._everyone = np.ones(sim.count, bool)
        self._everyone.flags.writeable = False
        keys = fill_info({}, np.zeros((NUMBER_ROWS, 0)), np.zeros((FLAG_ROWS, 0)), range(NUMBER_ROWS), sim.extra_rows)
        # Each key with its mask. Copying a dict is quicker than building one.
        self._blank_info: Info = {name: self._everyone for key in keys for name in (key, f"_{key}")}

    def scenario_count(self) -> int | None:
        """Return the number of different episodes: one a track, or None if the seed decides more than the track."""
        return self._count_scenarios()

    def compiled_step(self) -> DrivingPack | None:
        """Return a new pack of learners with these options, for a trainer's compiled code.

        With pixels or frozen opponents there is none.
        """
        return None if self._pixels or self._frozen else DrivingPack(self._sim.config, self._sim.max_steps)

    def portable_options(self) -> Options:
        """Return what `Driving.portable_options` does, with `max_episode_steps` if it was given."""
        options = super().portable_options()
        if self.spec is None and self._max_episode_steps is not None:  # a spec has it already
            options["max_episode_steps"] = int(self._max_episode_steps)
        elif "max_episode_steps" in options and options["max_episode_steps"] is None:
            options["max_episode_steps"] = -1  # to `gym.make`, None would mean the id's own limit
        return options

    def telemetry(self) -> dict[str, np.ndarray]:
        """Return the cars' state by name, as new arrays with one value a car; see docs/environments.md."""
        return self._telemetry_columns()

    @property
    def pose(self) -> np.ndarray:
        """The cars' x, y and heading, one row a car."""
        return self._sim.poses()

    def reset(self, *, seed: Seeds = None, options: Options | None = None) -> tuple[Observation, Info]:
        """Start new episodes. Car i gets `seed + i`, or its own entry of a list of seeds.

        `options` may give a `reset_mask`, and a `pose` and a `speed`: one for all cars, or a row for each.
        """
        chosen = self._reset_mask(options or {})
        seeds, seeded = _spread_seeds(seed, self.num_envs)
        starts = read_starts(options or {}, chosen, self.config.car)
        with self._undone_if_refused(starts):
            if isinstance(seed, int):
                super().reset(seed=seed)
            if not (self._sim.started or seeded.all()):
                self._draw_seeds()
            self._sim.reseed(chosen & seeded, seeds[chosen & seeded])
            self._restart(chosen, starts)
        observations, info = self._look()
        if self.render_mode == "human":
            self.render()
        return observations, _only(info, chosen)

    def _reset_mask(self, options: Options) -> np.ndarray:
        if unknown := options.keys() - {"reset_mask", *START_OPTIONS}:
            given = ", ".join(map(repr, unknown))
            raise InputError(f"reset's options are 'reset_mask', 'pose' and 'speed', and it got {given}")
        mask = options.get("reset_mask", self._everyone)
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,)):
            raise InputError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        if not (self._sim.started or mask.all()):
            raise InputError("the first reset must include every car; leave out reset_mask")
        if (size := self.config.cars) > 1 and (mask != np.repeat(mask[::size], size)).any():
            raise InputError(f"reset_mask must take whole worlds: each {size} consecutive cars start together")
        return mask

    def _look(self) -> tuple[Observation, Info]:
        observations, *_, info = self._run(self._step_float32, OBSERVE, self._no_actions)
        return observations, info

    def step(self, actions: Action) -> Step:
        """Drive every car for `action_repeat` simulation steps. `actions` has one row a car."""
        usual = type(actions) is np.ndarray and actions.dtype is FLOAT32 and actions.shape == self._action_shape
        if usual and self._sim.started and actions.flags.carray:
            results = self._run(self._step_float32, DRIVE, actions)
        else:
            results = self._run(step_batch, DRIVE, self._as_array(actions, self._action_shape))
        if self._same_step:
            results = self._restart_ended(*results)
        if self.render_mode == "human":
            self.render()
        return results

    def _run(self, step: Callable[..., bool], job: int, actions: np.ndarray) -> Step:
        sim = self._sim
        observations: Observation = np.empty(self._observations_shape, FLOAT32)
        numbers = np.empty(self._numbers_shape)
        flags = np.empty(self._flags_shape, _BOOL)
        kernel = sim.kernel if self._in_one_call and not self._frozen else 0
        rows = sim.padded(actions) if self._has_other_cars and job == DRIVE else actions
        if not step(sim.address, kernel, job, rows, observations, numbers, flags):
            raise self._invalid(actions)
        if self._frozen and job == DRIVE:
            self._frozen.drive(self._threaded, numbers)
        elif not kernel:
            self._threaded()
        if self._has_other_cars:
            observations = observations[sim.learners]
            numbers, flags = numbers.take(sim.learners, axis=1), flags.take(sim.learners, axis=1)  # type: ignore[arg-type]
        info = fill_info(self._blank_info.copy(), numbers, flags, numbers.view(_INT64), sim.extra_rows)
        if self._pixels:
            pictures = self._pixels.pictures()
            if self.config.cars > 1:  # a car that waits for the end of its race sees zeros
                pictures[(sim.field("out_early") > 0) & (info[STEPS_KEY] == 0)] = 0
            observations = with_pixels(pictures, observations)
        return observations, numbers[REWARD_ROW], flags[TERMINATED_ROW], flags[TRUNCATED_ROW], info

    def _restart_ended(
        self, observations: Observation, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray, info: Info
    ) -> Step:
        ended = terminated | truncated
        if not ended.any():
            return observations, rewards, terminated, truncated, info
        final = final_observations(observations, ended)
        self._sim.restart(ended)
        fresh, fresh_info = self._look()
        if self.config.cars > 1:  # a second look would give zeros to a car that has only just gone out
            put_rows(fresh, ~ended, copy_of(observations, ~ended))
        if STEPS_KEY in info:
            fresh_info[STEPS_KEY] = info[STEPS_KEY] * ~ended
        fresh_info.update(final_obs=final, _final_obs=ended, final_info=_only(info, ended), _final_info=ended.copy())
        return fresh, rewards, terminated, truncated, fresh_info

    def render(self) -> tuple[np.ndarray, ...] | None:
        """Return a frame for each car; in "human" mode, show the first in a window instead."""
        return tuple(self._draw(range(self.num_envs))) or None

    def close_extras(self, **_: object) -> None:
        """Close the window, if there is one."""
        self._close_view()


def _parse_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or str(mode).lower().replace("_", "").replace("-", "") == known.value.lower():
            return known
    raise InputError(f"option 'autoreset_mode' cannot be {mode!r}; choose from NextStep, SameStep, Disabled")


def _spread_seeds(seed: Seeds, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each car's seed, and whether it was given one."""
    if isinstance(seed, int | np.integer) and seed >= 0:
        return np.arange(count, dtype=np.uint64) + np.uint64(int(seed) % 2**64), np.ones(count, bool)
    if seed is None:
        return np.zeros(count, np.uint64), np.zeros(count, bool)
    seeds = seed
    if not isinstance(seeds, list | tuple | np.ndarray) or len(seeds) != count:
        raise InputError(f"seed must be a non-negative integer or a list of {count} of them, not {seed!r:.60}")
    array = np.array(seeds)
    if array.dtype.kind in "iu" and array.ndim == 1 and array.min() >= 0:
        return array.astype(np.uint64), np.ones(count, bool)
    if not all(one is None or (isinstance(one, int | np.integer) and one >= 0) for one in seeds):
        raise InputError(f"each seed must be a non-negative integer or None, not {seed!r:.60}")
    return np.array([int(one or 0) % 2**64 for one in seeds], np.uint64), np.array([one is not None for one in seeds])


def _only(info: Info, chosen: np.ndarray) -> Info:
    """Return the info of the chosen cars, in Gymnasium's masked form."""
    return {key: chosen.copy() if key[0] == "_" else values * chosen for key, values in info.items()}
