"""The environments of one run: a group or several to train in, and one to validate on."""

import contextlib
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
from gymnasium.vector import VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.protocols import (
    AnyEnv,
    Options,
    SingleEnv,
    StepsCompiled,
    action_repeat,
    cores_of,
    promises,
    scenario_count,
)
from trainers.environments.description import EnvDescription, KeepFile
from trainers.environments.labels import spaces_of

if TYPE_CHECKING:
    from trainers.settings.config import TrainConfig

MakeVectorEnv: TypeAlias = Callable[[int], VectorEnv]

_log = logging.getLogger("neurocar")


class RunEnvs:
    """Builds one small sample of each environment, and answers all questions from those.

    Args:
        own: options that the learner sets for itself. Of these, only `action_repeat` holds outside training.

    Attributes:
        action_repeats: for each group, the simulation steps that an action takes.
        env: what champions are chosen and tested on. It needs no file of the user's.
        groups: what each part of the population trains in.
        sample: one built `env`.
        compiled: whether they all have a compiled step.
    """

    def __init__(self, env: EnvDescription, groups: Sequence[Options], own: Options | None = None) -> None:
        own = own or {}
        self._carried = {key: value for key, value in own.items() if key == "action_repeat"}
        self._given = env
        self._group_tables = tuple(groups)
        self._given_groups = [env.changed(group) for group in groups] or [env]
        if own:
            self._given_groups = [group.changed(own) for group in self._given_groups]
        with contextlib.ExitStack() as samples:
            self._samples = [
                samples.enter_context(contextlib.closing(one.vector(one.players))) for one in self._given_groups
            ]
            self.sample = self._samples[0]
            differs = bool(groups or env.players > 1 or own.keys() - self._carried.keys())
            if differs:
                self.sample = samples.enter_context(contextlib.closing(self.carrying(env).vector(1, "validation")))
            self._check_spaces()
            self.groups = [_pinned(*pair) for pair in zip(self._given_groups, self._samples, strict=True)]
            self.env = (self.carrying(_pinned(env, self.sample)) if differs else self.groups[0]).without("split")
            self.close = samples.pop_all().close
        self.training_varies = any(scenario_count(sample) != 1 for sample in self._samples)
        self.validation_varies = scenario_count(self.sample) != 1
        self.compiled = all(map(_steps_compiled, dict.fromkeys([self.sample, *self._samples])))
        # Only then is a training score what validation would find.
        self.training_is_validation = not (differs or self.training_varies)
        self.action_repeats = [action_repeat(sample) for sample in self._samples]

    def carrying(self, env: EnvDescription) -> EnvDescription:
        """The task as champions are chosen on it: with what they need, and against fixed opponents."""
        return (env.changed(self._carried) if self._carried else env).alone()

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
        """A picklable maker for each group."""
        return [group.vector for group in self.groups]

    @property
    def validation(self) -> MakeVectorEnv:
        """The maker of validation batches."""
        return functools.partial(self.env.vector, split="validation")

    def single_for_validation(self) -> SingleEnv:
        """The validation scenarios as `gym.make` builds them."""
        return self.env.single("validation")

    def first_observations(self, seeds: Sequence[int]) -> np.ndarray:
        """What the first group's episodes start with, a row for each seed."""
        return np.vstack([self._samples[0].reset(seed=seed)[0] for seed in seeds])

    def pinned(self, config: "TrainConfig") -> "TrainConfig":
        """The settings that these were built from, with the content of each file in place of its path."""
        env = _pinned(self._given, self.sample)
        return config.model_copy(update={"env": env, "groups": self.recorded()[1]})

    def recorded(self, keep: KeepFile | None = None) -> tuple[EnvDescription, tuple[Options, ...]]:
        """`env` and `groups` as a file should hold them; see `EnvDescription.portable`."""
        groups = []
        for table, given, sample in zip(self._group_tables, self._given_groups, self._samples, strict=False):
            options = given.portable(sample, keep).options
            groups.append({key: options.get(key, value) for key, value in table.items()})
        return self._given.portable(self.sample, keep), tuple(groups)


def _steps_compiled(env: VectorEnv) -> bool:
    return promises(env, StepsCompiled.compiled_step) and bool(cast(StepsCompiled, env.unwrapped).compiled_step())


def _pinned(env: EnvDescription, sample: AnyEnv) -> EnvDescription:
    """A file that is edited during a run, or that a worker cannot see, must make no difference."""
    portable = env.portable(sample)
    return replace(portable, factory=env.factory) if env.factory else portable


def success_threshold(env: AnyEnv) -> float:
    """The return that counts as success where `info` has no `is_success`."""
    spec = cores_of(env)[0].spec
    return float("inf") if spec is None or spec.reward_threshold is None else float(spec.reward_threshold)
