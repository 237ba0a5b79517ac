"""The environments of one run: a group or several to train in, and one to validate on."""

import contextlib
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias, cast

import numpy as np
from gymnasium.vector import VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.protocols import (
    AnyEnv,
    HasSplits,
    Options,
    SingleEnv,
    Split,
    StepsCompiled,
    action_repeat,
    cores_of,
    promises,
    scenario_count,
)
from neurocar_base.simd.structs import Records
from trainers.environments.description import EnvDescription, KeepFile
from trainers.environments.frozen import AGAINST, SELF, entries_in
from trainers.environments.labels import spaces_of
from trainers.policies.opponents import with_opponents_loaded

MakeVectorEnv: TypeAlias = Callable[[int], VectorEnv]

_log = logging.getLogger("neurocar")


class RunEnvs:
    """The environments of a run. It builds one small sample of each, from which it learns their spaces and traits.

    Args:
        env: the task.
        groups: for each part of the population, the options in which its training differs from `env`.
        own: options that the learner sets for itself. Of these, only `action_repeat` holds outside training.

    Attributes:
        action_repeats: for each group, the simulation steps that an action takes.
        env: the environment that champions are chosen and tested on. It needs no file of the user's.
        groups: the environment that each part of the population trains in.
        pinned: the task as it was given, with the content of each file in place of its path.
        sample: `env`, built on the validation split.
        training_varies, validation_varies: whether different seeds give different episodes there.
        training_is_validation: whether a training score is exactly what validation would find.
    """

    def __init__(self, env: EnvDescription, groups: Sequence[Options], own: Options | None = None) -> None:
        env, own = with_opponents_loaded(env), own or {}
        self._carried = {key: value for key, value in own.items() if key == "action_repeat"}
        self._given = env
        self._group_tables = tuple(groups)
        self._given_groups = [env.changed(group) for group in groups] or [env]
        if own:
            self._given_groups = [group.changed(own) for group in self._given_groups]
        trains_on_the_task = not (groups or env.players > 1 or own.keys() - self._carried.keys())
        with contextlib.ExitStack() as samples:

            def sample_of(one: EnvDescription, split: Split) -> VectorEnv:
                return samples.enter_context(contextlib.closing(one.vector(one.players, split)))

            self.sample = sample_of(self.carrying(env), "validation")
            self.validation_varies = scenario_count(self.sample) != 1
            # Only the validation split can tell: a training pool of one track does not vary either.
            self.training_is_validation = trains_on_the_task and not self.validation_varies
            if self.training_is_validation or (trains_on_the_task and not issubclass(env.core_type, HasSplits)):
                self._samples = [self.sample]
            else:
                self._samples = [sample_of(one, "train") for one in self._given_groups]
            self._check_spaces()
            self.groups = [_pinned(*pair) for pair in zip(self._given_groups, self._samples, strict=True)]
            self.pinned = _pinned(env, self.sample)
            self.env = self.carrying(self.pinned)
            self.close = samples.pop_all().close
        self.training_varies = any(scenario_count(sample) != 1 for sample in self._samples)
        self.action_repeats = [action_repeat(sample) for sample in self._samples]

    @functools.cached_property
    def _compiled_cores(self) -> dict[VectorEnv, StepsCompiled]:
        """The compiled step of each sample; or nothing, unless they all have one."""
        samples = dict.fromkeys([self.sample, *self._samples])
        if AGAINST in self.env.options or not all(promises(one, StepsCompiled.compiled_step) for one in samples):
            return {}
        cores = {sample: _TriedCore(cast(StepsCompiled, sample.unwrapped)) for sample in samples}
        return {**cores} if all(core.first for core in cores.values()) else {}

    @property
    def compiled(self) -> bool:
        """Whether compiled code can play all the episodes of training and validation."""
        return bool(self._compiled_cores)

    @property
    def training_cores(self) -> list[StepsCompiled]:
        """The source of compiled steps for each group. The list is empty unless the run is `compiled`."""
        return [self._compiled_cores[sample] for sample in self._samples if self.compiled]

    @property
    def validation_cores(self) -> list[StepsCompiled]:
        """The source of compiled steps for validation. The list is empty unless the run is `compiled`."""
        return [self._compiled_cores[self.sample]] if self.compiled else []

    @property
    def faces_itself(self) -> bool:
        """Whether some opponents in training are the run's own earlier champions."""
        return SELF in entries_in(self.env.options)

    def face(self, champions: Sequence[Options]) -> None:
        """Put these entries in the places of `SELF`, in `groups`. Environments that are built already keep theirs."""
        drawn = iter(champions)
        entries = [next(drawn) if entry == SELF else entry for entry in entries_in(self.env.options)]
        self.groups = [replace(group, options={**group.options, AGAINST: entries}) for group in self.groups]

    def carrying(self, env: EnvDescription) -> EnvDescription:
        """Return `env` as a champion plays it: with the learner's `action_repeat`, fixed opponents, and no split."""
        return (env.changed(self._carried) if self._carried else env).alone().without("split")

    def _check_spaces(self) -> None:
        for number, sample in enumerate(self._samples, 1):
            if spaces_of(sample) != spaces_of(self.sample):
                raise InputError(
                    f"group {number} has the spaces {spaces_of(sample)}, and `env` has {spaces_of(self.sample)}: "
                    "one network cannot serve both"
                )

    @property
    def has_two_engines(self) -> bool:
        """Whether batches come from another class than single environments do."""
        return type(cores_of(self.sample)[0]) is not self._given.core_type

    def say_if_slowed(self) -> None:
        """Tell users when their wrappers or id cost them the batch engine."""
        if not isinstance(cores_of(self.sample)[0], VectorEnv) and self._given.traits.parks_finished:
            _log.warning(
                "%s runs as single environments, one pymunk car each, about a hundred times slower than the batch "
                "engine. Vector wrappers, and ids with a vector_entry_point, run on that.",
                " in ".join([self.env.name, *self.env.wrappers]),
            )

    @property
    def training(self) -> list[MakeVectorEnv]:
        """For each group, a picklable function that builds its vector environment."""
        return [group.vector for group in self.groups]

    @property
    def validation(self) -> MakeVectorEnv:
        """A function that builds a vector environment on the validation split."""
        return functools.partial(self.env.vector, split="validation")

    def single_for_validation(self) -> SingleEnv:
        """Build a single environment on the validation split."""
        return self.env.single("validation")

    def first_observations(self, seeds: Sequence[int]) -> np.ndarray:
        """Return the first observation of the first group's episodes, in a row for each seed."""
        return np.vstack([self._samples[0].reset(seed=seed)[0] for seed in seeds])

    def recorded(self, keep: KeepFile | None = None) -> tuple[EnvDescription, tuple[Options, ...]]:
        """Return `env` and `groups` as a file should hold them; see `EnvDescription.portable`."""
        groups = []
        for table, given, sample in zip(self._group_tables, self._given_groups, self._samples, strict=False):
            options = given.portable(sample, keep).options
            groups.append({key: options.get(key, value) for key, value in table.items()})
        return self._given.portable(self.sample, keep), tuple(groups)


class _TriedCore:
    """Building a compiled step is the only way to learn that there is one. This hands that first step on for use."""

    def __init__(self, core: StepsCompiled) -> None:
        self._core = core
        self.first = core.compiled_step()

    def compiled_step(self) -> Records | None:
        first, self.first = self.first, None
        return first or self._core.compiled_step()


def _pinned(env: EnvDescription, sample: AnyEnv) -> EnvDescription:
    """Return `env` with the content of its files, which may be edited during a run or be missing on a worker."""
    portable = env.portable(sample)
    return replace(portable, factory=env.factory) if env.factory else portable


def success_threshold(env: AnyEnv) -> float:
    """Return the total reward that counts as success where `info` has no `is_success`."""
    spec = cores_of(env)[0].spec
    return float("inf") if spec is None or spec.reward_threshold is None else float(spec.reward_threshold)
