"""A learner for agents that run their own loop: the RL baselines, and users' own."""

import contextlib
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, Info, Observation, Policy
from trainers.archive import State
from trainers.environments.adapters import Seeds, VectorStep
from trainers.environments.for_run import MakeVectorEnv, success_threshold
from trainers.evaluation.episodes import FIRST_TRAINING_SEED
from trainers.policies.champion import Champion
from trainers.policies.networks import Networks
from trainers.policies.policy import as_policy
from trainers.rl.envs import same_step_env
from trainers.run.budget import BudgetSpent
from trainers.run.config import TrainConfig
from trainers.run.learner import Report, Setup

# The general settings that only evolution acts on.
EVOLUTION_ONLY = frozenset(
    {
        "start_from",
        "changes",
        "evaluation.scenarios",
        "evaluation.fixed",
        "evaluation.validation_candidates",
        "evaluation.validation_interval",
    }
)
_TRAINING_TO_VALIDATION = 5  # at least this many steps of training for each step of validation


@runtime_checkable
class Agent(Protocol):
    """Built as `Agent(make_env, config)`; `make_env(n)` gives a vector environment in same-step autoreset mode."""

    def learn(self) -> None:
        """Train for a short round. Stepping an environment raises when the budget is spent: let it pass."""

    def network(self) -> Networks | Policy:
        """The policy as it stands: one network, which can be stored, or any other policy, which cannot."""


@runtime_checkable
class Resumable(Protocol):
    """An agent that supports `--resume`."""

    def get_state(self) -> State:
        """What it has learnt, as plain data and arrays."""

    def set_state(self, state: State) -> None:
        """Carry on from what `get_state` gave."""


class _Metered(VectorWrapper):
    """Counts an agent's steps and episodes, and stops it at the budget."""

    def __init__(self, env: VectorEnv, learner: "AgentLearner") -> None:
        super().__init__(env)
        self._learner = learner
        self._returns = np.zeros(env.num_envs)
        self._threshold = success_threshold(env)

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Whatever seeds the agent picks, they stay clear of validation and test."""
        self._returns[(options or {}).get("reset_mask", slice(None))] = 0
        if isinstance(seed, list):
            seed = [None if one is None else FIRST_TRAINING_SEED + (int(one) << 20) for one in seed]
        elif seed is not None:
            seed = FIRST_TRAINING_SEED + (int(seed) << 20)
        return self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]

    def step(self, actions: Action) -> VectorStep:
        budget = self._learner.budget
        budget.closed = budget.steps_left < self.num_envs + self._learner.validation_cost
        if budget.spent:
            raise BudgetSpent
        results = _, rewards, terminated, truncated, info = self.env.step(actions)
        budget.env_steps += self.num_envs
        self._returns += rewards
        if "final_obs" in info:
            ended = terminated | truncated
            successes = info.get("final_info", {}).get("is_success", self._returns >= self._threshold)
            self._learner.note_episodes(self._returns[ended], np.asarray(successes, bool)[ended])
            self._returns[ended] = 0
        return results


class AgentLearner:
    """Alternates an agent's rounds of learning with validation."""

    def __init__(self, kind: Callable[[MakeVectorEnv, TrainConfig], Agent], setup: Setup) -> None:
        self.budget = setup.budget
        self.validation_cost = 0  # in steps
        self._setup = setup
        self._name = setup.config.algo
        self._round = 1
        self._envs: list[VectorEnv] = []
        self._returns: list[float] = []
        self._successes: list[bool] = []
        self.agent = kind(self._make_env, setup.config)

    def _make_env(self, count: int) -> VectorEnv:
        self._envs.append(_Metered(same_step_env(self._setup.envs.training, count), self))
        return self._envs[-1]

    def _policy(self) -> Networks | Policy:
        found = self.agent.network()
        found = found.network if isinstance(found, Champion) else found
        return found if isinstance(found, Networks) else as_policy(found, f"what {self._name}.network() returns")

    def _validate(self) -> None:
        policy = self._policy()
        if isinstance(policy, Networks):
            self._setup.selection.validate(policy, self._round)
        else:
            self._setup.selection.validate_code(policy, self._round)

    def warm_up(self) -> None:
        """Load the compiled code of validation."""
        if isinstance(policy := self._policy(), Networks):
            self._setup.selection.warm_up(policy)

    def note_episodes(self, returns: np.ndarray, successes: np.ndarray) -> None:
        """Count training episodes that have just ended."""
        self._returns += returns.tolist()
        self._successes += successes.tolist()
        if successes.any():
            self.budget.note_success(self._round, self.budget.env_steps, self.budget.seconds)

    def advance(self, steps: int) -> Report | None:
        """Learn for a whole round, however long, and validate."""
        with contextlib.suppress(BudgetSpent):  # the policy so far still gets its validation
            due = self.budget.env_steps + _TRAINING_TO_VALIDATION * self.validation_cost
            self._learn()
            while self.budget.env_steps < due:
                self._learn()
        before = self.budget.env_steps
        self._validate()
        self.validation_cost = self.budget.env_steps - before
        report = Report(np.array(self._returns), np.array(self._successes))
        self._round += 1
        self._returns, self._successes = [], []
        return report

    def _learn(self) -> None:
        before = self.budget.env_steps
        self.agent.learn()
        if self.budget.env_steps == before:
            raise InputError(f"{self._name}.learn() took no step in an environment from make_env")

    def unvalidated(self) -> None:
        """Every round ends with a validation."""

    def get_state(self) -> State:
        """The round, and the agent's own state if it has one."""
        return {
            "generation": self._round,
            "agent": self.agent.get_state() if isinstance(self.agent, Resumable) else None,
        }

    def set_state(self, state: State) -> None:
        """Carry on from `get_state`."""
        if not isinstance(self.agent, Resumable):
            raise InputError(f"{self._name} cannot resume: it has no get_state and set_state")
        self._round = int(state["generation"])
        self.agent.set_state(state["agent"])
        if self._setup.selection.best is None:  # a policy that is code was not stored
            self._validate()

    def close(self) -> None:
        """Close the agent's environments."""
        for env in self._envs:
            env.close()
