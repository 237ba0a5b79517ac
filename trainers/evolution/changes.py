"""What is done to a run while it goes: recording it, and making it again in a repeat."""

import contextlib
from collections.abc import Iterator, Sequence

from trainers.settings.config import Change


class ChangeLog:
    """Changes in the order in which they take effect.

    Attributes:
        changes: all of them, those still to come included.
        applied: how many have taken effect.
    """

    def __init__(self, recorded: Sequence[Change]) -> None:
        self.changes = list(recorded)
        self.applied = 0
        self._repeating = True

    def due(self, generation: int) -> Change | None:
        """The next change, if its generation has come. A cut stays due until its generation ends."""
        waiting = self.changes[self.applied :]
        return waiting[0] if waiting and waiting[0].generation <= generation else None

    @contextlib.contextmanager
    def adding(self, change: Change) -> Iterator[None]:
        """Record a change, unless the block that carries it out raises."""
        before = self.changes, self.applied, self._repeating
        # What was recorded for later belongs to a run that this one has now left. A cut just asked for still stands.
        waiting = [] if self._repeating or change.cut_at is not None else self.changes[self.applied :]
        parts = [change]
        if change.cut_at is not None and change.set:  # the settings hold even if another cut replaces this one
            parts = [Change(generation=change.generation, set=change.set), change.model_copy(update={"set": {}})]
        self.changes = [*self.changes[: self.applied], *parts, *waiting]
        self._repeating = False
        try:
            yield
        except Exception:
            self.changes, self.applied, self._repeating = before
            raise
