"""One episode for each of many networks, step by step, through the VectorEnv API alone."""

import functools
import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.protocols import STEPS_KEY, Info, action_repeat
from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import per_step
from neurocar_base.simd.lanes import WIDTH, count_bits
from neurocar_base.simd.structs import advanced, data_of, on_stack
from trainers.environments.adapters import SerialVectorEnv
from trainers.environments.infos import columns
from trainers.evaluation.playing import add_step
from trainers.evaluation.run_envs import success_threshold
from trainers.evaluation.tasks import Outcome, Task

_TWO_ROWS = 2 * WIDTH


@per_step
def _tally(
    live: np.ndarray,
    totals: np.ndarray,
    step: int,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    succeeded: np.ndarray,
) -> tuple[int, bool]:
    """Add a step to the running episodes' return, length and success. Return how many go on, and if any succeeded."""
    going, any_success = 0, False
    last_rewards, last_flags = on_stack(0.0, WIDTH), on_stack(np.uint8(0), _TWO_ROWS)
    for pack in range(len(live)):
        lanes, first = int(live[pack]), pack * WIDTH
        if not lanes:
            continue
        earned = advanced(data_of(rewards), first)
        stopped, cut = advanced(data_of(terminated), first), advanced(data_of(truncated), first)
        if first + WIDTH > len(rewards):  # a whole vector would read past the arrays' ends
            for lane in each_lane(lanes):
                last_rewards[lane], last_flags[lane], last_flags[WIDTH + lane] = earned[lane], stopped[lane], cut[lane]
            earned, stopped, cut = last_rewards, last_flags, advanced(last_flags, WIDTH)
        ended = add_step(lanes, advanced(data_of(totals), first), earned, stopped, cut)
        live[pack] = lanes & ~ended
        going += count_bits(lanes & ~ended)
        for lane in each_lane(ended):
            totals[1, first + lane], totals[2, first + lane] = step, succeeded[first + lane]
            any_success |= succeeded[first + lane]
    return going, any_success


@functools.cache
def _compile_tally() -> None:
    """Compile `_tally` for contiguous arrays of these types only, so that any others raise TypeError."""
    dispatcher: Any = _tally
    dispatcher.compile("(u2[::1], f8[:, ::1], i8, f8[::1], b1[::1], b1[::1], b1[::1])")
    dispatcher.disable_compile()


def _narrowing_point(rows: int) -> int:
    """Return how few of these rows must be left to repay packing their networks again: three packs in four."""
    return 3 * -(-rows // WIDTH) // 4 * WIDTH


class Rollout:
    """Plays a task by stepping a vector environment. Finished sub-environments go on being stepped, and are ignored.

    Attributes:
        going: how many episodes have not ended.
        steps: how often the environment has been stepped.
    """

    def __init__(self, env: VectorEnv, task: Task) -> None:
        mode = env.metadata.get("autoreset_mode")
        cannot_idle = isinstance(env.unwrapped, SyncVectorEnv) and not isinstance(env.unwrapped, SerialVectorEnv)
        if mode is AutoresetMode.SAME_STEP or (mode is AutoresetMode.DISABLED and cannot_idle):
            raise InputError("evolution needs vector environments in next-step autoreset mode")
        self.env = env
        self.task = task
        self._began = time.perf_counter()
        try:
            self.observations, _ = env.reset(seed=task.seeds.tolist())
        except (gymnasium.error.Error, TypeError) as error:
            raise InputError(
                f"the environment refuses a list of seeds ({error}); use vectorization_mode='sync'"
            ) from None
        _compile_tally()
        self._forward = task.networks.forward()
        # For each sixteen sub-environments, a bit for each whose episode is running.
        self._live = np.packbits(np.pad(task.wanted, (0, -env.num_envs % WIDTH)), bitorder="little").view("<u2")
        self._narrow_at = _narrowing_point(env.num_envs)
        self._padded_totals = np.zeros((3, len(self._live) * WIDTH))
        self._totals = self._padded_totals[:, : env.num_envs]
        self._no_flags = np.zeros(env.num_envs, bool)
        self._reports_success = False
        self._first_success_seconds = np.inf
        self._last_infos: dict[str, np.ndarray] = {}
        # A held action may be cut short, and a player that is out waits for the others. Then `info` has the steps.
        self._reads_steps = action_repeat(env) > 1 or task.players > 1
        self._most_steps = action_repeat(env) * task.wanted  # that each episode can drive in one `step`
        self._driven = np.zeros(env.num_envs, int)
        self.going = int(task.wanted.sum())
        self.steps = 0

    def advance(self, steps: int) -> None:
        """Call `step` up to this many times."""
        step, act, live, totals = self.env.step, self._forward.__call__, self._live, self._padded_totals
        observations, going, taken = self.observations, self.going, self.steps
        last, narrow_at, no_flags = taken + steps, self._narrow_at, self._no_flags
        wants_info, reads_steps, most_steps = self.task.wants_info, self._reads_steps, self._most_steps
        while going and taken < last:
            if going <= narrow_at:
                self._forward.narrow(np.flatnonzero(np.unpackbits(live.view(np.uint8), bitorder="little")))
                narrow_at = self._narrow_at = _narrowing_point(going)
            observations, rewards, terminated, truncated, info = step(act(observations))
            taken += 1
            were_going = going
            succeeded = info.get("is_success", no_flags)
            if succeeded is not no_flags:
                self._reports_success = True
            try:
                going, any_success = _tally(live, totals, taken, rewards, terminated, truncated, succeeded)
            except TypeError:  # arrays of other kinds; asking first would slow every step
                if any(np.shape(values) != no_flags.shape for values in (rewards, terminated, truncated, succeeded)):
                    raise InputError(
                        f"a step must give a reward and flags for each of its {len(no_flags)} environments; "
                        f"the rewards have shape {np.shape(rewards)}"
                    ) from None
                flags = (np.array(values, bool) for values in (terminated, truncated, succeeded))
                going, any_success = _tally(live, totals, taken, np.array(rewards, float), *flags)
            if reads_steps:
                self._driven += np.minimum(info.get(STEPS_KEY, most_steps), most_steps).astype(int, copy=False)
                if going < were_going:
                    most_steps[self._totals[1] == taken] = 0
            if wants_info:
                self._note_infos(info, taken)
            if any_success:
                self._first_success_seconds = min(self._first_success_seconds, time.perf_counter() - self._began)
        self.observations, self.going, self.steps = observations, going, taken

    def _note_infos(self, info: Info, step: int) -> None:
        lengths = self._totals[1]
        playing = (lengths == 0) | (lengths == step)
        for key, values, present in columns(info, self.env.num_envs):
            if not isinstance(values, dict):
                kept = self._last_infos.get(key, np.zeros_like(values))
                kept = self._last_infos[key] = kept.astype(np.result_type(kept, values), copy=False)
                rows = playing if present is None else playing & present
                kept[rows] = values[rows]

    def _lengths(self) -> np.ndarray:
        if self._reads_steps:
            return self._driven.copy()
        return np.where(self.running, self.steps, self._totals[1]).astype(int)

    @property
    def env_steps(self) -> int:
        """The simulation steps that all episodes have driven so far."""
        return int(self._driven.sum() if self._reads_steps else self._totals[1].sum() + self.going * self.steps)

    @property
    def returns(self) -> np.ndarray:
        """The return of each episode so far."""
        return self._totals[0]

    @property
    def memories(self) -> np.ndarray:
        """What each running episode's network remembers."""
        return self._forward.memories

    @property
    def running(self) -> np.ndarray:
        """Which wanted episodes have not ended."""
        return self.task.wanted & (self._totals[1] == 0)

    def outcome(self) -> Outcome:
        """Return the outcome so far. An episode that is still going has its present length, and no success."""
        returns, lengths, reported = self._totals
        ended = lengths > 0
        successes = reported > 0 if self._reports_success else ended & (returns >= success_threshold(self.env))
        seconds = min(self._first_success_seconds, time.perf_counter() - self._began) if successes.any() else np.inf
        return Outcome(returns.copy(), self._lengths(), successes, seconds, self._last_infos)
