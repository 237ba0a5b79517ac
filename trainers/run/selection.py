"""Choosing the champion: validation on fixed scenarios, a short list, and a last check on single environments."""

import contextlib
from collections.abc import Iterator

import numpy as np

from neurocar_base.protocols import Labelled, Policy, SingleEnv, cores_of
from trainers.archive import State
from trainers.evaluation.episodes import VALIDATION_SEED, play
from trainers.evaluation.local import LocalEvaluator
from trainers.evaluation.run_envs import RunEnvs
from trainers.evaluation.tasks import Task
from trainers.policies.champion import About, Champion, CodeChampion, Results, Trained
from trainers.policies.networks import Networks, networks_from_data
from trainers.run.budget import Budget
from trainers.settings.config import TrainConfig

_SHORT_LIST = 8  # networks that are kept, in case the best fails on the other engine


class Validator(LocalEvaluator):
    """Plays networks on a run's validation scenarios.

    Attributes:
        seeds: one for each scenario. A task that never varies has only one.
    """

    def __init__(self, envs: RunEnvs, scenarios: int) -> None:
        super().__init__([envs.validation], envs.compiled, envs.validation_cores)
        self.seeds = VALIDATION_SEED + np.arange(scenarios if envs.validation_varies else 1)

    def begin_with(self, networks: Networks) -> None:
        """Put each network at the start of each scenario."""
        rows = np.repeat(np.arange(len(networks)), len(self.seeds))
        self.begin([Task(0, networks.take(rows), np.tile(self.seeds, len(networks)), np.ones(len(rows), bool))])

    def results(self, networks: Networks) -> list[Results]:
        """Play every scenario, and return each network's results."""
        self.begin_with(networks)
        self.finish()
        (outcome,) = self.outcomes()
        returns = outcome.returns.reshape(len(networks), -1)
        successes = outcome.successes.reshape(len(networks), -1)
        return [_results(own.mean(), passed.mean()) for own, passed in zip(returns, successes, strict=True)]


def _results(score: float, success_rate: float) -> Results:
    return Results(score=-np.inf if np.isnan(score) else float(score), success_rate=float(success_rate))


class ChampionSelection:
    """Keeps a run's best few networks, by their validation scores.

    Attributes:
        run: the run's identity, which its champions carry.
        seeds: those of the validation scenarios.
        is_free: whether validation is outside the budget, and comes at the budget's marks.
        validated_at: the run's steps when the last validation began.
    """

    def __init__(self, envs: RunEnvs, config: TrainConfig, budget: Budget, run: str) -> None:
        self._envs = envs
        self._budget = budget
        self._validator = Validator(envs, config.evaluation.validation_scenarios)
        self._last_mark = -1
        self._short_list: list[Champion] = []  # best first
        self._code: CodeChampion | None = None
        self.run = run
        self.seeds = self._validator.seeds
        self.is_free = bool(budget.marks)
        self.validated_at = 0
        env = envs.carrying(envs.recorded()[0])
        self._shared: About = {"env_id": env.id, "env_options": env.options, "algo": config.algo}
        if env.wrappers:
            self._shared["env_wrappers"] = list(env.wrappers)
        if env.factory:
            self._shared["env_factory"] = env.factory
        if isinstance(core := cores_of(envs.sample)[0], Labelled):
            self._shared["observation_labels"] = list(core.observation_labels)
            self._shared["action_labels"] = list(core.action_labels)

    @property
    def best(self) -> Trained | None:
        """The champion so far; None until a policy has been offered."""
        return self._short_list[0] if self._short_list else self._code

    @property
    def mark_is_due(self) -> bool:
        """Whether the budget is at another mark than at the last validation. A larger budget moves the marks."""
        return self._budget.mark_at(self._budget.share_spent) != self._last_mark

    @contextlib.contextmanager
    def _validating(self) -> Iterator[None]:
        self._last_mark = self._budget.mark_at(self._budget.share_spent)
        self.validated_at = int(self._budget.env_steps)
        with self._budget.paused() if self.is_free else contextlib.nullcontext():
            yield

    def warm_up(self, networks: Networks) -> None:
        """Build the environments for validating this many networks."""
        self._validator.begin_with(networks)
        self._validator.warm_up()

    def validate(self, networks: Networks, generation: int) -> None:
        """Score networks on the validation scenarios, and offer them."""
        with self._validating():
            succeeded = self._score(networks, generation)
        self._charge(self._validator.env_steps, succeeded, generation)

    def _score(self, networks: Networks, generation: int) -> bool:
        """Offer each network, and return whether any episode succeeded."""
        found = self._validator.results(networks)
        for row, results in enumerate(found):
            self.offer(networks, row, results["score"], results["success_rate"], generation)
        return any(results["success_rate"] for results in found)

    def validate_code(self, policy: Policy, generation: int) -> None:
        """Score a policy that is code. An earlier one may have gone on learning, so it has to earn its place again."""
        with self._validating(), self._envs.single_for_validation() as env:
            results, steps = self._play(policy, env)
            chosen = CodeChampion(policy, self._about(results, generation), self._envs.env)
            if (earlier := self._code) and earlier.about["score"] > results["score"]:
                again, _ = self._play(earlier.policy, env)
                if again["score"] > results["score"]:
                    chosen = CodeChampion(earlier.policy, self._about(again, earlier.about["generation"]), earlier.env)
        self._charge(steps, results["success_rate"] > 0, generation)
        self._code = chosen

    def _charge(self, steps: int, succeeded: bool, generation: int) -> None:
        self._budget.env_steps += 0 if self.is_free else steps
        if succeeded:
            self._budget.note_success(generation, self._budget.env_steps, self._budget.seconds)

    def _play(self, policy: Policy, env: SingleEnv) -> tuple[Results, int]:
        """Return a policy's results on a single environment, and the steps that they took."""
        episodes = [play(policy, env, seed) for seed in self.seeds.tolist()]
        returns, successes, steps = np.array([(one.total_reward, one.success, one.steps) for one in episodes]).T
        return _results(returns.mean(), successes.mean()), int(steps.sum())

    def _about(self, results: Results, generation: int) -> About:
        return {**self._shared, "run": self.run, **results, "seeds": self.seeds.tolist(), "generation": generation}

    def offer(self, networks: Networks, row: int, score: float, success_rate: float, generation: int) -> None:
        """Put network `row` on the short list, if its `score` on the validation scenarios is good enough."""
        results = _results(score, success_rate)
        if len(self._short_list) == _SHORT_LIST and results["score"] <= self._short_list[-1].about["score"]:
            return
        network = networks.take([row])
        if any(network.equals(other.network) for other in self._short_list if other.about["score"] == results["score"]):
            return
        self._short_list.append(Champion(network, self._about(results, generation), self._envs.env))
        self._short_list = sorted(self._short_list, key=lambda champion: -champion.about["score"])[:_SHORT_LIST]

    @contextlib.contextmanager
    def including(self, networks: Networks | None, generation: int) -> Iterator[None]:
        """Let these networks compete within the block only, so that a resumed run goes on as if it had not stopped."""
        short_list = list(self._short_list)
        try:
            if networks is not None:
                self._score(networks, generation)
            yield
        finally:
            self._short_list = short_list

    def has(self, champion: Champion) -> bool:
        """Return whether a champion is on the short list. One that does not name its run counts only at the top."""
        listed = self._short_list if "run" in champion.about else self._short_list[:1]
        return any(champion.network.equals(other.network) for other in listed)

    def confirmed(self) -> Trained | None:
        """Return the best network that succeeds as often on the single engine as it did on the batch engine.

        If there is none, return the one that scores best on the single engine.
        """
        if not self._short_list or not self._envs.has_two_engines:
            return self.best
        checked = []
        with self._envs.single_for_validation() as env:
            for champion in self._short_list:
                about = champion.about.copy()
                about["confirmed"], _ = self._play(champion, env)
                checked.append(Champion(champion.network, about, self._envs.env))
                if about["confirmed"]["success_rate"] >= about["success_rate"]:
                    return checked[-1]
        return max(checked, key=lambda champion: champion.about["confirmed"]["score"])

    def get_state(self) -> State:
        """Return this object's part of a checkpoint. What all champions share, such as a user's track, is left out."""
        contenders = [
            {
                "network": champion.network.to_data(),
                "about": {key: value for key, value in champion.about.items() if key not in self._shared},
            }
            for champion in self._short_list
        ]
        marks = {"last_mark": self._last_mark, "validated_at": self.validated_at}
        return {"run": self.run, "contenders": contenders, **marks}

    def set_state(self, state: State) -> None:
        """Carry on from what `get_state` returned."""
        self.run, self._last_mark, self.validated_at = state["run"], state["last_mark"], state["validated_at"]
        shared: About = {**self._shared, "run": self.run}
        self._short_list = [
            Champion(networks_from_data(data["network"]), {**shared, **data["about"]}, self._envs.env)
            for data in state["contenders"]
        ]

    def close(self) -> None:
        """Close the validation environments."""
        self._validator.close()
