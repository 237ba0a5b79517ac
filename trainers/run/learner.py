"""What a run asks of whatever learns, and what an algorithm says about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from neurocar_base.settings import Settings
from trainers.archive import State
from trainers.evaluation.cluster import Cluster
from trainers.evaluation.run_envs import RunEnvs
from trainers.policies.networks import Networks
from trainers.run.budget import Budget
from trainers.run.selection import ChampionSelection
from trainers.settings.config import TrainConfig

DEFAULT_GENERATIONS = 100


class Setup(NamedTuple):
    """The parts of a run that a learner works with."""

    config: TrainConfig
    envs: RunEnvs
    budget: Budget
    selection: ChampionSelection
    cluster: Cluster | None


class Report(NamedTuple):
    """What a learner reports of a finished generation."""

    returns: np.ndarray
    successes: np.ndarray
    diversity: float = 0.0
    families: np.ndarray = np.zeros((0, 3))  # founder, members and hue of each
    losses: Mapping[str, float] | None = None  # of an agent's last update


class Learner(Protocol):
    """What a run advances: evolution, or an agent that runs its own loop."""

    def warm_up(self) -> None:
        """Do the one-off work that the run's clock leaves out."""

    def advance(self, steps: int) -> Report | None:
        """Do about this many steps of work. Return a report if that completes a generation."""

    def unvalidated(self) -> Networks | None:
        """Return the last generation's best networks, if they have not been validated."""

    def get_state(self) -> State:
        """Return the learner's part of a checkpoint, as of the last completed generation."""

    def set_state(self, state: State) -> None:
        """Carry on from what `get_state` returned."""

    def close(self) -> None:
        """Release the environments and workers."""


@dataclass(frozen=True)
class Algorithm:
    """What a run needs to know about an algorithm.

    Attributes:
        learner: builds what the run advances.
        table: the name of its table in config.toml, if it has one.
        settings_class: checks that table.
        unused: the general settings that it does not act on, as dotted keys. They are neither accepted nor recorded.
        adjustable: the dotted keys that may change during a run, by their role.
        default_population: None if it has no population.
        default_budget: the budget of a run that is given none.
        needs_discrete_actions: whether the environment's discrete actions are chosen for it.
    """

    learner: Callable[[Setup], Learner]
    table: str | None = None
    settings_class: type[Settings] = Settings
    unused: frozenset[str] = frozenset()
    adjustable: Mapping[str, str] = field(default_factory=dict)
    default_population: int | None = None
    default_budget: Mapping[str, int] = field(default_factory=lambda: {"generations": DEFAULT_GENERATIONS})
    needs_discrete_actions: bool = False

    @property
    def has_population(self) -> bool:
        """Whether it is evolution, whose generations can be shared out, watched and repeated."""
        return self.default_population is not None


@runtime_checkable
class DeclaresAlgorithm(Protocol):
    """An agent class that has a table of settings, or other needs of a run."""

    @classmethod
    def algorithm(cls) -> Algorithm:
        """Describe the algorithm that this class implements."""
