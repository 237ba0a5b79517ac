"""One episode for each of many networks, on an environment that has a compiled step."""

import time

import numpy as np

from neurocar_base.protocols import StepsCompiled
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records, aligned_zeros
from neurocar_base.simd.threads import share_out, thread_count
from trainers.evaluation.playing import COUNTERS, STOPPING, Queue, Runner, play_kernel
from trainers.evaluation.tasks import Outcome, Task
from trainers.policies.forward import PackPass
from trainers.policies.kernel import forward_kernel
from trainers.policies.networks import Networks

_LEAST_LANES = 4  # fewer episodes do not repay a thread
_FIRST_QUOTA = 16  # the steps after which the kernel returns to Python
_BETWEEN_PAUSES = (0.005, 0.05)  # the quota adapts until a call takes this many seconds
_FIELDS = Runner.dtype.names or ()
_ENV_STEPS, _ENDED, _SUCCEEDED = map(_FIELDS.index, ("env_steps", "ended", "succeeded"))
_COUNTS = _SUCCEEDED + 1  # the fields that a task starts at 0


class _Thread:
    """The memory that one thread plays in: a pack of environments, a forward pass and its counts."""

    def __init__(self, env: StepsCompiled, networks: Networks) -> None:
        pack = env.compiled_step()
        assert pack is not None
        self._pack = pack
        self.policy = PackPass(networks, self._pack)
        self.runner = Records(Runner).set(
            pack=self._pack.address,
            policy=self.policy.address,
            returns=aligned_zeros(WIDTH, float),
        )
        self.counts = self.runner.array.view(np.int64)[:_COUNTS]


class CompiledRollout:
    """Plays whole episodes in compiled code, with the results of `Rollout`, bit for bit.

    One object plays task after task, since setting it up costs more than many a task.

    Attributes:
        going: how many episodes have not ended.
        env_steps: the simulation steps that the task has taken so far.
    """

    task: Task

    def __init__(self, env: StepsCompiled) -> None:
        self._env = env
        self._threads: list[_Thread] = []
        self._kind: object = None
        self._counters = aligned_zeros(COUNTERS, np.int64)
        self._queue = Records(Queue).set(forward=forward_kernel(), counters=self._counters, quota=_FIRST_QUOTA)
        self._quota = _FIRST_QUOTA
        self._kernel = play_kernel()
        self._totals = np.zeros((3, 0))

    def begin(self, task: Task) -> None:
        """Start on a task, and drop the last one."""
        self.task = task
        self._began = time.perf_counter()
        self._first_success_seconds = np.inf
        self._make_room(len(task.seeds))
        rows = np.flatnonzero(task.wanted)
        games = rows[:: task.players]
        self._rows[: len(games)] = games
        self._seeds[:] = task.seeds
        self._totals.fill(0)
        self._counters.fill(0)
        self.going = self._count = len(rows)
        self.env_steps = 0
        threads = max(min(thread_count(), len(rows) // _LEAST_LANES, len(games)), 1)
        self._playing = self._threads_for(task.networks, threads)
        fields = task.networks.rollout_fields()
        for thread in self._playing:
            thread.policy.use(fields)
            thread.counts.fill(0)
        at_once = min(-(-len(games) // threads), WIDTH // task.players)
        first_lanes = sum(1 << game * task.players for game in range(at_once))
        self._queue.set(count=len(games), players=task.players, first_lanes=first_lanes)

    def _make_room(self, count: int) -> None:
        if self._totals.shape[1] != count:
            self._rows, self._seeds = np.zeros(count, np.int64), np.zeros(count, np.uint64)
            returns, lengths, successes = self._totals = np.zeros((3, count))
            self._queue.set(rows=self._rows, seeds=self._seeds, returns=returns, lengths=lengths, successes=successes)

    def _threads_for(self, networks: Networks, threads: int) -> list[_Thread]:
        if (kind := (type(networks), networks.layout)) != self._kind:
            self._threads, self._kind = [], kind
        if len(self._threads) < threads:
            self._threads += [_Thread(self._env, networks) for _ in range(threads - len(self._threads))]
            self._queue.set(runners=np.array([thread.runner.address for thread in self._threads]))
        return self._threads[:threads]

    def advance(self, _steps: int) -> None:
        """Play on for some milliseconds. Episodes do not keep in step, so a number of steps cannot be asked for."""
        if not self.going:
            return
        start = time.perf_counter()
        self._counters[STOPPING] = 0
        share_out(self._kernel, self._queue.address, len(self._playing), len(self._playing))
        end = time.perf_counter()
        counts = [sum(column) for column in zip(*(thread.counts.tolist() for thread in self._playing), strict=True)]
        self.going = self._count - counts[_ENDED]
        self.env_steps = counts[_ENV_STEPS]
        if counts[_SUCCEEDED]:
            self._first_success_seconds = min(self._first_success_seconds, end - self._began)
        if self.going and not _BETWEEN_PAUSES[0] < end - start < _BETWEEN_PAUSES[1]:
            self._quota = 2 * self._quota if end - start <= _BETWEEN_PAUSES[0] else -(-self._quota // 2)
            self._queue.set(quota=self._quota)

    def outcome(self) -> Outcome:
        """Return the outcome so far. An episode that has not ended has no return, length or success."""
        returns, lengths, successes = self._totals
        return Outcome(returns.copy(), lengths.astype(int), successes > 0, self._first_success_seconds, {})
