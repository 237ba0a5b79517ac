"""The log of changes to a running evolution, from which a repeat of the run makes the same changes."""

import contextlib
from collections.abc import Iterator, Sequence

from trainers.settings.config import Change


class ChangeLog:
    """The changes to a run, in the order in which they take effect.

    Attributes:
        changes: every change, including those that are still to come.
        applied: how many have taken effect.
    """

    def __init__(self, recorded: Sequence[Change]) -> None:
        self.changes = list(recorded)
        self.applied = 0
        self._repeating = True

    def due(self, generation: int) -> Change | None:
        """Return the next change, if its generation has come. A cut stays due until its generation ends."""
        waiting = self.changes[self.applied :]
        return waiting[0] if waiting and waiting[0].generation <= generation else None

    @contextlib.contextmanager
    def adding(self, change: Change) -> Iterator[None]:
        """Record a change, unless the block that carries it out raises."""
        before = self.changes, self.applied, self._repeating
        # A repeat that gets a new change is no longer a repeat, so it drops the changes recorded for later.
        # Otherwise only a cut can be waiting, and it stands unless this change brings another.
        waiting = [] if self._repeating or change.cut_at is not None else self.changes[self.applied :]
        parts = [change]
        if change.cut_at is not None and change.set:  # the settings hold even if another cut replaces this one
            parts = [Change(generation=change.generation, set=change.set), change.replaced(set={})]
        self.changes = [*self.changes[: self.applied], *parts, *waiting]
        self._repeating = False
        try:
            yield
        except Exception:
            self.changes, self.applied, self._repeating = before
            raise
