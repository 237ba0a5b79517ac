"""The steps, seconds and generations that a run has spent, and its limits on them."""

import bisect
import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from trainers.run.metrics import FirstSuccess
from trainers.settings.config import Pace

_MARK_POWER = 3  # mark i of n lies at (i / n) cubed of the budget, since learners differ most at first
_CLOCK_TICKS = 100  # between marks, a budget in seconds is read in this many steps, so that the readings can be stored


class BudgetSpent(Exception):
    """Raised into an agent's own loop to end it."""


@dataclass
class Budget:
    """A run's limits, and what it has spent. The clock runs only inside `with budget:`.

    Attributes:
        marks: the number of points in the budget at which validation is due; see `evaluation.validations`.
        generations: the number that are complete.
        closed: whether what is left is too little to use.
        readings: the steps so far and the share spent, each time that the share had moved by a mark or a tick.
        followed: the readings of a run that this one repeats. They stand in for this budget's own.
    """

    max_steps: int | None = None
    max_seconds: float | None = None
    max_generations: int | None = None
    marks: int = 0
    env_steps: int = 0
    generations: int = 0
    first_success: FirstSuccess | None = None
    interrupted: bool = False
    closed: bool = False
    banked_seconds: float = 0.0
    readings: list[tuple[int, float]] = field(default_factory=list)
    followed: Pace | None = None
    _read_at: int = -1
    _since: float | None = field(default=None, repr=False)

    def __enter__(self) -> None:
        self._since = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.banked_seconds = self.seconds
        self._since = None

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock for the block."""
        began = time.perf_counter()
        try:
            yield
        finally:
            if self._since is not None:
                self._since += time.perf_counter() - began

    @property
    def share_spent(self) -> float:
        """The share of the nearest limit that has been spent, from 0 to 1."""
        if (pace := self.followed) and self.generations < pace.generations:
            share = pace.readings[max(bisect.bisect(pace.readings, (self.env_steps, math.inf)) - 1, 0)][1]
        else:
            steps = self.env_steps / (self.max_steps or math.inf)
            seconds = self.seconds / (self.max_seconds or math.inf)
            share = min(max(steps, seconds, self.generations / (self.max_generations or math.inf)), 1.0)
        # A repeat finds a reading by its steps, so there is at most one for each count.
        if not self.readings or (self._read_at != self.env_steps and self._has_moved(share)):
            self.readings.append((self.env_steps, share))
        self._read_at = self.env_steps
        return self.readings[-1][1] if self.max_seconds else share

    def _has_moved(self, share: float) -> bool:
        last = self.readings[-1][1]
        return self.mark_at(share) != self.mark_at(last) or int(share * _CLOCK_TICKS) != int(last * _CLOCK_TICKS)

    def mark_at(self, share: float) -> int:
        """Return the number of marks that have been passed when this share is spent."""
        return int(self.marks * share ** (1 / _MARK_POWER))

    @property
    def seconds(self) -> float:
        """The seconds of training so far."""
        return self.banked_seconds + (0.0 if self._since is None else time.perf_counter() - self._since)

    @property
    def steps_left(self) -> float:
        """The steps that may still be taken; infinite without a limit."""
        return (self.max_steps or math.inf) - self.env_steps

    @property
    def is_at_recorded_cut(self) -> bool:
        """Whether this is the step at which the clock ended the last round of the run that is being repeated."""
        pace = self.followed
        if pace is None or pace.cut_at is None:
            return False
        return self.generations + 1 == pace.generations and self.env_steps >= pace.cut_at

    @property
    def spent(self) -> bool:
        """Whether training should stop."""
        out_of_time = self.seconds >= (self.max_seconds or math.inf)
        return self.interrupted or self.closed or self.steps_left <= 0 or out_of_time or self.is_at_recorded_cut

    def note_success(self, generation: int, env_steps: int, seconds: float) -> None:
        """Record an episode's success, unless there has been an earlier one."""
        self.first_success = self.first_success or FirstSuccess(generation, int(env_steps), float(seconds))
