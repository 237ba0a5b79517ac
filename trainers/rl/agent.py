"""A learner for agents that run their own loop: the RL baselines, and users' own."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from typing import Protocol, runtime_checkable

import numpy as np
from gymnasium.vector import VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.protocols import Policy
from trainers.archive import State
from trainers.policies.champion import Champion
from trainers.policies.networks import Networks
from trainers.policies.policy import as_policy
from trainers.rl.envs import same_step_env
from trainers.rl.metered import Meter, MeteredEnv
from trainers.run.budget import BudgetSpent
from trainers.run.learner import Report, Setup
from trainers.settings.config import TrainConfig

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
    """An algorithm that runs its own training loop. It is built as `Agent(make_env, config)`.

    `make_env(n)` gives a vector environment in same-step autoreset mode.
    """

    def learn(self) -> None:
        """Train for a short round. Stepping an environment raises when the budget is spent: let it pass."""

    def network(self) -> Networks | Policy:
        """Return the present policy: one network, which can be stored, or any other policy, which cannot."""


@runtime_checkable
class Resumable(Protocol):
    """An agent that supports `--resume`."""

    def get_state(self) -> State:
        """Return what the agent has learnt, as plain data and arrays."""

    def set_state(self, state: State) -> None:
        """Carry on from what `get_state` returned."""


@runtime_checkable
class ReportsLosses(Protocol):
    """An agent whose figures go to losses.csv and TensorBoard."""

    def losses(self) -> Mapping[str, float]:
        """Return the figures of the last update, by name. This is called once after each validation."""


class AgentLearner:
    """Alternates an agent's rounds of learning with validation."""

    def __init__(self, kind: Callable[[Callable[[int], MeteredEnv], TrainConfig], Agent], setup: Setup) -> None:
        self.budget = setup.budget
        self._meter = Meter(setup.budget)
        self._setup = setup
        self._name = setup.config.algo
        self._envs: list[MeteredEnv] = []
        self._groups = setup.envs.groups
        self._parts: list[tuple[int, VectorEnv]] = []  # of those environments, each with the index of its group
        self.agent = kind(self._make_env, setup.config)

    def _make_env(self, count: int) -> MeteredEnv:
        groups = self._setup.envs.groups
        # Each group needs whole games.
        if count % (unit := len(groups) * math.lcm(*(group.players for group in groups))) and unit > len(groups):
            raise InputError(
                f"{self._name} asks for {count} environments; with these games it needs a multiple of {unit}"
            )
        makers = [functools.partial(self._make_part, group) for group in range(len(groups))]
        self._envs.append(MeteredEnv(same_step_env(makers, count), self._meter, self._setup.envs))
        return self._envs[-1]

    def _make_part(self, group: int, count: int) -> VectorEnv:
        self._parts.append((group, self._setup.envs.training[group](count)))
        return self._parts[-1][1]

    def _follow_opponents(self) -> None:
        """Hand the opponents' cars to the earlier champions that were drawn last. The episodes go on."""
        if self._groups != self._setup.envs.groups:
            self._groups = self._setup.envs.groups
            for group, part in self._parts:
                self._groups[group].give_opponents(part)

    def _policy(self) -> Networks | Policy:
        found = self.agent.network()
        found = found.network if isinstance(found, Champion) else found
        return found if isinstance(found, Networks) else as_policy(found, f"what {self._name}.network() returns")

    def _validate(self) -> None:
        policy = self._policy()
        if isinstance(policy, Networks):
            self._setup.selection.validate(policy, self._meter.round)
        else:
            self._setup.selection.validate_code(policy, self._meter.round)

    def warm_up(self) -> None:
        """Load the compiled code of validation."""
        if isinstance(policy := self._policy(), Networks):
            self._setup.selection.warm_up(policy)

    def advance(self, steps: int) -> Report | None:
        """Learn for a whole round, however long, and validate."""
        meter, budget = self._meter, self.budget
        self._follow_opponents()
        with contextlib.suppress(BudgetSpent):  # the policy so far still gets its validation
            due = budget.env_steps + _TRAINING_TO_VALIDATION * meter.reserve
            self._learn()
            while budget.env_steps < due or self._awaits_mark():
                self._learn()
        before = budget.env_steps
        self._validate()
        meter.reserve = budget.env_steps - before
        losses = dict(self.agent.losses()) if isinstance(self.agent, ReportsLosses) else None
        report = Report(np.array(meter.returns), np.array(meter.successes), losses=losses)
        meter.next_round()
        return report

    def _awaits_mark(self) -> bool:
        """Return whether to train on until a validation is due. With a budget in rounds alone, one always is."""
        budget, selection = self.budget, self._setup.selection
        return selection.is_free and not selection.mark_is_due and bool(budget.max_steps or budget.max_seconds)

    def _learn(self) -> None:
        before = self.budget.env_steps
        self.agent.learn()
        if self.budget.env_steps == before:
            raise InputError(f"{self._name}.learn() took no step in an environment from make_env")

    def unvalidated(self) -> None:
        """Return None, since every round ends with a validation."""

    def get_state(self) -> State:
        """Return the round, and the agent's own state if it has one."""
        return {
            "generation": self._meter.round,
            "agent": self.agent.get_state() if isinstance(self.agent, Resumable) else None,
        }

    def set_state(self, state: State) -> None:
        """Carry on from what `get_state` returned."""
        if not isinstance(self.agent, Resumable):
            raise InputError(f"{self._name} cannot resume: it has no get_state and set_state")
        self._meter.round = int(state["generation"])
        self.agent.set_state(state["agent"])
        if self._setup.selection.best is None:  # a policy that is code was not stored
            self._validate()

    def close(self) -> None:
        """Close the agent's environments."""
        for env in self._envs:
            env.close()
