"""Running a range kernel on several threads, within the caller's limit and only where that is faster."""

import contextlib
import functools
import math
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from time import perf_counter

import numba

from neurocar_base.simd.kernels import call_kernel, compiled
from neurocar_base.simd.thread_pool import KernelCall, ThreadPool

_MOST_THREADS = int(numba.config.NUMBA_NUM_THREADS)
_LEAST_SECONDS = 12e-6  # a shorter call does not repay another thread
# Call 16 of every 1,024 is timed on one thread. That is rare, since it moves the work's memory between cores.
_TIMED_CALL, _CALLS_BETWEEN_TIMINGS = 16, 1024
_MOST_SECONDS_LOST = 0.015  # by threads against one thread, before they are paused
_PAUSE_SECONDS = 0.5

_paused_until = 0.0
_limit = ContextVar("thread_limit", default=_MOST_THREADS)


@functools.cache
def _pool() -> ThreadPool:
    return ThreadPool(_MOST_THREADS)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


@contextlib.contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Let kernels that this thread starts in the block use at most `count` threads. None keeps the present limit."""
    token = _limit.set(min(count, _MOST_THREADS) if count else _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """Return how many threads a kernel may use if the calling thread starts it now."""
    return _limit.get()


@compiled
def run_here(kernel: int, context: int, count: int) -> None:
    """Run items 0 to `count` of a range kernel on the calling thread."""
    call_kernel(kernel, context, 0, count)


def share_out(kernel: int, context: int, count: int, shares: int) -> None:
    """Run items 0 to `count` of a range kernel in `shares` contiguous parts, one for each thread."""
    if shares > 1:
        _pool().run(kernel, context, count, shares)
    else:
        KernelCall(kernel)(context, 0, count)


class Threaded:
    """Runs items 0 to `count` of a range kernel at each call, on up to `shares` threads while that is faster.

    On a busy machine, threads wait for their turn on a core, which is many times slower than one thread.
    So now and then a call is timed on one thread, and threads that fall behind that time are paused.
    Results never depend on the number of threads.
    """

    def __init__(self, kernel: int, context: int, count: int, shares: int) -> None:
        self._arguments = kernel, context, count
        self._shares = min(shares, count)
        self._seconds_alone = math.inf  # of the last call on one thread
        self._calls = 0
        self._seconds_lost = 0.0

    def __call__(self) -> None:
        global _paused_until
        start = perf_counter()
        self._calls += 1
        is_timed = self._calls % _CALLS_BETWEEN_TIMINGS == _TIMED_CALL
        worthwhile = self._seconds_alone > _LEAST_SECONDS and start > _paused_until and not is_timed
        if not (worthwhile and (shares := min(self._shares, _limit.get())) > 1):
            run_here(*self._arguments)
            self._seconds_alone = perf_counter() - start
            return
        pool = _pool()
        start = perf_counter()  # the first use loads the pool's code
        pool.run(*self._arguments, shares)
        end = perf_counter()
        # Time won earlier pays for a hiccup, up to a point.
        self._seconds_lost = max(self._seconds_lost + end - start - self._seconds_alone, -_MOST_SECONDS_LOST)
        if self._seconds_lost > _MOST_SECONDS_LOST:
            _paused_until, self._seconds_lost = end + _PAUSE_SECONDS, 0.0
