"""Who plays which episodes in a generation, and what each member scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gymnasium.vector import VectorEnv

from trainers.environments.infos import stacked
from trainers.evaluation.episodes import FIRST_TRAINING_SEED
from trainers.evaluation.rollout import Rollout
from trainers.evaluation.tasks import Outcome, Task
from trainers.evolution.breeding_record import Breeding
from trainers.evolution.operators import ranking
from trainers.evolution.population import NO_PARENTS, Population


class Scores(NamedTuple):
    """Each member's return and success rate, as means over its scenarios."""

    returns: np.ndarray
    successes: np.ndarray


@dataclass(frozen=True)
class GroupView:
    """One group's episodes as they stand. Every array has a row for each sub-environment of `env`."""

    env: VectorEnv
    members: np.ndarray  # who plays there, as a row of the population
    wanted: np.ndarray  # False for an elite whose score is known, and that does not play
    running: np.ndarray  # the environment's own state cannot say: a wrapper may end an episode, or restart it
    returns: np.ndarray  # so far
    observations: np.ndarray
    memories: np.ndarray  # of recurrent networks
    steps: int
    players: int  # so many consecutive rows play each other


@dataclass(frozen=True)
class GenerationView:
    """A read-only view of the generation that was begun last."""

    number: int
    begun: bool  # False once it has ended and bred, until the next begins
    steps: int
    population: Population
    groups: tuple[GroupView, ...]
    resting_scores: dict[int, float]  # of the elites that do not play again, by their row
    breeding: Breeding | None  # how the GA made the newest population, if it did so in this process
    family_words: tuple[str, str]


@dataclass(frozen=True)
class Generation:
    """The episodes of one generation. Member i plays in group i modulo the number of groups, once a scenario.

    Attributes:
        players: for each group, how many play each other.
        seed, draw: the scenarios follow from these, and so does who meets whom.
    """

    number: int
    population: Population
    players: tuple[int, ...]
    scenarios: int
    seed: int
    draw: int

    @property
    def group_count(self) -> int:
        """The number of groups, including any that a small population leaves empty."""
        return len(self.players)

    def _episodes(self, group: int) -> np.ndarray:
        """Return the episode of each sub-environment: its member's index in the group * `scenarios` + its scenario.

        Where members play each other, each scenario has a new draw of them. Some play twice, to fill the last game.
        """
        count, players = len(range(group, len(self.population), self.group_count)), self.players[group]
        if players == 1:
            return np.arange(count * self.scenarios)
        rng = np.random.default_rng([self.seed, self.number, group, players])
        ranks = [np.resize(rng.permutation(count), -(-count // players) * players) for _ in range(self.scenarios)]
        return (np.array(ranks) * self.scenarios + np.arange(self.scenarios)[:, None]).ravel()

    def _counted(self, group: int) -> np.ndarray | slice:
        """Return the sub-environments whose episodes count for fitness, member by member."""
        return slice(None) if self.players[group] == 1 else np.unique(self._episodes(group), return_index=True)[1]

    def members(self, group: int) -> np.ndarray:
        """Return the member that plays in each sub-environment of a group."""
        return group + self._episodes(group) // self.scenarios * self.group_count

    def tasks(self, resting: np.ndarray, wants_info: bool) -> list[Task]:
        """Return a task for each group, in which all members meet the same scenarios. `resting` ones do not play."""
        tasks = []
        for group, players in enumerate(self.players[: len(self.population)]):
            rng = np.random.default_rng([self.seed, self.draw, group, FIRST_TRAINING_SEED])
            members = self.members(group)
            seeds = rng.integers(FIRST_TRAINING_SEED, 2**31, self.scenarios)[self._episodes(group) % self.scenarios]
            networks = self.population.networks
            if self.group_count * self.scenarios * players > 1:
                networks = networks.take(members)
            tasks.append(Task(group, networks, seeds, ~resting[members], wants_info, players))
        return tasks

    def scores(self, outcomes: Sequence[Outcome]) -> Scores:
        """Return each member's scores, from the outcome of each group's task."""
        returns, successes = np.empty((2, len(self.population)))
        for group, outcome in enumerate(outcomes):
            counted, rows = self._counted(group), slice(group, None, self.group_count)
            returns[rows] = outcome.returns[counted].reshape(-1, self.scenarios).mean(axis=1)
            successes[rows] = outcome.successes[counted].reshape(-1, self.scenarios).mean(axis=1)
        return Scores(returns, successes)

    def last_infos(self, outcomes: Sequence[Outcome]) -> dict[str, np.ndarray]:
        """Return each value of the episodes' last `info`, as (members, scenarios)."""
        counted = [self._counted(group) for group in range(len(outcomes))]
        members = [self.members(group)[rows] for group, rows in enumerate(counted)]
        tables = [
            {key: values[rows] for key, values in outcome.last_infos.items()}
            for outcome, rows in zip(outcomes, counted, strict=True)
        ]
        infos = stacked(list(zip(tables, map(len, members), strict=True)))
        order = np.argsort(np.concatenate(members), kind="stable")
        return {key: values[order].reshape(-1, self.scenarios, *values.shape[1:]) for key, values in infos.items()}

    def candidates(self, returns: np.ndarray, each_group: int) -> np.ndarray:
        """Return the members that are worth validating: the best of each group in turn."""
        population, groups = self.population, self.group_count
        order = ranking(np.nan_to_num(returns, nan=-np.inf))
        # The centre of a search is usually better than its luckiest sample.
        centre = [0] if population.elite[0] and (population.parents == NO_PARENTS).all() else []
        by_group = [order[order % groups == group] for group in range(groups)]
        in_turn = [rows[rank] for rank in range(each_group) for rows in by_group if rank < len(rows)]
        return np.resize(list(dict.fromkeys([*centre, *in_turn])), each_group * groups)

    def group_views(self, rollouts: Sequence[Rollout]) -> tuple[GroupView, ...]:
        """Return a view of each group's rollout."""
        return tuple(
            GroupView(
                rollout.env,
                self.members(group),
                _read_only(rollout.task.wanted),
                rollout.running,
                _read_only(rollout.returns),
                _read_only(rollout.observations),
                rollout.memories,
                rollout.steps,
                rollout.task.players,
            )
            for group, rollout in enumerate(rollouts)
        )


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
