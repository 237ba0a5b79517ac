"""From the options of `compare` to its jobs, and to a record of them by content."""

import contextlib
from dataclasses import dataclass, replace
from typing import NamedTuple

from neurocar.comparison.contestants import LineUp
from neurocar.comparison.jobs import Job
from neurocar.experiments import Experiment
from neurocar_base.digests import code_digest, digest
from neurocar_base.naming import load
from neurocar_base.settings import merged
from neurocar_env import Driving
from trainers import TrainConfig, Training, find_algorithm, load_champion
from trainers.environments.for_run import RunEnvs
from trainers.run.provenance import Provenance, fact, provenance

_BUDGET_KEYS = {"generations", "max_steps", "max_seconds", "stop_on_success", "threads"}
_TASK_KEYS = (
    "env.",
    "groups",
    "the code of ",
    "evaluation.validation_scenarios",
    "evaluation.validations",
    "episodes",
    *_BUDGET_KEYS,
)

# Every learner offers one policy at each mark of its budget, and pays nothing for it.
_EQUAL_VALIDATION = {"validations": 30, "validation_scenarios": 20, "validation_candidates": 1}


class Recipe(NamedTuple):
    """What made an algorithm's runs, as digests."""

    settings: str
    code: str | None  # of an algorithm of the user's


@dataclass(frozen=True)
class Plan:
    """A comparison that has been checked, and can start.

    Attributes:
        shared: the settings that all have in common. Its environment holds the tracks themselves.
        task: those that must be the same for every row of one table, by content.
        recipes: for each algorithm.
        jobs: seed by seed, so that an interrupted comparison is even.
    """

    shared: TrainConfig
    task: Provenance
    recipes: dict[str, Recipe]
    jobs: list[Job]

    @classmethod
    def of(cls, experiment: Experiment, line_up: LineUp, seeds: int, episodes: int, as_format_1: bool) -> "Plan":
        """Raises whatever starting a run would. `as_format_1` keeps the settings and method of such a folder."""
        beside = line_up.beside
        tuned = not as_format_1
        if tuned and beside:
            equal = dict(_EQUAL_VALIDATION)
            if not any(algorithm.has_population for algorithm in beside):
                del equal["validation_candidates"]
            preset = experiment.read_preset()
            if preset and "validation_scenarios" in preset.evaluation.model_fields_set:
                del equal["validation_scenarios"]
            experiment = replace(experiment, settings=merged({"evaluation": equal}, experiment.settings or {}))
        shared = replace(experiment, algo="ga").config(beside)
        if issubclass(shared.env.core_type, Driving) and not shared.env.factory:
            # All train on the kind of start that all are tested on.
            experiment = replace(
                experiment, settings=merged({"env": {"random_start": True}}, experiment.settings or {})
            )
            shared = replace(experiment, algo="ga").config(beside)
        with contextlib.closing(RunEnvs(shared.env, shared.groups)) as envs:
            task = task_of(facts_of(shared, envs, episodes))
            shared = envs.pinned(shared)
        recipes, jobs = {}, []
        for name in line_up.algorithms:
            config = replace(experiment, algo=name).config(beside, tuned)
            with Training(None, config.model_copy(update={"tensorboard": False})) as training:
                training.envs.say_if_slowed()
                code = code_digest(load(name, "algorithm", "algos")) if ":" in name else None
                recipes[name] = Recipe(digest(facts_of(training.config, training.envs, episodes)), code)
                config = training.envs.pinned(config)
            start = load_champion(config.start_from) if config.start_from else None
            jobs.append(Job(config, episodes, config.env.registration(), start))
        seeded = [
            replace(job, config=job.config.model_copy(update={"seed": seed})) for seed in range(seeds) for job in jobs
        ]
        return cls(shared, task, recipes, seeded)


def facts_of(config: TrainConfig, envs: RunEnvs, episodes: int) -> Provenance:
    """All that decides a run's entry, but for its seed."""
    budget = {key: fact(value) for key, value in config.model_dump(include=_BUDGET_KEYS).items() if value}
    facts = {**provenance(config, envs, find_algorithm(config.algo)), **budget, "episodes": fact(episodes)}
    del facts["seed"]
    return facts


def task_of(facts: Provenance) -> Provenance:
    """The facts that do not belong to one algorithm."""
    return {key: value for key, value in facts.items() if key.startswith(_TASK_KEYS)}
