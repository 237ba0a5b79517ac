"""Counting an agent's steps and episodes, and stopping it at the budget."""

from dataclasses import dataclass, field

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from neurocar_base.protocols import STEPS_KEY, Action, Info, Observation
from trainers.environments.adapters import Seeds, VectorStep
from trainers.evaluation.episodes import FIRST_TRAINING_SEED
from trainers.evaluation.run_envs import RunEnvs, success_threshold
from trainers.run.budget import Budget, BudgetSpent

_SEED_SHIFT = 20  # sub-environments count up from a seed, so two seeds of the agent lie 2**20 apart


@dataclass
class Meter:
    """The budget and the episodes that all of an agent's environments count toward.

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
        """Begin the next round, with no episodes."""
        self.round += 1
        self.returns, self.successes = [], []


class MeteredEnv(VectorWrapper):
    """A same-step vector environment of a run's groups. Stepping it raises `BudgetSpent` at the end of the run."""

    def __init__(self, env: VectorEnv, meter: Meter, envs: RunEnvs) -> None:
        super().__init__(env)
        self.meter = meter
        self._returns = np.zeros(env.num_envs)
        self._threshold = success_threshold(env)
        self._most_steps = np.resize(envs.action_repeats, env.num_envs)  # that each episode can drive in one `step`
        self._cost = int(self._most_steps.sum())
        # A held action may be cut short, and a player that is out waits for the others. Then `info` has the steps.
        self._reads_steps = self._cost > env.num_envs or any(group.players > 1 for group in envs.groups)

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Reset, with the agent's seeds moved into the range for training, clear of validation and test."""
        self._returns[(options or {}).get("reset_mask", slice(None))] = 0
        if isinstance(seed, list):
            seed = [None if one is None else FIRST_TRAINING_SEED + (int(one) << _SEED_SHIFT) for one in seed]
        elif seed is not None:
            seed = FIRST_TRAINING_SEED + (int(seed) << _SEED_SHIFT)
        return self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]

    def step(self, actions: Action) -> VectorStep:
        """Step, and charge the budget for the simulation steps that were driven."""
        budget = self.meter.budget
        budget.closed = budget.steps_left < self._cost + self.meter.reserve
        if budget.spent:
            raise BudgetSpent
        results = _, rewards, terminated, truncated, info = self.env.step(actions)
        budget.env_steps += int(self._driven(info).sum()) if self._reads_steps else self._cost
        self._returns += rewards
        if "final_obs" in info:
            ended, last = terminated | truncated, info.get("final_info", {})
            successes = last.get("is_success", self._returns >= self._threshold)
            self.meter.note_episodes(self._returns[ended], np.asarray(successes, bool)[ended])
            self._returns[ended] = 0
        return results

    def _driven(self, info: Info) -> np.ndarray:
        """Return the simulation steps that each sub-environment drove. One that does not say drove all that it can."""
        driven = self._most_steps
        if STEPS_KEY in info:  # among several groups, only some rows may have it
            driven = np.where(info.get(f"_{STEPS_KEY}", True), np.minimum(info[STEPS_KEY], driven), driven)
        if "final_info" in info:  # the rest of `info` describes these rows' next episodes
            driven = np.where(info["_final_info"], self._driven(info["final_info"]), driven)
        return driven
