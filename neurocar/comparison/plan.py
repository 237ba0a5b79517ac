"""Turning the options of `compare` into its jobs, and into the facts that its folder records."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from neurocar.comparison.jobs import Job
from neurocar.experiments import Experiment
from neurocar_env import Driving
from trainers import EnvDescription, TrainConfig, Training, find_algorithm, load_champion
from trainers.environments.old_options import former_defaults
from trainers.evaluation.run_envs import RunEnvs
from trainers.run.provenance import Provenance, fact, provenance
from trainers.settings.config import BUDGETS
from trainers.settings.layers import Layer, Source

_BUDGET_KEYS = {*BUDGETS, "stop_on_success", "threads"}
_TASK_KEYS = ("env.", "groups", "evaluation.validation_scenarios", "evaluation.validations", "episodes", *_BUDGET_KEYS)

# Every learner offers one policy at each mark of its budget, and pays nothing for it.
_EQUAL_VALIDATION = (
    Layer(Source.COMMAND_DEFAULT, {"evaluation.validation_scenarios": 20}, "a comparison"),
    Layer(Source.IMPOSED, {"evaluation.validations": 30, "evaluation.validation_candidates": 1}, "a comparison"),
)
# Cars train on the kind of start that they are tested on.
_RANDOM_STARTS = Layer(Source.IMPOSED, {"env.random_start": True}, "a comparison")


class Method(NamedTuple):
    """The defaults of a comparison, and whether its runs get tuned settings and equal validation."""

    seeds: int = 10
    seconds: float = 5.0
    is_tuned: bool = True
    has_former_defaults: bool = False  # whether the environment keeps the defaults of formats 1 and 2


@dataclass(frozen=True)
class Plan:
    """A comparison that has been checked, and can start.

    Attributes:
        shared: the settings that all runs have in common. Its environment holds the tracks themselves.
        episodes: the number of test scenarios.
        task: the facts that must be the same for every row of one table.
        facts: for each algorithm, all the facts that decide its runs.
        jobs: ordered seed by seed, so that an interrupted comparison is even.
    """

    shared: TrainConfig
    episodes: int
    task: Provenance
    facts: dict[str, Provenance]
    jobs: list[Job]

    @classmethod
    def of(cls, experiment: Experiment, algos: Sequence[str], seeds: int, episodes: int, method: Method) -> "Plan":
        """Plan runs of these algorithms. Raise whatever starting one of them would."""
        beside = [find_algorithm(name) for name in algos]
        layers = list(_EQUAL_VALIDATION if method.is_tuned and algos else ())
        shared = replace(experiment, algo="ga").config(beside, more=layers)
        if method.has_former_defaults:
            defaults = former_defaults(shared.env.id, shared.env.options).items()
            layers.append(Layer(Source.COMMAND_DEFAULT, {f"env.{key}": it for key, it in defaults}, "a comparison"))
            shared = replace(experiment, algo="ga").config(beside, more=layers)
        if issubclass(shared.env.core_type, Driving) and not shared.env.factory:
            layers.append(_RANDOM_STARTS)
            shared = replace(experiment, algo="ga").config(beside, more=layers)
        with contextlib.closing(RunEnvs(shared.env, shared.groups)) as envs:
            task = task_of(facts_of(shared, envs, episodes))
            shared = _pinned(shared, envs)
        facts, jobs = {}, []
        for name in algos:
            config = replace(experiment, algo=name).config(beside, method.is_tuned, layers)
            with Training(None, config.replaced(tensorboard=False)) as training:
                training.envs.say_if_slowed()
                facts[name] = facts_of(training.config, training.envs, episodes)
                config = _pinned(config, training.envs)
            start = load_champion(config.start_from) if config.start_from else None
            jobs.append(Job(config, episodes, config.env.registration(), start))
        seeded = [replace(job, config=job.config.replaced(seed=seed)) for seed in range(seeds) for job in jobs]
        return cls(shared, episodes, task, facts, seeded)

    @property
    def test_env(self) -> EnvDescription:
        """The task that every row is tested on. A split that the user chose holds for training only."""
        return self.shared.env.without("split")


def _pinned(config: TrainConfig, envs: RunEnvs) -> TrainConfig:
    """Return the settings that `envs` were built from, with the content of each file in place of its path."""
    return config.replaced(env=envs.pinned, groups=envs.recorded()[1])


def facts_of(config: TrainConfig, envs: RunEnvs, episodes: int) -> Provenance:
    """Return all the facts that decide a run's entry, but for its seed."""
    budget = {key: fact(value) for key, value in config.model_dump(include=_BUDGET_KEYS).items() if value}
    facts = {**provenance(config, envs, find_algorithm(config.algo)), **budget, "episodes": fact(episodes)}
    del facts["seed"]
    return facts


def task_of(facts: Provenance) -> Provenance:
    """Return the facts that do not belong to one algorithm."""
    return {key: value for key, value in facts.items() if key.startswith(_TASK_KEYS)}
