"""What a run measures and reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_type_hints

from trainers.policies.champion import Trained


class Metrics(NamedTuple):
    """A row of metrics.csv. For an RL agent a generation is a round of training between validations."""

    generation: int
    env_steps: int
    seconds: float
    best_return: float
    mean_return: float
    success_share: float
    diversity: float
    families: int
    champion_return: float

    @classmethod
    def of(cls, values: Iterable[float | str]) -> "Metrics":
        """Build a row from numbers or text, in the order of the fields."""
        return cls._make(kind(value) for kind, value in zip(get_type_hints(cls).values(), values, strict=True))


class FirstSuccess(NamedTuple):
    """When an episode first succeeded."""

    generation: int
    env_steps: int
    seconds: float


@dataclass(frozen=True)
class Result:
    """A run that has ended.

    Attributes:
        champion: its best policy; None only if it was interrupted in its first generation.
        generations: the number of generations that it completed.
        env_steps: steps of running episodes, validation included.
        seconds: the time spent training, without imports and compiling.
        best_return: the champion's validation score.
        first_success: None if no episode succeeded.
        history: a row for each generation.
        interrupted: whether a signal ended it.
        folder: its run folder, if it has one.
    """

    champion: Trained | None
    generations: int
    env_steps: int
    seconds: float
    best_return: float
    first_success: FirstSuccess | None
    history: list[Metrics]
    interrupted: bool
    folder: Path | None
