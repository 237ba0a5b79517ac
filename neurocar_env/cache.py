"""Things that are slow to build, shared by all who use them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

Thing = TypeVar("Thing")


class Shared(Generic[Thing]):
    """Finds a thing by its key for as long as anyone holds it, and itself holds the `kept` most recently used.

    A bounded cache alone would rebuild every member of a pool that is larger than the bound.
    """

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._alive: WeakValueDictionary[Hashable, Thing] = WeakValueDictionary()
        self._recent: OrderedDict[int, Thing] = OrderedDict()  # by id, since a thing may have several keys
        self._lock = threading.Lock()

    def get(self, key: Hashable, build: Callable[[], Thing]) -> Thing:
        """The thing with this key, from `build()` if there is none."""
        with self._lock:
            thing = self._alive.get(key)
        if thing is None:
            thing = build()  # outside the lock: it is slow, and may ask for other things
        with self._lock:
            thing = self._alive.setdefault(key, thing)
            self._recent[id(thing)] = thing
            self._recent.move_to_end(id(thing))
            if len(self._recent) > self._kept:
                self._recent.popitem(last=False)
        return thing
