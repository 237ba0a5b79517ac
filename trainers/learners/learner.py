"""What a training run asks of whatever learns, and how an `algo` name finds its class."""

import importlib
import os
import sys
from typing import Any, NamedTuple, Protocol

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.settings import suggestion

_BUILT_IN = {
    "ga": "trainers.evolution.ga:GA",
    "es": "trainers.evolution.es:ES",
    "cma": "trainers.evolution.cma:CMAES",
    "neat": "trainers.evolution.neat:NEAT",
    "ppo": "trainers.rl.baselines:PPO",
    "sac": "trainers.rl.baselines:SAC",
    "dqn": "trainers.rl.baselines:DQN",
}


class Report(NamedTuple):
    """A finished generation."""

    returns: np.ndarray
    successes: np.ndarray
    diversity: float = 0.0
    families: np.ndarray = np.zeros((0, 3))  # founder, members and hue of each


class Learner(Protocol):
    def warm_up(self) -> None:
        """Do the one-off work that the run's clock leaves out."""

    def advance(self, steps: int) -> Report | None:
        """Do about this many steps of work. Returns a report when that completes a generation."""

    def get_state(self) -> dict[str, Any]:
        """As of the last completed generation."""

    def set_state(self, state: dict[str, Any]) -> None: ...

    def close(self) -> None: ...


def is_evolutionary(name: str) -> bool:
    return hasattr(find_algorithm(name), "ask")


def adjustable_settings(name: str) -> set[str]:
    """The dotted keys that may change during a run."""
    return set(getattr(find_algorithm(name), "adjustable", {}).values())


def find_algorithm(name: str) -> Any:
    """A built-in name, or `module:Class`, which is also looked for in the current folder."""
    if name not in _BUILT_IN and ":" not in name:
        raise InputError(f"unknown algorithm {name!r}; {suggestion(name, _BUILT_IN)} (or give module:Class)")
    module, _, attribute = _BUILT_IN.get(name, name).partition(":")
    if name not in _BUILT_IN and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"cannot load the algorithm {name!r}: {error}") from None
    if not (hasattr(found, "ask") or (hasattr(found, "learn") and hasattr(found, "network"))):
        raise InputError(f"{name} is neither an Optimiser nor an agent with learn() and network()")
    return found
