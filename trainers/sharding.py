"""Spreading work over long-lived Ray actors. Needs the `ray` extra."""

import functools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from trainers.envs import MakeVectorEnv
from trainers.evaluation import LocalEvaluator
from trainers.rollout import Outcome, Task

_POLL_SECONDS = 0.1
_RESTARTS = 3
_THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Cluster:
    """A private Ray on loopback with `workers` processors, or the cluster at `address`."""

    def __init__(self, workers: int | None = None, address: str | None = None) -> None:
        if workers is not None and not 1 <= workers <= 4096:
            raise InputError(f"workers cannot be {workers}: it should be from 1 to 4096")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if address is None:
            # Ray reads this on import. Without it, Linux nodes listen on the machine's network address.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        try:
            import ray
        except ImportError:
            raise InputError("workers need Ray: install NeuroCar with its extra, pip install '.[ray]'") from None
        self.ray, self._owned = ray, not ray.is_initialized()
        if self._owned:
            private = {"num_cpus": workers, "include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            try:
                ray.init(
                    address or "local", logging_level=logging.ERROR, log_to_driver=False, **({} if address else private)
                )
            except (ConnectionError, ValueError) as error:
                raise InputError(f"cannot reach Ray at {address}: {error}") from None
        self.workers = workers or int(ray.cluster_resources().get("CPU", 1))

    def remote(self, target: Any, threads: int = 1, **options: Any) -> Any:
        """A class or function that runs in workers."""
        limits = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        return self.ray.remote(target).options(num_cpus=1, runtime_env={"env_vars": limits}, **options)

    def each(
        self, function: Callable[[Any], Any], items: list[Any], threads: int
    ) -> Iterator[tuple[Any, Callable[[], Any]]]:
        """Call `function` on every item. Yields each as it ends, with the call that gives its result or error."""
        task = self.remote(function, threads, max_retries=0)
        calls = {task.remote(item): item for item in items}
        while calls:
            (call,), _ = self.ray.wait(list(calls))
            yield calls.pop(call), functools.partial(self.ray.get, call)

    def close(self) -> None:
        if self._owned:
            self.ray.shutdown()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Worker:
    """Holds no state that matters, so Ray can restart it and repeat its call."""

    def __init__(self, factories: Sequence[MakeVectorEnv]) -> None:
        self._evaluator = LocalEvaluator(factories)

    def play(self, tasks: list[Task], steps: int) -> list[Outcome]:
        self._evaluator.begin(tasks)
        self._evaluator.advance(steps)
        return self._evaluator.outcomes()


class ShardedEvaluator:
    """Plays whole episodes. An episode does not depend on its batch, so sharding changes no result."""

    def __init__(self, factories: Sequence[MakeVectorEnv], cluster: Cluster) -> None:
        self._ray = cluster.ray
        worker = cluster.remote(_Worker, max_restarts=-1, max_task_retries=_RESTARTS)
        self._actors = [worker.remote(factories) for _ in range(cluster.workers)]
        self._calls: list[Any] = []
        self._shards: list[list[Task]] = []
        self._outcomes: list[Outcome] | None = None

    @property
    def done(self) -> bool:
        return self._outcomes is not None

    @property
    def env_steps(self) -> int:
        return sum(int(outcome.lengths.sum()) for outcome in self._outcomes or ())

    def begin(self, tasks: list[Task], steps: int = 2**62) -> None:
        splits = [np.array_split(np.arange(len(task.seeds)), len(self._actors)) for task in tasks]
        self._shards = [
            [task.part(rows) for task, rows in zip(tasks, shard, strict=True) if len(rows)]
            for shard in zip(*splits, strict=True)
        ]
        self._calls = [actor.play.remote(shard, steps) for actor, shard in zip(self._actors, self._shards, strict=True)]
        self._outcomes = None

    def advance(self, steps: int) -> None:
        """Wait a moment for the workers."""
        if self.done or self._ray.wait(self._calls, num_returns=len(self._calls), timeout=_POLL_SECONDS)[1]:
            return
        parts: dict[int, list[Outcome]] = {}
        for shard, outcomes in zip(self._shards, self._ray.get(self._calls), strict=True):
            for task, outcome in zip(shard, outcomes, strict=True):
                parts.setdefault(task.source, []).append(outcome)
        self._outcomes = [_joined(outcomes) for outcomes in parts.values()]

    def outcomes(self) -> list[Outcome]:
        assert self._outcomes is not None
        return self._outcomes

    def close(self) -> None:
        while self._actors:
            self._ray.kill(self._actors.pop())


def _joined(parts: list[Outcome]) -> Outcome:
    returns, lengths, successes, seconds = zip(*parts, strict=True)
    return Outcome(np.concatenate(returns), np.concatenate(lengths), np.concatenate(successes), min(seconds))
