"""Running a range kernel on Numba's threads."""

import os
import threading

import numba

from ncbase.kernels import call_kernel, compiled

_limit = int(numba.config.NUMBA_NUM_THREADS)
_forked = False
# Numba's fallback pool aborts the process when two Python threads enter it at once.
_pool_in_use = threading.Lock()


def _note_fork() -> None:
    """GNU OpenMP kills a forked child that uses its parent's pool, so children stay on one thread."""
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def set_threads(count: int) -> int:
    """Use at most `count` threads from now on. Returns the limit that held before."""
    global _limit
    before, _limit = _limit, min(count, int(numba.config.NUMBA_NUM_THREADS))
    return before


def thread_count() -> int:
    return 1 if _forked else _limit


@compiled
def run_here(kernel: int, context: int, count: int) -> None:
    call_kernel(kernel, context, 0, count)


def _share_out(kernel: int, context: int, count: int, shares: int) -> None:
    for share in numba.prange(shares):
        call_kernel(kernel, context, count * share // shares, count * (share + 1) // shares)


_run_shares = compiled(_share_out, parallel=True)


def run_threaded(kernel: int, context: int, count: int, shares: int) -> None:
    """Run items 0 to `count` of a range kernel, split over at most `shares` threads."""
    shares = min(shares, thread_count())
    if shares < 2 or not _pool_in_use.acquire(blocking=False):
        run_here(kernel, context, count)
        return
    try:
        _run_shares(kernel, context, count, shares)
    finally:
        _pool_in_use.release()
