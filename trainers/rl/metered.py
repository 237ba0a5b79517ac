"""Counting an agent's steps and episodes, and stopping it at the budget."""

from dataclasses import dataclass, field

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from neurocar_base.protocols import Action, Info, Observation, steps_not_taken
from trainers.environments.adapters import Seeds, VectorStep
from trainers.environments.for_run import RunEnvs, success_threshold
from trainers.evaluation.episodes import FIRST_TRAINING_SEED
from trainers.run.budget import Budget, BudgetSpent


@dataclass
class Meter:
    """What all of an agent's environments add to.

    Attributes:
        reserve: the steps that are kept back for the next validation.
        returns, successes: of the training episodes that have ended in this round.
    """

    budget: Budget
    round: int = 1
    reserve: int = 0
    returns: list[float] = field(default_factory=list)
    successes: list[bool] = field(default_factory=list)

    def note_episodes(self, returns: np.ndarray, successes: np.ndarray) -> None:
        """Count training episodes that have just ended."""
        self.returns += returns.tolist()
        self.successes += successes.tolist()
        if successes.any():
            self.budget.note_success(self.round, self.budget.env_steps, self.budget.seconds)

    def next_round(self) -> None:
        """Forget this round's episodes."""
        self.round += 1
        self.returns, self.successes = [], []


class MeteredEnv(VectorWrapper):
    """A same-step vector environment of a run's groups. Stepping it raises `BudgetSpent` at the end of the run."""

    def __init__(self, env: VectorEnv, meter: Meter, envs: RunEnvs) -> None:
        super().__init__(env)
        self.meter = meter
        self._returns = np.zeros(env.num_envs)
        self._threshold = success_threshold(env)
        self._repeats = np.resize(envs.action_repeats, env.num_envs)
        self._cost = int(self._repeats.sum())

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Whatever seeds the agent picks, they stay clear of validation and test."""
        self._returns[(options or {}).get("reset_mask", slice(None))] = 0
        if isinstance(seed, list):
            seed = [None if one is None else FIRST_TRAINING_SEED + (int(one) << 20) for one in seed]
        elif seed is not None:
            seed = FIRST_TRAINING_SEED + (int(seed) << 20)
        return self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]

    def step(self, actions: Action) -> VectorStep:
        """Step, if the budget allows."""
        budget = self.meter.budget
        budget.closed = budget.steps_left < self._cost + self.meter.reserve
        if budget.spent:
            raise BudgetSpent
        results = _, rewards, terminated, truncated, info = self.env.step(actions)
        budget.env_steps += self._cost
        self._returns += rewards
        if "final_obs" in info:
            ended, last = terminated | truncated, info.get("final_info", {})
            if self._cost > self.num_envs:
                budget.env_steps -= int(steps_not_taken(last, self._repeats)[ended].sum())
            successes = last.get("is_success", self._returns >= self._threshold)
            self.meter.note_episodes(self._returns[ended], np.asarray(successes, bool)[ended])
            self._returns[ended] = 0
        return results
