"""A cache for values that are slow to build, such as tracks and their tables."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

Value = TypeVar("Value")


class WeakCache(Generic[Value]):
    """Finds a value by its key for as long as anything refers to it, and keeps the `kept` most recently used alive.

    A plain LRU cache would rebuild every track of a pool that is larger than its bound.
    """

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._alive: WeakValueDictionary[Hashable, Value] = WeakValueDictionary()
        self._recent: OrderedDict[int, Value] = OrderedDict()  # by id, since a value may have several keys
        self._lock = threading.Lock()

    def get(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """Return the value with this key, calling `build()` if there is none."""
        with self._lock:
            value = self._alive.get(key)
        if value is None:
            value = build()  # outside the lock: it is slow, and may use this cache
        with self._lock:
            value = self._alive.setdefault(key, value)
            self._recent[id(value)] = value
            self._recent.move_to_end(id(value))
            if len(self._recent) > self._kept:
                self._recent.popitem(last=False)
        return value
