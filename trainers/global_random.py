"""Lending the process's random generators to code that can use no others: Stable-Baselines3, and users' wrappers."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np

_lock = threading.RLock()


@contextlib.contextmanager
def borrowed_generators(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for the block, and restore them afterwards. Threads take turns at it."""
    with _lock, contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        yield
