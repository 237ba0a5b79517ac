"""A learner for agents that run their own loop: the RL baselines, and users' own."""

import contextlib
import inspect
from typing import Any, Protocol

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from neurocar_base.errors import InputError
from trainers.config import TrainConfig
from trainers.contenders import Contenders
from trainers.envs import Envs, success_threshold
from trainers.episodes import FIRST_TRAINING_SEED
from trainers.learners.learner import Report
from trainers.networks.batches import Networks
from trainers.records import BudgetSpent, Ledger

_TRAINING_TO_VALIDATION = 5  # at least this many steps of training for each step of validation


class Agent(Protocol):
    """Built as `Agent(make_env, config)`; `make_env(n)` gives a vector environment in same-step autoreset mode.

    To support resuming, also write `get_state()` and `set_state(state)` over plain data and arrays.
    """

    def learn(self) -> None:
        """Train for a short round. Stepping an environment raises when the budget is spent: let it pass."""

    def network(self) -> Networks:
        """The policy as it stands, as one `Dense` network."""


class _Metered(VectorWrapper):
    """Counts an agent's steps and episodes, and stops it at the budget."""

    def __init__(self, env: VectorEnv, learner: "AgentLearner") -> None:
        super().__init__(env)
        self._learner, self._returns, self._threshold = (learner, np.zeros(env.num_envs), success_threshold(env))

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        """Whatever seeds the agent picks, they stay clear of validation and test."""
        self._returns[(options or {}).get("reset_mask", slice(None))] = 0
        if isinstance(seed, list):
            seed = [None if one is None else FIRST_TRAINING_SEED + (int(one) << 20) for one in seed]
        elif seed is not None:
            seed = FIRST_TRAINING_SEED + (int(seed) << 20)
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        ledger = self._learner.ledger
        ledger.closed = ledger.steps_left < self.num_envs + self._learner.validation_cost
        if ledger.spent:
            raise BudgetSpent
        results = _, rewards, terminated, truncated, info = self.env.step(actions)
        ledger.env_steps += self.num_envs
        self._returns += rewards
        if "final_info" in info or "final_obs" in info:
            ended = terminated | truncated
            successes = info.get("final_info", {}).get("is_success", self._returns >= self._threshold)
            self._learner.note_episodes(self._returns[ended], np.asarray(successes, bool)[ended])
            self._returns[ended] = 0
        return results


class AgentLearner:
    def __init__(self, kind: Any, envs: Envs, config: TrainConfig, ledger: Ledger, contenders: Contenders) -> None:
        make = envs.whole or envs.groups[0]
        if "same_step" not in inspect.signature(make).parameters:
            raise InputError(f"{config.algo} needs an environment id or a trainers.EnvFactory")
        if config.start_from:
            raise InputError(f"{config.algo} cannot start from a champion; only evolution can")
        self.ledger, self._contenders, self._name, self.generation = ledger, contenders, config.algo, 1
        self.validation_cost = 0  # in steps
        self._envs: list[VectorEnv] = []
        self._returns: list[float] = []
        self._successes: list[bool] = []

        def make_env(count: int) -> VectorEnv:
            self._envs.append(_Metered(make(count, same_step=True), self))  # type: ignore[call-arg]
            return self._envs[-1]

        self.agent: Agent = kind(make_env, config)

    def warm_up(self) -> None:
        self._contenders.validate(self.agent.network(), self.generation, steps=1)

    def note_episodes(self, returns: np.ndarray, successes: np.ndarray) -> None:
        self._returns += returns.tolist()
        self._successes += successes.tolist()
        if successes.any():
            self.ledger.note_success(self.generation, self.ledger.env_steps, self.ledger.seconds)

    def advance(self, steps: int) -> Report | None:
        with contextlib.suppress(BudgetSpent):  # the policy so far still gets its validation
            due = self.ledger.env_steps + _TRAINING_TO_VALIDATION * self.validation_cost
            while True:
                before = self.ledger.env_steps
                self.agent.learn()
                if self.ledger.env_steps == before:
                    raise InputError(f"{self._name}.learn() took no step in an environment from make_env")
                if self.ledger.env_steps >= due:
                    break
        before = self.ledger.env_steps
        self._contenders.validate(self.agent.network(), self.generation)
        self.validation_cost = self.ledger.env_steps - before
        report = Report(np.array(self._returns), np.array(self._successes))
        self.generation, self._returns, self._successes = self.generation + 1, [], []
        return report

    def get_state(self) -> dict[str, Any]:
        saved = getattr(self.agent, "get_state", None)
        return {"generation": self.generation, "agent": saved and saved()}

    def set_state(self, state: dict[str, Any]) -> None:
        if not hasattr(self.agent, "set_state"):
            raise InputError(f"{self._name} cannot resume: it has no get_state and set_state")
        self.generation = int(state["generation"])
        self.agent.set_state(state["agent"])

    def close(self) -> None:
        for env in self._envs:
            env.close()
