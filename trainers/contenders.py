"""Choosing the champion: validation on fixed scenarios, a short list, and a last check on another engine."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from trainers.config import TrainConfig
from trainers.envs import Envs, describe
from trainers.episodes import VALIDATION_SEED, play
from trainers.evaluation import LocalEvaluator
from trainers.networks.batches import Networks
from trainers.networks.champion import Champion
from trainers.records import Ledger
from trainers.rollout import Task

_SHORT_LIST = 8
_STEPS_BETWEEN_CHECKS = 256


class Contenders:
    """The best few networks so far, best first."""

    def __init__(self, envs: Envs, config: TrainConfig, ledger: Ledger) -> None:
        self._ledger, self._algo = ledger, config.algo
        self._evaluator = LocalEvaluator([envs.validation or envs.groups[0]])
        probe = self._evaluator.pool.get(0, 1)
        self.about, self.probe = describe(probe), probe
        self.varies = not probe.metadata.get("same_for_every_seed", False)
        self.seeds = VALIDATION_SEED + np.arange(config.evaluation.validation_scenarios if self.varies else 1)
        self.champions: list[Champion] = []

    @property
    def best(self) -> Champion | None:
        return self.champions[0] if self.champions else None

    def validate(self, networks: Networks, generation: int, steps: int | None = None) -> None:
        """Score networks on the validation scenarios, and offer them. `steps` makes it a mere warm-up."""
        rows = np.repeat(np.arange(len(networks)), len(self.seeds))
        self._evaluator.begin(
            [Task(0, networks.take(rows), np.tile(self.seeds, len(networks)), np.ones(len(rows), bool))]
        )
        if steps is not None:
            self._evaluator.advance(steps)
            return
        while not self._evaluator.done:
            self._evaluator.advance(_STEPS_BETWEEN_CHECKS)
        returns, _, successes, _ = self._evaluator.outcomes()[0]
        self._ledger.env_steps += self._evaluator.env_steps
        if successes.any():
            self._ledger.note_success(generation, self._ledger.env_steps, self._ledger.seconds)
        for row, results in enumerate(
            zip(*(np.split(values, len(networks)) for values in (returns, successes)), strict=True)
        ):
            self.offer(networks, row, float(results[0].mean()), float(results[1].mean()), generation)

    def offer(self, networks: Networks, row: int, score: float, success_rate: float, generation: int) -> None:
        """`score` is what network `row` earns on `self.seeds`."""
        score = -np.inf if np.isnan(score) else score
        if len(self.champions) == _SHORT_LIST and score <= self.champions[-1].about["score"]:
            return
        network = networks.take([row])
        if any(network.equals(other.network) for other in self.champions if other.about["score"] == score):
            return
        results = {"score": score, "success_rate": success_rate, "seeds": self.seeds.tolist(), "generation": generation}
        self.champions.append(Champion(network, {**self.about, "algo": self._algo, **results}))
        self.champions = sorted(self.champions, key=lambda champion: -champion.about["score"])[:_SHORT_LIST]

    def confirmed(self, make_env: Callable[[], gymnasium.Env[Any, Any]]) -> Champion:
        """The best that succeeds as often on this environment as it did in training; else the one that does best."""
        checked = []
        with make_env() as env:
            for champion in self.champions:
                episodes = [play(champion, env, seed) for seed in self.seeds.tolist()]
                found = {
                    "score": float(np.mean([episode.total_reward for episode in episodes])),
                    "success_rate": float(np.mean([episode.success for episode in episodes])),
                }
                checked.append(Champion(champion.network, {**champion.about, "confirmed": found}))
                if found["success_rate"] >= champion.about["success_rate"]:
                    return checked[-1]
        return max(checked, key=lambda champion: champion.about["confirmed"]["score"])

    def get_state(self) -> list[dict[str, Any]]:
        """What all share, such as a user's track, is left out."""
        own = (
            {key: value for key, value in champion.about.items() if key not in self.about}
            for champion in self.champions
        )
        return [
            {"network": champion.network.to_data(), "about": about}
            for champion, about in zip(self.champions, own, strict=True)
        ]

    def set_state(self, state: list[dict[str, Any]]) -> None:
        self.champions = [Champion.from_data({**data, "about": {**self.about, **data["about"]}}) for data in state]

    def close(self) -> None:
        self._evaluator.close()
