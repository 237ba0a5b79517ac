"""Choosing the champion: validation on fixed scenarios, a short list, and a last check on single environments."""

import contextlib
import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neurocar_base.protocols import Labelled, Policy, SingleEnv, cores_of
from trainers.archive import State
from trainers.environments.for_run import RunEnvs
from trainers.evaluation.episodes import VALIDATION_SEED, play
from trainers.evaluation.local import LocalEvaluator
from trainers.evaluation.tasks import Task
from trainers.policies.champion import About, Champion, CodeChampion, Results, Trained
from trainers.policies.networks import Networks, networks_from_data
from trainers.run.budget import Budget
from trainers.settings.config import TrainConfig

_SHORT_LIST = 8
_MARK_POWER = 3  # mark i of n lies at (i / n) cubed of the budget, since learners differ most at first


class _Played(NamedTuple):
    results: Results
    steps: int


class ChampionSelection:
    """The best few networks so far, best first.

    Args:
        run: the digest of the run's provenance, which its champions carry.

    Attributes:
        seeds: of the validation scenarios.
        is_free: whether validation is outside the budget, and comes at fixed marks of it.
    """

    def __init__(self, envs: RunEnvs, config: TrainConfig, budget: Budget, run: str) -> None:
        self._envs = envs
        self._budget = budget
        self._evaluator = LocalEvaluator([envs.validation], envs.compiled)
        self._marks = config.evaluation.validations or 0
        self._last_mark = -1
        self.is_free = bool(self._marks)
        self._short_list: list[Champion] = []
        self._code: CodeChampion | None = None
        self.seeds = VALIDATION_SEED + np.arange(
            config.evaluation.validation_scenarios if envs.validation_varies else 1
        )
        env = envs.carrying(envs.recorded()[0]).without("split")
        self._shared: About = {"env_id": env.id, "env_options": env.options, "run": run, "algo": config.algo}
        if env.wrappers:
            self._shared["env_wrappers"] = list(env.wrappers)
        if env.factory:
            self._shared["env_factory"] = env.factory
        if isinstance(core := cores_of(envs.sample)[0], Labelled):
            self._shared["observation_labels"] = list(core.observation_labels)
            self._shared["action_labels"] = list(core.action_labels)

    @property
    def best(self) -> Trained | None:
        """None until something has been offered."""
        return self._short_list[0] if self._short_list else self._code

    def _mark(self) -> int:
        return int(self._marks * self._budget.share_spent ** (1 / _MARK_POWER))

    @property
    def mark_is_due(self) -> bool:
        """Whether a mark of the budget has been passed since the last validation, or there has been none."""
        return self._mark() > self._last_mark

    @contextlib.contextmanager
    def _validating(self) -> Iterator[None]:
        self._last_mark = self._mark()
        with self._budget.paused() if self.is_free else contextlib.nullcontext():
            yield

    def _begin(self, networks: Networks) -> None:
        rows = np.repeat(np.arange(len(networks)), len(self.seeds))
        seeds = np.tile(self.seeds, len(networks))
        self._evaluator.begin([Task(0, networks.take(rows), seeds, np.ones(len(rows), bool))])

    def warm_up(self, networks: Networks) -> None:
        """Build the environments for validating this many networks."""
        self._begin(networks)
        self._evaluator.warm_up()

    def validate(self, networks: Networks, generation: int) -> None:
        """Score networks on the validation scenarios, and offer them."""
        with self._validating():
            succeeded = self._score(networks, generation)
        self._charge(self._evaluator.env_steps, succeeded, generation)

    def _score(self, networks: Networks, generation: int) -> bool:
        self._begin(networks)
        self._evaluator.finish()
        (outcome,) = self._evaluator.outcomes()
        returns = outcome.returns.reshape(len(networks), -1)
        successes = outcome.successes.reshape(len(networks), -1)
        for row in range(len(networks)):
            self.offer(networks, row, returns[row].mean(), successes[row].mean(), generation)
        return bool(outcome.successes.any())

    def validate_code(self, policy: Policy, generation: int) -> None:
        """Score a policy that is code. An earlier one may have gone on learning, so it has to earn its place again."""
        with self._validating(), self._envs.single_for_validation() as env:
            results, steps = self._play(policy, env)
            chosen = CodeChampion(policy, self._about(results, generation), self._envs.env)
            if (earlier := self._code) and earlier.about["score"] > results["score"]:
                again = self._play(earlier.policy, env).results
                if again["score"] > results["score"]:
                    chosen = CodeChampion(earlier.policy, self._about(again, earlier.about["generation"]), earlier.env)
        self._charge(steps, results["success_rate"] > 0, generation)
        self._code = chosen

    def _charge(self, steps: int, succeeded: bool, generation: int) -> None:
        self._budget.env_steps += 0 if self.is_free else steps
        if succeeded:
            self._budget.note_success(generation, self._budget.env_steps, self._budget.seconds)

    def _play(self, policy: Policy, env: SingleEnv) -> _Played:
        episodes = [play(policy, env, seed) for seed in self.seeds.tolist()]
        results = Results(
            score=float(np.mean([episode.total_reward for episode in episodes])),
            success_rate=float(np.mean([episode.success for episode in episodes])),
        )
        return _Played(results, sum(episode.steps for episode in episodes))

    def _about(self, results: Results, generation: int) -> About:
        return {**self._shared, **results, "seeds": self.seeds.tolist(), "generation": generation}

    def offer(self, networks: Networks, row: int, score: float, success_rate: float, generation: int) -> None:
        """`score` is what network `row` earns on `self.seeds`."""
        score = -np.inf if np.isnan(score) else float(score)
        if len(self._short_list) == _SHORT_LIST and score <= self._short_list[-1].about["score"]:
            return
        network = networks.take([row])
        if any(network.equals(other.network) for other in self._short_list if other.about["score"] == score):
            return
        about = self._about(Results(score=score, success_rate=float(success_rate)), generation)
        self._short_list.append(Champion(network, about, self._envs.env))
        self._short_list = sorted(self._short_list, key=lambda champion: -champion.about["score"])[:_SHORT_LIST]

    @contextlib.contextmanager
    def including(self, networks: Networks | None, generation: int) -> Iterator[None]:
        """Let these compete within the block only, so that a resumed run goes on as if it had not stopped."""
        short_list = list(self._short_list)
        try:
            if networks is not None:
                self._score(networks, generation)
            yield
        finally:
            self._short_list = short_list

    def has(self, champion: Champion) -> bool:
        """Whether its network is on the short list."""
        return any(champion.network.equals(other.network) for other in self._short_list)

    def confirmed(self) -> Trained | None:
        """The best that succeeds as often alone as it did in a batch engine; else the one that does best alone."""
        if not self._short_list or not self._envs.has_two_engines:
            return self.best
        checked = []
        with self._envs.single_for_validation() as env:
            for champion in self._short_list:
                about = copy.copy(champion.about)
                about["confirmed"] = self._play(champion, env).results
                checked.append(Champion(champion.network, about, self._envs.env))
                if about["confirmed"]["success_rate"] >= about["success_rate"]:
                    return checked[-1]
        return max(checked, key=lambda champion: champion.about["confirmed"]["score"])

    def get_state(self) -> list[State]:
        """What all share, such as a user's track, is left out."""
        return [
            {
                "network": champion.network.to_data(),
                "about": {key: value for key, value in champion.about.items() if key not in self._shared},
            }
            for champion in self._short_list
        ]

    def set_state(self, state: list[State]) -> None:
        """Carry on from `get_state`."""
        self._last_mark = self._mark() if state else -1
        self._short_list = [
            Champion(networks_from_data(data["network"]), {**self._shared, **data["about"]}, self._envs.env)
            for data in state
        ]

    def close(self) -> None:
        """Close the validation environments."""
        self._evaluator.close()
