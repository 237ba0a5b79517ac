"""Lending the process-wide random generators to libraries that insist on them."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def borrowed_generators(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for the block, and give the program its own states back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
