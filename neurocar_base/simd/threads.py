"""Running a range kernel on as many threads as are allowed, and as pay."""

import functools
import math
import os
import sys
from time import perf_counter

import numba

from neurocar_base.simd.kernels import call_kernel, compiled
from neurocar_base.simd.thread_pool import Crew, KernelCall

_LEAST_SECONDS = 12e-6  # a shorter call does not repay another thread
_FIRST_YARDSTICK, _CALLS_A_YARDSTICK = 16, 1024  # each moves the work's memory between cores
_PATIENCE, _REST = 0.015, 0.5  # s

_resting_until = 0.0
_limit = int(numba.config.NUMBA_NUM_THREADS)


@functools.cache
def _crew() -> Crew:
    return Crew(int(numba.config.NUMBA_NUM_THREADS))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_crew.cache_clear)  # a child has none of its parent's threads


def set_threads(count: int) -> int:
    """Use at most `count` threads from now on. Returns the limit that held before."""
    global _limit
    before, _limit = _limit, min(count, int(numba.config.NUMBA_NUM_THREADS))
    return before


def thread_count() -> int:
    """How many threads a kernel may use now."""
    return _limit


@compiled
def run_here(kernel: int, context: int, count: int) -> None:
    """Run items 0 to `count` of a range kernel on the calling thread."""
    call_kernel(kernel, context, 0, count)


def share_out(kernel: int, context: int, count: int, shares: int) -> None:
    """Run items 0 to `count` of a range kernel as so many contiguous shares, a thread each."""
    if shares > 1:
        _crew().run(kernel, context, count, shares)
    else:
        KernelCall(kernel)(context, 0, count)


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
        is_yardstick = self._calls % _CALLS_A_YARDSTICK == _FIRST_YARDSTICK
        worthwhile = self._alone > _LEAST_SECONDS and start > _resting_until and not is_yardstick
        if not (worthwhile and (shares := min(self._shares, thread_count())) > 1):
            run_here(*self._arguments)
            self._alone = perf_counter() - start
            return
        crew = _crew()
        start = perf_counter()  # the first use loads the crew's code
        crew.run(*self._arguments, shares)
        end = perf_counter()
        # Time won earlier pays for a hiccup, up to a point.
        self._lost = max(self._lost + end - start - self._alone, -_PATIENCE)
        if self._lost > _PATIENCE:
            _resting_until, self._lost = end + _REST, 0.0
