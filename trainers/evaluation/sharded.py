"""Spreading a generation over long-lived Ray actors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trainers.environments.for_run import MakeVectorEnv, RunEnvs
from trainers.environments.sources import Registration
from trainers.evaluation.cluster import Cluster
from trainers.evaluation.local import Evaluator, LocalEvaluator
from trainers.evaluation.rollout import Outcome, Task

_POLL_SECONDS = 0.1
_RESTARTS = 3
_TO_THE_END = 2**62  # steps


class _Worker:
    """Holds no state that matters, so Ray can restart it and repeat its call."""

    def __init__(self, registration: Registration, makers: Sequence[MakeVectorEnv]) -> None:
        registration.install()
        self._evaluator = LocalEvaluator(makers)

    def play(self, tasks: list[Task], steps: int) -> list[Outcome]:
        self._evaluator.begin(tasks)
        self._evaluator.advance(steps)
        return self._evaluator.outcomes()


class ShardedEvaluator(Evaluator):
    """Plays whole episodes. An episode does not depend on its batch, so sharding changes no result."""

    stops_midway = False

    def __init__(self, envs: RunEnvs, cluster: Cluster) -> None:
        self._ray = cluster.ray
        worker = cluster.remote(_Worker, max_restarts=-1, max_task_retries=_RESTARTS)
        self._actors = [worker.remote(envs.env.registration(), envs.training) for _ in range(cluster.workers)]
        self._calls: list[Any] = []
        self._shards: list[list[Task]] = []
        self._outcomes: list[Outcome] | None = None

    @property
    def done(self) -> bool:
        return self._outcomes is not None

    @property
    def env_steps(self) -> int:
        return sum(int(outcome.lengths.sum()) for outcome in self._outcomes or ())

    def begin(self, tasks: list[Task], most_steps: int | None = None) -> None:
        splits = [np.array_split(np.arange(len(task.seeds)), len(self._actors)) for task in tasks]
        self._shards = [
            [task.part(rows) for task, rows in zip(tasks, shard, strict=True) if len(rows)]
            for shard in zip(*splits, strict=True)
        ]
        self._calls = [
            actor.play.remote(shard, most_steps or _TO_THE_END)
            for actor, shard in zip(self._actors, self._shards, strict=True)
        ]
        self._outcomes = None

    def warm_up(self) -> None:
        while not self.done:
            self.advance(1)

    def advance(self, steps: int) -> None:
        """Wait a moment for the workers."""
        if self.done or self._ray.wait(self._calls, num_returns=len(self._calls), timeout=_POLL_SECONDS)[1]:
            return
        parts: dict[int, list[Outcome]] = {}
        for shard, outcomes in zip(self._shards, self._ray.get(self._calls), strict=True):
            for task, outcome in zip(shard, outcomes, strict=True):
                parts.setdefault(task.source, []).append(outcome)
        self._outcomes = [Outcome.joined(outcomes) for outcomes in parts.values()]

    def outcomes(self) -> list[Outcome]:
        assert self._outcomes is not None
        return self._outcomes

    def close(self) -> None:
        while self._actors:
            self._ray.kill(self._actors.pop())
