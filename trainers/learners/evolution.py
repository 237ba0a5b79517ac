"""Evolution as a learner: ask, play, choose contenders, tell; all of it a few steps at a time."""

import contextlib
from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from trainers.config import Change, TrainConfig
from trainers.contenders import Contenders
from trainers.envs import Envs, describe
from trainers.episodes import FIRST_TRAINING_SEED
from trainers.evaluation import Evaluator, LocalEvaluator
from trainers.evolution.operators import ranking
from trainers.evolution.optimiser import Optimiser, Population
from trainers.learners.learner import Report, adjustable_settings
from trainers.networks.champion import load_champion
from trainers.networks.layout import Layout
from trainers.records import Ledger
from trainers.rollout import Outcome, Rollout, Task
from trainers.sharding import Cluster, ShardedEvaluator

_STARTS_SAMPLED = 8


class Evolution:
    """Member i plays in group i modulo the number of groups, once for each scenario."""

    def __init__(
        self,
        kind: type[Optimiser],
        envs: Envs,
        config: TrainConfig,
        ledger: Ledger,
        contenders: Contenders,
        cluster: Cluster | None,
    ) -> None:
        self._kind, self._ledger, self._contenders, self._groups = kind, ledger, contenders, len(envs.groups)
        self.config, self.changes, self.generation = config, list(config.changes), 1
        self.evaluator: Evaluator = ShardedEvaluator(envs.groups, cluster) if cluster else LocalEvaluator(envs.groups)
        self._make_first_group = envs.groups[0]
        self._applied = 0  # how many of the changes have taken effect
        self._kept: dict[tuple[int, int], tuple[float, float]] = {}  # by id and group: elites' return and success
        self.begun, self._began_at, self.steps = False, 0.0, 0

        probes = [make(1) for make in envs.groups]
        self._varies = not all(probe.metadata.get("same_for_every_seed") for probe in probes)
        self._validates = (
            self._varies or contenders.varies or self._groups > 1 or describe(probes[0]) != contenders.about
        )
        self._new_population(config.start_from)
        for probe in probes:
            self.optimiser.layout.check_fits(probe.single_observation_space, probe.single_action_space)
            probe.close()

    def _new_population(self, start_from: str | None) -> None:
        probe, network = self._contenders.probe, self.config.network
        start = load_champion(start_from) if start_from else None
        if start:
            start.check_fits(probe)
        shape = network.model_dump(include={"hidden", "activation", "outputs", "centred"})
        layout = (
            start.layout
            if start
            else Layout.for_spaces(probe.single_observation_space, probe.single_action_space, **shape)
        )
        # Each new population of a run is a different one.
        seeded = self.config.model_copy(update={"seed": self.config.seed + (self._applied << 64)})
        optimiser = self._kind(layout, seeded, start.network if start else None)
        if network.init == "balanced" and not start:
            optimiser.first_observations = self._sample_starts(layout)
        optimiser.ask()
        self.optimiser, self._kept = optimiser, {}

    def _sample_starts(self, layout: Layout) -> np.ndarray:
        with contextlib.closing(self._make_first_group(1)) as env:
            layout.check_fits(env.single_observation_space, env.single_action_space)
            return np.vstack([env.reset(seed=FIRST_TRAINING_SEED + index)[0] for index in range(_STARTS_SAMPLED)])

    @property
    def population(self) -> Population:
        return self.optimiser.ask()

    def warm_up(self) -> None:
        """Build the environments and load the compiled code, so that the run's clock leaves them out."""
        if isinstance(self.evaluator, ShardedEvaluator):
            self.evaluator.begin(self._tasks(), steps=1)
            while not self.evaluator.done:
                self.evaluator.advance(1)
        else:
            self.evaluator.begin(self._tasks())
            self.evaluator.advance(1)
        self._contenders.validate(self.population.networks.take([0]), self.generation, steps=1)

    @property
    def rollouts(self) -> list[Rollout]:
        """One for each group, of the generation last begun. Only a run in this process has them."""
        assert isinstance(self.evaluator, LocalEvaluator)
        return self.evaluator.rollouts

    def members(self, group: int) -> np.ndarray:
        """For each sub-environment of a group, the member of `playing` that plays there."""
        return np.repeat(np.arange(group, len(self.playing), self._groups), self._scenarios)

    @property
    def _scenarios(self) -> int:
        return self.config.evaluation.scenarios if self._varies else 1

    def _tasks(self) -> list[Task]:
        population = self.playing = self.population  # stays after breeding, until the next begins
        tasks = []
        draw = 0 if self.config.evaluation.fixed else self.generation
        for group in range(min(self._groups, len(population))):
            rng = np.random.default_rng([self.config.seed, draw, group, FIRST_TRAINING_SEED])
            members = self.members(group)
            seeds = np.resize(rng.integers(FIRST_TRAINING_SEED, 2**31, self._scenarios), len(members))
            known = [key for key, place in self._kept if place == group]
            tasks.append(
                Task(group, population.networks.take(members), seeds, ~np.isin(population.ids[members], known))
            )
        return tasks

    def change(self, **what: Any) -> None:
        """Change the run as it goes, and record it. See `Change`; settings take effect at the next breeding."""
        change = Change.parse({"generation": self.generation, **what})
        if fixed := change.set.keys() - adjustable_settings(self.config.algo):
            raise InputError(f"{', '.join(sorted(fixed))} cannot change during a run of {self.config.algo}")
        self.optimiser.check(self.config.updated(change.set))
        # What was recorded for later belongs to a run that this one has now left.
        earlier, applied = self.changes, self._applied
        self.changes = [*earlier[:applied], change]
        try:
            self._apply_changes()
        except InputError:
            self.changes, self._applied = earlier, applied
            raise

    def _apply_changes(self) -> Change | None:
        """Carry out the changes that are due. Returns a cut that is waiting for its step."""
        while (
            self._applied < len(self.changes) and (change := self.changes[self._applied]).generation <= self.generation
        ):
            if change.cut_at is not None:
                return change
            self._applied += 1
            self._take_settings(change)
            if change.new_population or change.start_from:
                self._new_population(change.start_from)
                self.restart()
        return None

    def _take_settings(self, change: Change) -> None:
        self.config = self.config.updated(change.set)
        self.optimiser.config = self.config.model_copy(update={"seed": self.optimiser.config.seed})

    def restart(self) -> None:
        """Play this generation again from its start."""
        self.begun = False

    def begin(self) -> None:
        self._apply_changes()
        if not self.begun:
            self.begun, self._began_at, self.steps = True, self._ledger.seconds, 0
            self._steps_before = self._ledger.env_steps
            self.evaluator.begin(self._tasks())

    def advance(self, steps: int) -> Report | None:
        self.begin()
        ledger, evaluator, cut = self._ledger, self.evaluator, self._apply_changes()
        local = isinstance(evaluator, LocalEvaluator)
        if cut and not local:
            raise InputError("a run with generations that were ended early cannot be repeated on Ray")
        steps = int(min(steps, max(ledger.steps_left // (len(self.population) * self._scenarios), 1)))
        steps = min(steps, cut.cut_at - self.steps) if cut and cut.cut_at is not None else steps
        evaluator.advance(steps)
        self.steps += steps
        ledger.env_steps = self._steps_before + evaluator.env_steps
        if evaluator.done and (ledger.steps_left >= 0 or self.generation == 1):
            return self._finish(cut, whole=True)
        if cut and self.steps >= (cut.cut_at or 0):
            return self._finish(cut, whole=False)
        if local and ledger.spent and not ledger.interrupted and self.generation == 1:
            self.change(cut_at=self.steps)  # a budget too small for one generation still gives a champion
            return self._finish(self.changes[-1], whole=False)
        if ledger.spent and (local or evaluator.done):
            self._note_first_success(evaluator.outcomes())
        return None

    def _finish(self, cut: Change | None, whole: bool) -> Report:
        population, outcomes = self.population, self.evaluator.outcomes()
        self._applied += cut is not None
        self._note_first_success(outcomes)
        returns, successes = np.empty((2, len(population)))
        for group, outcome in enumerate(outcomes):
            returns[group :: self._groups] = outcome.returns.reshape(-1, self._scenarios).mean(axis=1)
            successes[group :: self._groups] = outcome.successes.reshape(-1, self._scenarios).mean(axis=1)
        places = (
            {(int(key), row % self._groups): row for row, key in enumerate(population.ids)}
            if self._keeps_scores
            else {}
        )
        for place in self._kept.keys() & places.keys():
            returns[places[place]], successes[places[place]] = self._kept[place]
        self._choose_contenders(returns, successes, trusted=whole and not self._validates)

        self.optimiser.tell(returns)
        elites = set(self.population.ids[self.population.elite].tolist()) if whole else set()
        self._kept = {place: (returns[row], successes[row]) for place, row in places.items() if place[0] in elites}
        self.generation, self.begun = self.generation + 1, False
        return Report(returns, successes, population.networks.diversity(), population.families())

    @property
    def _keeps_scores(self) -> bool:
        return not self.config.ga.rerun_elites and (not self._varies or self.config.evaluation.fixed)

    def _note_first_success(self, outcomes: list[Outcome]) -> None:
        lengths = np.concatenate([outcome.lengths for outcome in outcomes])
        succeeded = lengths[np.concatenate([outcome.successes for outcome in outcomes])]
        if len(succeeded):
            steps = self._steps_before + np.minimum(lengths, succeeded.min()).sum()
            seconds = self._began_at + min(outcome.first_success_seconds for outcome in outcomes)
            self._ledger.note_success(self.generation, steps, min(seconds, self._ledger.seconds))

    def _choose_contenders(self, returns: np.ndarray, successes: np.ndarray, trusted: bool) -> None:
        """`trusted` says that the training scores are what validation would find."""
        population, config = self.population, self.config.evaluation
        order = ranking(np.nan_to_num(returns, nan=-np.inf))
        if trusted:
            for row in order[: config.validation_candidates].tolist():
                self._contenders.offer(
                    population.networks, row, float(returns[row]), float(successes[row]), self.generation
                )
        elif (self.generation - 1) % config.validation_interval == 0:
            # The centre of a search is usually better than its luckiest sample. Each group gets a say.
            centre = [0] if population.elite[0] and (population.parents == -1).all() else []
            by_group = [order[order % self._groups == group] for group in range(self._groups)]
            in_turn = [
                rows[rank] for rank in range(config.validation_candidates) for rows in by_group if rank < len(rows)
            ]
            rows = np.resize(list(dict.fromkeys([*centre, *in_turn])), config.validation_candidates * self._groups)
            self._contenders.validate(population.networks.take(rows), self.generation)

    def get_state(self) -> dict[str, Any]:
        return {
            "generation": self.generation,
            "applied": self._applied,
            "seed": self.optimiser.config.seed,
            "kept": [(*place, *scores) for place, scores in self._kept.items()],
            "optimiser": self.optimiser.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.generation, self._applied = int(state["generation"]), int(state["applied"])
        for change in self.changes[: self._applied]:
            self._take_settings(change)
        layout = Layout.parse(state["optimiser"]["population"]["networks"]["layout"])
        layout.check_fits(self._contenders.probe.single_observation_space, self._contenders.probe.single_action_space)
        self.optimiser = self._kind(layout, self.config.model_copy(update={"seed": int(state["seed"])}))
        self.optimiser.set_state(state["optimiser"])
        self._kept = {(key, group): (score, success) for key, group, score, success in state["kept"]}

    def close(self) -> None:
        self.evaluator.close()
