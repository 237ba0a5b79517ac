"""What a run measures and reports."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from trainers.config import TrainConfig
from trainers.networks.champion import Champion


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
    def of(cls, values: Any) -> "Metrics":
        """From numbers or text, in the fields' order."""
        return cls._make(kind(value) for kind, value in zip(get_type_hints(cls).values(), values, strict=True))


class FirstSuccess(NamedTuple):
    generation: int
    env_steps: int
    seconds: float


@dataclass(frozen=True)
class Result:
    champion: Champion | None  # None only if the run was interrupted in its first generation
    generations: int
    env_steps: int
    seconds: float
    best_return: float  # the champion's score
    first_success: FirstSuccess | None
    history: list[Metrics]
    interrupted: bool
    folder: Path | None


class BudgetSpent(Exception):
    """Raised into an agent's own loop to end it."""


@dataclass
class Ledger:
    """Steps and seconds spent, against the run's budget. The clock runs only inside `with ledger:`."""

    config: TrainConfig
    env_steps: int = 0
    first_success: FirstSuccess | None = None
    interrupted: bool = False
    closed: bool = False  # what is left of the budget is too little to use
    banked_seconds: float = 0.0
    _since: float | None = field(default=None, repr=False)

    def __enter__(self) -> None:
        self._since = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.banked_seconds, self._since = self.seconds, None

    @property
    def seconds(self) -> float:
        return self.banked_seconds + (0.0 if self._since is None else time.perf_counter() - self._since)

    @property
    def steps_left(self) -> float:
        return (self.config.max_steps or math.inf) - self.env_steps

    @property
    def spent(self) -> bool:
        out_of_time = self.seconds >= (self.config.max_seconds or math.inf)
        return self.interrupted or self.closed or self.steps_left <= 0 or out_of_time

    def note_success(self, generation: int, env_steps: int, seconds: float) -> None:
        self.first_success = self.first_success or FirstSuccess(generation, int(env_steps), float(seconds))
