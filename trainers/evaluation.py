"""Playing a generation's tasks in this process, a few steps at a time."""

from collections.abc import Sequence
from typing import Protocol

from trainers.envs import EnvPool, MakeVectorEnv
from trainers.rollout import Outcome, Rollout, Task


class Evaluator(Protocol):
    @property
    def done(self) -> bool: ...

    @property
    def env_steps(self) -> int:
        """Steps of running episodes since `begin`."""

    def begin(self, tasks: list[Task]) -> None: ...

    def advance(self, steps: int) -> None: ...

    def outcomes(self) -> list[Outcome]: ...

    def close(self) -> None: ...


class LocalEvaluator:
    def __init__(self, factories: Sequence[MakeVectorEnv]) -> None:
        self.pool = EnvPool(factories)
        self.rollouts: list[Rollout] = []

    @property
    def done(self) -> bool:
        return not any(rollout.going for rollout in self.rollouts)

    @property
    def env_steps(self) -> int:
        return sum(rollout.env_steps for rollout in self.rollouts)

    def begin(self, tasks: list[Task]) -> None:
        self.rollouts = [Rollout(self.pool.get(task.source, len(task.seeds)), task) for task in tasks]

    def advance(self, steps: int) -> None:
        for rollout in self.rollouts:
            rollout.advance(steps)

    def outcomes(self) -> list[Outcome]:
        return [rollout.outcome() for rollout in self.rollouts]

    def close(self) -> None:
        self.pool.close()
