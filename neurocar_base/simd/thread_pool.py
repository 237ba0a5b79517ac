"""Threads that take shares of a range kernel.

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
_APART = 16  # integers between two members' states, which keeps them on separate cache lines
_LOOKS = 4000  # for work, before a member goes to sleep
_SLEEP_SECONDS = 1.0  # before its thread ends

KernelCall = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)  # releases the interpreter's lock


class _Board(Struct):
    kernel: int
    context: int
    count: int
    states: Addresses  # of each member's share
    give_way: int  # the system's function that lets another thread have the core


_BOARD = _Board.pointer


@inlined
def _do_share(board: _Board, share: int, shares: int) -> None:
    call_kernel(board.kernel, board.context, board.count * share // shares, board.count * (share + 1) // shares)


@range_kernel
def _crew_kernel(address: int, member: int, shares: int) -> None:
    """Member 0 hands out `shares` and waits for them. Any other takes its own as they come."""
    board = pointer_at(_BOARD, address)
    states = board.states
    if member:
        looks = 0
        while looks < _LOOKS:
            looks += 1
            offered = atomic_load(states, member * _APART) == _OFFERED
            if offered and atomic_replace(states, member * _APART, _OFFERED, _TAKEN):
                _do_share(board, member, states[0])
                atomic_replace(states, member * _APART, _TAKEN, _IDLE)
                looks = 0
            else:
                call_kernel(board.give_way, 0, 0, 0)
        return
    states[0] = shares
    for other in range(1, shares):
        atomic_replace(states, other * _APART, _IDLE, _OFFERED)
    for share in range(shares):
        if share == 0 or atomic_replace(states, share * _APART, _OFFERED, _IDLE):
            _do_share(board, share, shares)
    for other in range(1, shares):
        while atomic_load(states, other * _APART) != _IDLE:
            call_kernel(board.give_way, 0, 0, 0)


def _give_way() -> int:
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class Crew:
    """The calling thread, and up to `size - 1` others."""

    def __init__(self, size: int) -> None:
        self._board = Records(_Board).set(states=aligned_zeros(size * _APART, np.int64), give_way=_give_way())
        self._work = self._board.array.view(np.int64)
        self._call = KernelCall(_crew_kernel())
        self._bells = [threading.Lock() for _ in range(size)]  # rung by being released
        self._present = [False] * size
        self._in_use = threading.Lock()

    def run(self, kernel: int, context: int, count: int, shares: int) -> None:
        """Run items 0 to `count` of a range kernel, as so many contiguous shares."""
        if self._in_use.locked():  # by another of the user's threads
            KernelCall(kernel)(context, 0, count)
            return
        with self._in_use:
            work = self._work
            work[0], work[1], work[2] = kernel, context, count
            for member in range(1, shares):
                self._ring(member)
            self._call(self._board.address, 0, shares)

    def _ring(self, member: int) -> None:
        if self._bells[member].locked():
            self._bells[member].release()
        if not self._present[member]:
            self._present[member] = True
            threading.Thread(target=self._serve, args=(member,), name=f"neurocar-{member}", daemon=True).start()

    def _serve(self, member: int) -> None:
        while self._bells[member].acquire(timeout=_SLEEP_SECONDS):
            self._call(self._board.address, member, 0)
        self._present[member] = False
