"""Spreading a generation over Ray's workers."""

import functools
import uuid
from typing import Any

import numpy as np

from trainers.evaluation.cluster import Cluster, unpack
from trainers.evaluation.local import LocalEvaluator
from trainers.evaluation.run_envs import RunEnvs
from trainers.evaluation.tasks import Outcome, Task

_POLL_SECONDS = 0.1


@functools.lru_cache(maxsize=1)
def _evaluator(setup: bytes) -> LocalEvaluator:
    """Return a worker's evaluator. It is kept between generations, and holds no state that affects results."""
    _run, registration, makers, compiled = unpack(setup)
    registration.install()
    return LocalEvaluator(makers, compiled)


def _play_shard(setup: bytes, tasks: list[Task], warm_up_only: bool) -> list[Outcome]:
    evaluator = _evaluator(setup)
    evaluator.begin(tasks)
    if warm_up_only:
        evaluator.warm_up()
    else:
        evaluator.finish()
    return evaluator.outcomes()


class ShardedEvaluator:
    """Plays tasks on Ray, a shard for each worker, with the results of `LocalEvaluator`.

    Shards are Ray tasks, not actors: an actor holds a processor, so a lost node's actors would find no new place.
    """

    runs_ahead = False

    def __init__(self, envs: RunEnvs, cluster: Cluster) -> None:
        self._cluster = cluster
        self._start = cluster.task(_play_shard)
        # The id keeps a worker from using an earlier run's environments, whose files may have changed since.
        setup = uuid.uuid4(), envs.env.registration(), envs.training, envs.compiled
        self._setup = cluster.share(cluster.pack(setup))
        self.begin([])

    def begin(self, tasks: list[Task], *, in_step: bool = False) -> None:
        """Split these tasks into shards of whole games."""
        games = [np.arange(len(task.seeds)).reshape(-1, task.players) for task in tasks]
        splits = [[part.ravel() for part in np.array_split(rows, self._cluster.workers)] for rows in games]
        self._shards = [
            [task.part(rows) for task, rows in zip(tasks, shard, strict=True) if len(rows)]
            for shard in zip(*splits, strict=True)
        ]
        self._calls: list[Any] = []
        self._outcomes: list[Outcome] = []
        self.done, self.env_steps = False, 0

    def warm_up(self) -> None:
        """Let the workers take one step of their shards."""
        self._calls = [self._start(self._setup, shard, True) for shard in self._shards]
        while not self.done:
            self.advance(1)

    def advance(self, _steps: int) -> None:
        """Start the workers on their shards if need be, and wait a moment for them."""
        self._calls = self._calls or [self._start(self._setup, shard, False) for shard in self._shards]
        if self.done or len(self._cluster.wait(self._calls, len(self._calls), _POLL_SECONDS)) < len(self._calls):
            return
        parts: dict[int, list[Outcome]] = {}
        for shard, outcomes in zip(self._shards, map(self._cluster.result, self._calls), strict=True):
            for task, outcome in zip(shard, outcomes, strict=True):
                parts.setdefault(task.source, []).append(outcome)
        self._outcomes = [Outcome.joined(outcomes) for outcomes in parts.values()]
        self.done, self.env_steps = True, sum(int(outcome.lengths.sum()) for outcome in self._outcomes)

    def outcomes(self) -> list[Outcome]:
        """Return each task's outcome, or none until all are `done`."""
        return self._outcomes

    def close(self) -> None:
        """Stop waiting. Shards are left to end: cancelling one just as it does can make Ray abort this process."""
        self._calls = []
