"""A pool of threads that each run a share of a range kernel.

Between calls they wait in compiled code for a few milliseconds, since waking a thread costs more than many a share.
The caller does any share that is not taken up, so it never waits for a thread that is asleep or has no core.
"""

import ctypes
import sys
import threading

import numpy as np

from neurocar_base.simd.atomics import atomic_load, atomic_replace
from neurocar_base.simd.kernels import call_kernel, inlined, range_kernel
from neurocar_base.simd.structs import Addresses, Records, Struct, aligned_zeros, pointer_at

_IDLE, _OFFERED, _TAKEN = range(3)
_APART = 16  # integers between two threads' states, which keeps them on separate cache lines
_POLLS = 4000  # for work, before a thread goes to sleep
_SLEEP_SECONDS = 1.0  # without work, before a thread ends

KernelCall = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)  # releases the interpreter's lock


class _Job(Struct):
    kernel: int
    context: int
    count: int
    states: Addresses  # of each thread's share
    yield_core: int  # the system's function that lets another thread have the core


_JOB = _Job.pointer


@inlined
def _do_share(job: _Job, share: int, shares: int) -> None:
    call_kernel(job.kernel, job.context, job.count * share // shares, job.count * (share + 1) // shares)


@range_kernel
def _pool_kernel(address: int, thread: int, shares: int) -> None:
    """Thread 0 offers `shares` shares and waits for them. Any other thread polls for its own share, and runs it."""
    job = pointer_at(_JOB, address)
    states = job.states
    if thread:
        polls = 0
        while polls < _POLLS:
            polls += 1
            offered = atomic_load(states, thread * _APART) == _OFFERED
            if offered and atomic_replace(states, thread * _APART, _OFFERED, _TAKEN):
                _do_share(job, thread, states[0])
                atomic_replace(states, thread * _APART, _TAKEN, _IDLE)
                polls = 0
            else:
                call_kernel(job.yield_core, 0, 0, 0)
        return
    states[0] = shares
    for other in range(1, shares):
        atomic_replace(states, other * _APART, _IDLE, _OFFERED)
    for share in range(shares):
        if share == 0 or atomic_replace(states, share * _APART, _OFFERED, _IDLE):
            _do_share(job, share, shares)
    for other in range(1, shares):
        while atomic_load(states, other * _APART) != _IDLE:
            call_kernel(job.yield_core, 0, 0, 0)


def _yield_address() -> int:
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class ThreadPool:
    """Runs range kernels on the calling thread and up to `size - 1` others, which start when they are needed."""

    def __init__(self, size: int) -> None:
        self._job = Records(_Job).set(states=aligned_zeros(size * _APART, np.int64), yield_core=_yield_address())
        self._work = self._job.array.view(np.int64)
        self._call = KernelCall(_pool_kernel())
        self._wakers = [threading.Lock() for _ in range(size)]  # releasing one wakes its thread
        self._alive = [False] * size
        self._in_use = threading.Lock()

    def run(self, kernel: int, context: int, count: int, shares: int) -> None:
        """Run items 0 to `count` of a range kernel, in `shares` contiguous parts."""
        if self._in_use.locked():  # by another of the user's threads
            KernelCall(kernel)(context, 0, count)
            return
        with self._in_use:
            work = self._work
            work[0], work[1], work[2] = kernel, context, count
            for thread in range(1, shares):
                self._wake(thread)
            self._call(self._job.address, 0, shares)

    def _wake(self, thread: int) -> None:
        if self._wakers[thread].locked():
            self._wakers[thread].release()
        if not self._alive[thread]:
            self._alive[thread] = True
            threading.Thread(target=self._serve, args=(thread,), name=f"neurocar-{thread}", daemon=True).start()

    def _serve(self, thread: int) -> None:
        while self._wakers[thread].acquire(timeout=_SLEEP_SECONDS):
            self._call(self._job.address, thread, 0)
        self._alive[thread] = False
