"""Finding an algorithm by its name."""

import functools
import pkgutil
from dataclasses import replace
from typing import cast

from neurocar_base.errors import InputError
from neurocar_base.naming import load
from neurocar_base.settings import suggestion
from trainers.evolution.learner import Evolution
from trainers.evolution.optimiser import Optimiser
from trainers.rl.agent import EVOLUTION_ONLY, Agent, AgentLearner
from trainers.run.algorithm import BUILT_IN
from trainers.run.learner import Algorithm, DeclaresAlgorithm


def find_algorithm(name: str) -> Algorithm:
    """Return the algorithm with a built-in name, or with `module:Class`, which may be in the current folder."""
    if name in BUILT_IN:
        algorithm = _described(pkgutil.resolve_name(BUILT_IN[name]))
        return replace(algorithm, unused=algorithm.unused | {"agent"})
    if ":" not in name:
        raise InputError(f"unknown algorithm {name!r}; {suggestion(name, BUILT_IN)} (or give module:Class)")
    found = load(name, "algorithm", "algo")
    if not is_algorithm(found):
        raise InputError(f"{name} is neither an Optimiser nor an agent with learn() and network()")
    return _described(cast(type, found))


def _described(kind: type) -> Algorithm:
    if issubclass(kind, DeclaresAlgorithm):
        return kind.algorithm()
    if not issubclass(kind, Optimiser):
        return Algorithm(learner=functools.partial(AgentLearner, cast(type[Agent], kind)), unused=EVOLUTION_ONLY)
    return Algorithm(
        learner=functools.partial(Evolution, kind),
        table=kind.table,
        settings_class=kind.settings_class,
        unused=kind.unused,
        adjustable=kind.adjustable,
        default_population=kind.default_population,
    )


def is_algorithm(thing: object) -> bool:
    """Return whether an object is a class that can be trained: an optimiser or an agent."""
    return isinstance(thing, type) and issubclass(thing, Optimiser | DeclaresAlgorithm | Agent)
