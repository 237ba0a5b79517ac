"""Running a range kernel on Numba's threads."""

import math
import os
import sys
import threading
from time import perf_counter

import numba

from neurocar_base.simd.kernels import call_kernel, compiled

_LEAST_SECONDS = 12e-6  # a shorter call does not repay waking a thread
_CALLS_A_YARDSTICK = 128
_PATIENCE, _REST = 0.015, 0.5  # s

_resting_until = 0.0
_limit = int(numba.config.NUMBA_NUM_THREADS)
_forked = False
# Numba's fallback pool aborts the process when two Python threads enter it at once.
_pool_in_use = threading.Lock()


def _note_fork() -> None:
    """GNU OpenMP kills a forked child that uses its parent's pool, so children stay on one thread."""
    global _forked
    _forked = True


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)


def set_threads(count: int) -> int:
    """Use at most `count` threads from now on. Returns the limit that held before."""
    global _limit
    before, _limit = _limit, min(count, int(numba.config.NUMBA_NUM_THREADS))
    return before


def thread_count() -> int:
    """How many threads a kernel may use now."""
    return 1 if _forked else _limit


@compiled
def run_here(kernel: int, context: int, count: int) -> None:
    """Run items 0 to `count` of a range kernel on the calling thread."""
    call_kernel(kernel, context, 0, count)


def _share_out(kernel: int, context: int, count: int, shares: int) -> None:
    for share in numba.prange(shares):
        call_kernel(kernel, context, count * share // shares, count * (share + 1) // shares)


_run_shares = compiled(_share_out, parallel=True)


class Threaded:
    """Runs items 0 to `count` of a range kernel over and over, on up to `shares` threads while that pays.

    On a busy machine the threads wait for each other's turn on a core, which is many times slower than one
    thread. So now and then a call runs alone, as a yardstick, and threads that fall behind it get a rest.
    Results never depend on the choice.
    """

    def __init__(self, kernel: int, context: int, count: int, shares: int) -> None:
        self._arguments = kernel, context, count
        self._shares = min(shares, count)
        self._alone = math.inf  # s for the last call on one thread
        self._calls = 0
        self._lost = 0.0  # s by which threads have fallen behind

    def __call__(self) -> None:
        global _resting_until
        start = perf_counter()
        self._calls += 1
        worthwhile = self._alone > _LEAST_SECONDS and start > _resting_until and self._calls % _CALLS_A_YARDSTICK
        if not (worthwhile and (shares := min(self._shares, thread_count())) > 1 and _pool_in_use.acquire(False)):
            run_here(*self._arguments)
            self._alone = perf_counter() - start
            return
        try:
            _run_shares(*self._arguments, shares)
        finally:
            _pool_in_use.release()
        end = perf_counter()
        # Time won earlier pays for a hiccup, up to a point.
        self._lost = max(self._lost + end - start - self._alone, -_PATIENCE)
        if self._lost > _PATIENCE:
            _resting_until, self._lost = end + _REST, 0.0
