"""Telling whether a task has changed, by playing recorded episodes again.

Settings do not say what a user's wrapper or environment does. So a few episodes are recorded with their actions, and
are played again before anything is added to the folder that holds them.
"""

import contextlib
import copy
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.protocols import Observation, Policy, SingleEnv
from trainers.archive import State
from trainers.evaluation.episodes import FIRST_TRAINING_SEED, Transition, play
from trainers.evaluation.run_envs import RunEnvs
from trainers.global_random import borrowed_generators

_RANDOM_STEPS = 400
_HOLDS = (1, 8, 40)  # steps for which each random episode keeps an action; long holds get further
_MOST_DRIVEN_STEPS = 20_000
_MOST_REPLAYS = 8  # of a probe that does not come out as recorded, to measure how random the task is

# The relative difference that is put down to rounding, in each aspect of a trace. A pixel may round to the next value.
_TOLERANCES = {"observations": 1e-4, "rewards": 1e-5, "final rewards": 1e-5, "returns": 1e-4, "endings": 0.0}
# An unstable system magnifies another processor's rounding. That shows as a late and gradual drift of the observations,
# where a changed task shows at once or as a jump.
_DRIFT_BEGINS, _FIRST_DRIFTING_STEP = 1e-6, 20


class TaskChanged(InputError):
    """A task does not behave as it did when a folder's results were made."""

    def __str__(self) -> str:
        return f"the task has changed: {self.args[0]}"


class Probe(NamedTuple):
    """Episodes that were played side by side.

    Attributes:
        group: the index of the training group, or None for the validation environment.
        seed: the first episode's seed.
        actions: (steps, episodes, ...).
        traces: one recording, or two if they differed. Each is (1 + steps, episodes, 3): a summary of the observation,
            the reward, and a code for the ending. It is zero after an episode's end.
    """

    group: int | None
    seed: int
    actions: np.ndarray
    traces: list[np.ndarray]


class TaskProbes:
    """The probes of one task: random actions in each group, and a driver's latest failure and first success."""

    def __init__(self, envs: RunEnvs) -> None:
        self._envs = envs
        self._probes: dict[str, Probe] = {}

    def check(self, stored: State) -> None:
        """Take over the probes that `to_data` returned. Raise `TaskChanged` if one of them comes out differently."""
        self._probes = {
            name: Probe(group, seed, np.asarray(actions), list(np.asarray(traces, float)))
            for name, (group, seed, actions, traces) in stored.items()
        }
        for name, probe in self._probes.items():
            if aspect := self._changed_aspect(probe):
                task = " in ".join([self._envs.env.name, *self._envs.env.wrappers])
                raise TaskChanged(f"{task} gives other {aspect} than it did for {name}")

    def add_random(self) -> None:
        """Record random actions in each group, unless there are probes already. NeuroCar's own tasks need none."""
        space = self._envs.sample.single_action_space
        is_plain = all(env.is_plain for env in [self._envs.env, *self._envs.groups])
        if self._probes or is_plain or space.shape is None:  # only actions that are arrays can be recorded
            return
        for index, group in enumerate(self._envs.groups):
            actions = _random_actions(space, group.players)
            self._record(f"random actions in group {index + 1}", index, FIRST_TRAINING_SEED, actions)

    @property
    def wants_driver(self) -> bool:
        """Whether the task has probes, and none of them shows what happens at a successful end."""
        return bool(self._probes) and "a successful episode" not in self._probes

    def add_driver(self, policy_for: Callable[[SingleEnv], Policy], seeds: Sequence[int]) -> None:
        """Record a driver in the first of these validation scenarios in which it succeeds, or else in the last."""
        steps: list[Transition] = []
        with borrowed_generators(0), self._envs.single_for_validation() as env:
            for seed in seeds:
                steps.clear()
                if success := play(policy_for(env), env, seed, steps.append).success:
                    break
        actions = np.array([[step.action] for step in steps[:_MOST_DRIVEN_STEPS]])
        self._record("a successful episode" if success else "an unsuccessful episode", None, seed, actions)

    def to_data(self) -> State:
        """Return the probes as plain data and arrays, for `check`."""
        return dict(self._probes)

    def _record(self, name: str, group: int | None, seed: int, actions: np.ndarray) -> None:
        probe = Probe(group, seed, actions, [])
        traces = np.array([self._trace(probe), self._trace(probe)])
        length = 1 + max(np.flatnonzero(traces.any(axis=(0, 2, 3))), default=1)
        kept = traces[: 1 if np.array_equal(*traces) else 2, :length]
        self._probes[name] = Probe(group, seed, actions[: length - 1], list(kept))

    def _trace(self, probe: Probe) -> np.ndarray:
        """Play a probe in a new environment, so that wrappers with a memory start as they did before."""
        steps, count = probe.actions.shape[:2]
        make = self._envs.validation if probe.group is None else self._envs.training[probe.group]
        trace = np.zeros((1 + steps, count, 3))
        lengths = np.full(count, steps + 1)  # of the episodes that have ended
        with borrowed_generators(0), contextlib.closing(make(count)) as env:
            if probe.actions.shape[2:] != env.single_action_space.shape:
                raise TaskChanged(f"its actions are now {env.single_action_space}")
            trace[0, :, 0] = _summary(env.reset(seed=probe.seed)[0], count)
            for step, actions in enumerate(probe.actions.astype(env.single_action_space.dtype), 1):
                row = trace[step]
                observations, rewards, terminated, truncated, info = env.step(actions)
                row[:, 0], row[:, 1] = _summary(observations, count), rewards
                if (ended := np.logical_or(terminated, truncated) & (lengths > steps)).any():
                    succeeded = np.asarray(info.get("is_success", False), bool)
                    row[:, 2] = ended * (1 + np.asarray(terminated, bool) + 2 * succeeded)
                    lengths[ended] = step
                    if (lengths <= steps).all():
                        break
                if _needs_resets(env) and (ended := np.logical_or(terminated, truncated)).any():
                    env.reset(options={"reset_mask": ended})
        trace[np.arange(1 + steps)[:, None] > lengths] = 0
        return np.nan_to_num(trace, nan=-1.0, posinf=1e30, neginf=-1e30)

    def _changed_aspect(self, probe: Probe) -> str | None:
        """Name what differs by more than rounding, and by more than the task's own randomness."""
        tolerances = np.array(list(_TOLERANCES.values()))
        replays: list[np.ndarray] = []
        nearest = np.full(len(tolerances), np.inf)
        for _ in range(_MOST_REPLAYS):
            replays.append(self._trace(probe))
            nearest = np.min([nearest, *(_gaps(trace, replays[-1]) for trace in probe.traces)], axis=0)
            if (nearest <= tolerances).all():
                return None
        then, now = _spread(probe.traces), _spread(replays)
        noise = np.where((then > 0) & (now > 0), np.maximum(then, now), 0)
        return next(itertools.compress(_TOLERANCES, nearest > tolerances + 2 * noise), None)


def _needs_resets(env: VectorEnv) -> bool:
    """Gymnasium's own vector environments refuse to step an episode that has ended, if autoreset is disabled."""
    is_gymnasiums = type(env.unwrapped) in (SyncVectorEnv, AsyncVectorEnv)
    return is_gymnasiums and env.metadata.get("autoreset_mode") is AutoresetMode.DISABLED


def _random_actions(space: spaces.Space[object], players: int) -> np.ndarray:
    """Return (steps, episodes, ...) actions. The last episodes keep one extreme action, which makes a car crash."""
    space = copy.deepcopy(space)
    space.seed(0)
    drawn = np.array([space.sample() for _ in range(_RANDOM_STEPS)])
    columns = [drawn[np.arange(_RANDOM_STEPS) // hold] for hold in _HOLDS]
    columns.append(np.broadcast_to(drawn.max(axis=0), drawn.shape))
    count = players * -(-len(columns) // players)  # whole games
    return np.stack([np.roll(columns[index % len(columns)], index, axis=0) for index in range(count)], axis=1)


def _summary(observations: Observation, count: int) -> np.ndarray:
    """Return a number for each episode, which depends on every observed value and on their order."""
    if isinstance(observations, Mapping | tuple):
        parts = observations.values() if isinstance(observations, Mapping) else observations
        return np.sum([number * _summary(part, count) for number, part in enumerate(parts, 1)], axis=0)
    values = np.arcsinh(np.asarray(observations, float).reshape(count, -1))  # large values must not hide small ones
    return values @ _weights(values.shape[1])


@functools.cache
def _weights(count: int) -> np.ndarray:
    return 1.5 + np.sin(np.arange(count))


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the relative difference of two traces in each aspect that `_TOLERANCES` lists."""
    apart = np.abs(first - second)[..., 0] / (np.abs(first[..., 0]).max(axis=0) + 1e-30)
    onset = (apart > _DRIFT_BEGINS).argmax(axis=0)
    drifts = (onset >= _FIRST_DRIFTING_STEP) & (apart[onset, np.arange(len(onset))] < _TOLERANCES["observations"])
    compared = ~drifts | (np.arange(len(first))[:, None] < onset)

    def aspects(trace: np.ndarray) -> list[np.ndarray]:
        observations, rewards, endings = np.moveaxis(trace, -1, 0) * compared
        return [observations, rewards * (endings == 0), rewards * (endings > 0), rewards.sum(axis=0), endings]

    pairs = zip(aspects(first), aspects(second), strict=True)
    return np.array([np.abs(a - b).sum() / (np.maximum(np.abs(a), np.abs(b)).sum() + 1e-30) for a, b in pairs])


def _spread(traces: list[np.ndarray]) -> np.ndarray:
    return np.max([_gaps(*pair) for pair in itertools.combinations_with_replacement(traces, 2)], axis=0)
