"""Episodes to play, and how they went."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trainers.environments.infos import stacked
from trainers.policies.networks import Networks


@dataclass(frozen=True)
class Task:
    """Episodes to play: network i plays scenario `seeds[i]`, if it is `wanted`, in an environment of `source`."""

    source: int
    networks: Networks
    seeds: np.ndarray
    wanted: np.ndarray
    wants_info: bool = False
    players: int = 1  # so many consecutive rows play each other; they are all wanted, or none is

    @property
    def can_be_compiled(self) -> bool:
        """Whether the task needs nothing from Python between steps."""
        return not self.wants_info and Networks.rollout_fields.__name__ in vars(type(self.networks))

    def part(self, rows: np.ndarray) -> "Task":
        """Return a task of only these rows."""
        return Task(
            self.source, self.networks.take(rows), self.seeds[rows], self.wanted[rows], self.wants_info, self.players
        )


class Outcome(NamedTuple):
    """A task's results. Every array has a row for each episode."""

    returns: np.ndarray
    lengths: np.ndarray  # the simulation steps that each episode drove
    successes: np.ndarray
    first_success_seconds: float  # after the rollout began; infinite if there was none
    last_infos: dict[str, np.ndarray]  # if the task wants them

    @classmethod
    def joined(cls, parts: list["Outcome"]) -> "Outcome":
        """Return the outcome of a task that was played in parts."""
        return cls(
            np.concatenate([part.returns for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.successes for part in parts]),
            min(part.first_success_seconds for part in parts),
            stacked([(part.last_infos, len(part.returns)) for part in parts]),
        )
