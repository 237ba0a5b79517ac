"""Finding an algorithm by its name."""

import functools
import pkgutil
from dataclasses import replace
from typing import cast

from neurocar_base.errors import InputError
from neurocar_base.naming import load
from neurocar_base.settings import suggestion
from trainers.rl.agent import EVOLUTION_ONLY, Agent, AgentLearner
from trainers.run.learner import Algorithm, DeclaresAlgorithm

# Each short name is also the name of that algorithm's table.
BUILT_IN = {
    "ga": "trainers.evolution.ga:GA",
    "es": "trainers.evolution.es:ES",
    "cma": "trainers.evolution.cma:CMAES",
    "neat": "trainers.evolution.neat.optimiser:NEAT",
    "ppo": "trainers.rl.baselines:PPO",
    "sac": "trainers.rl.baselines:SAC",
    "dqn": "trainers.rl.baselines:DQN",
}
WITH_POPULATIONS = ("ga", "es", "cma", "neat")  # listed, since importing the others needs the rl extra


def find_algorithm(name: str) -> Algorithm:
    """Return the algorithm with a built-in name, or with `module:Class`, which may be in the current folder."""
    if name in BUILT_IN:
        algorithm = pkgutil.resolve_name(BUILT_IN[name]).algorithm()
        return replace(algorithm, unused=algorithm.unused | {"agent"})
    if ":" not in name:
        raise InputError(f"unknown algorithm {name!r}; {suggestion(name, BUILT_IN)} (or give module:Class)")
    found = load(name, "algorithm", "algo")
    if not is_algorithm(found):
        raise InputError(f"{name} is neither an Optimiser nor an agent with learn() and network()")
    if isinstance(found, DeclaresAlgorithm):
        return found.algorithm()
    return Algorithm(learner=functools.partial(AgentLearner, cast(type[Agent], found)), unused=EVOLUTION_ONLY)


def is_algorithm(thing: object) -> bool:
    """Return whether an object is a class that can be trained: an optimiser or an agent."""
    return isinstance(thing, type) and issubclass(thing, DeclaresAlgorithm | Agent)
