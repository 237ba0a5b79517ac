"""Steps and seconds spent, against what a run may spend."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from trainers.run.metrics import FirstSuccess


class BudgetSpent(Exception):
    """Raised into an agent's own loop to end it."""


@dataclass
class Budget:
    """The clock runs only inside `with budget:`."""

    max_steps: int | None = None
    max_seconds: float | None = None
    max_generations: int | None = None
    env_steps: int = 0
    generations: int = 0  # completed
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

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """What is done in here takes no time."""
        began = time.perf_counter()
        try:
            yield
        finally:
            if self._since is not None:
                self._since += time.perf_counter() - began

    @property
    def share_spent(self) -> float:
        """From 0 to 1, of whichever limit is nearest."""
        shares = (
            self.env_steps / (self.max_steps or math.inf),
            self.seconds / (self.max_seconds or math.inf),
            self.generations / (self.max_generations or math.inf),
        )
        return min(max(shares), 1.0)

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
