"""Steps and seconds spent, against what a run may spend."""

import math
import time
from dataclasses import dataclass, field

from trainers.run.metrics import FirstSuccess


class BudgetSpent(Exception):
    """Raised into an agent's own loop to end it."""


@dataclass
class Budget:
    """The clock runs only inside `with budget:`."""

    max_steps: int | None = None
    max_seconds: float | None = None
    env_steps: int = 0
    first_success: FirstSuccess | None = None
    interrupted: bool = False
    closed: bool = False  # what is left is too little to use
    banked_seconds: float = 0.0
    _since: float | None = field(default=None, repr=False)

    def __enter__(self) -> None:
        self._since = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.banked_seconds = self.seconds
        self._since = None

    @property
    def seconds(self) -> float:
        """Of training so far."""
        return self.banked_seconds + (0.0 if self._since is None else time.perf_counter() - self._since)

    @property
    def steps_left(self) -> float:
        """Infinite without a limit."""
        return (self.max_steps or math.inf) - self.env_steps

    @property
    def spent(self) -> bool:
        """Whether training should stop."""
        out_of_time = self.seconds >= (self.max_seconds or math.inf)
        return self.interrupted or self.closed or self.steps_left <= 0 or out_of_time

    def note_success(self, generation: int, env_steps: int, seconds: float) -> None:
        """Only the first one counts."""
        self.first_success = self.first_success or FirstSuccess(generation, int(env_steps), float(seconds))
