"""Playing a generation's tasks in this process, a few steps at a time."""

from collections.abc import Sequence
from typing import Protocol

from gymnasium.vector import VectorEnv

from trainers.environments.for_run import MakeVectorEnv
from trainers.evaluation.rollout import Outcome, Rollout, Task


class Evaluator(Protocol):
    """Plays tasks, here or elsewhere."""

    stops_midway: bool  # whether it has outcomes before it is done

    @property
    def done(self) -> bool:
        """Whether every episode has ended."""

    @property
    def env_steps(self) -> int:
        """Steps of running episodes since `begin`."""

    def begin(self, tasks: list[Task], most_steps: int | None = None) -> None:
        """Start on these tasks. `most_steps` says that no more than that will be asked for."""

    def warm_up(self) -> None:
        """Take one step of the tasks."""

    def advance(self, steps: int) -> None:
        """Go on for about this many steps."""

    def outcomes(self) -> list[Outcome]:
        """One for each task."""

    def close(self) -> None:
        """Let go of the environments."""


class LocalEvaluator(Evaluator):
    """Keeps the environments last used, since generation after generation asks for the same ones."""

    stops_midway = True

    def __init__(self, makers: Sequence[MakeVectorEnv]) -> None:
        self.rollouts: list[Rollout] = []
        self._makers = makers
        self._envs: dict[int, VectorEnv] = {}

    def _env_for(self, task: Task) -> VectorEnv:
        if task.source in self._envs and self._envs[task.source].num_envs != len(task.seeds):
            self._envs.pop(task.source).close()
        if task.source not in self._envs:
            self._envs[task.source] = self._makers[task.source](len(task.seeds))
        return self._envs[task.source]

    @property
    def done(self) -> bool:
        return not any(rollout.going for rollout in self.rollouts)

    @property
    def env_steps(self) -> int:
        return sum(rollout.env_steps for rollout in self.rollouts)

    def begin(self, tasks: list[Task], most_steps: int | None = None) -> None:
        self.rollouts = [Rollout(self._env_for(task), task) for task in tasks]

    def warm_up(self) -> None:
        self.advance(1)

    def advance(self, steps: int) -> None:
        for rollout in self.rollouts:
            rollout.advance(steps)

    def outcomes(self) -> list[Outcome]:
        return [rollout.outcome() for rollout in self.rollouts]

    def close(self) -> None:
        while self._envs:
            self._envs.popitem()[1].close()
