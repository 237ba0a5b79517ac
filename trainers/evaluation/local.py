"""Playing a generation's tasks in this process, a few steps at a time."""

from collections.abc import Sequence

from gymnasium.vector import VectorEnv

from neurocar_base.protocols import StepsCompiled
from trainers.evaluation.compiled import CompiledRollout
from trainers.evaluation.rollout import Rollout
from trainers.evaluation.run_envs import MakeVectorEnv
from trainers.evaluation.tasks import Outcome, Task

_STEPS_AT_ONCE = 256


class LocalEvaluator:
    """Plays tasks in this process. It keeps its environments, since each generation needs the same ones.

    Args:
        makers: the functions that build environments, indexed by a task's `source`.
        compiled: whether all those environments have a compiled step.
        cores: an environment for each source to take that step from, if they have been built already.
    """

    def __init__(
        self, makers: Sequence[MakeVectorEnv], compiled: bool = False, cores: Sequence[StepsCompiled] = ()
    ) -> None:
        self.runs_ahead = False  # whether the present episodes go each at its own pace, in compiled code
        self._rollouts: Sequence[Rollout | CompiledRollout] = []
        self._makers = makers
        self._is_compiled = compiled
        self._cores = cores
        self._envs: dict[int, VectorEnv] = {}
        self._compiled: dict[int, CompiledRollout] = {}

    def _env_for(self, source: int, count: int) -> VectorEnv:
        if source in self._envs and self._envs[source].num_envs != count:
            self._envs.pop(source).close()
        if source not in self._envs:
            self._envs[source] = self._makers[source](count)
        return self._envs[source]

    def _stepping(self, task: Task) -> Rollout:
        return Rollout(self._env_for(task.source, len(task.seeds)), task)

    def _running_ahead(self, task: Task) -> CompiledRollout:
        if task.source not in self._compiled:
            core = self._cores[task.source] if self._cores else self._env_for(task.source, task.players).unwrapped
            assert isinstance(core, StepsCompiled)
            self._compiled[task.source] = CompiledRollout(core)
        self._compiled[task.source].begin(task)
        return self._compiled[task.source]

    @property
    def done(self) -> bool:
        """Whether every episode has ended."""
        return not any(rollout.going for rollout in self._rollouts)

    @property
    def env_steps(self) -> int:
        """The simulation steps taken since `begin`. Those of cars that are out or waiting do not count."""
        return sum(rollout.env_steps for rollout in self._rollouts)

    def begin(self, tasks: list[Task], *, in_step: bool = False) -> None:
        """Start on these tasks. `in_step` forbids running ahead."""
        self.runs_ahead = self._is_compiled and not in_step and all(task.can_be_compiled for task in tasks)
        self._rollouts = [self._running_ahead(task) if self.runs_ahead else self._stepping(task) for task in tasks]

    def stepping_rollouts(self) -> list[Rollout]:
        """Return a stepping rollout for each task. Compiled ones start again as such, and end again if they had."""
        if self.runs_ahead:
            had_ended = self.done
            self.begin([rollout.task for rollout in self._rollouts], in_step=True)
            if had_ended:
                self.finish()
        return [rollout for rollout in self._rollouts if isinstance(rollout, Rollout)]

    def warm_up(self) -> None:
        """Take one step of the tasks, which loads the compiled code."""
        self.advance(1)

    def advance(self, steps: int) -> None:
        """Play up to this many steps, or for some milliseconds if running ahead."""
        for rollout in self._rollouts:
            rollout.advance(steps)

    def finish(self) -> None:
        """Play every episode to its end."""
        while not self.done:
            self.advance(_STEPS_AT_ONCE)

    def outcomes(self) -> list[Outcome]:
        """Return each task's outcome so far."""
        return [rollout.outcome() for rollout in self._rollouts]

    def close(self) -> None:
        """Close the environments."""
        self._compiled.clear()
        while self._envs:
            self._envs.popitem()[1].close()
