"""Evolution as a run's learner: it plays generations a few steps at a time, and offers their best as champions."""

import numpy as np

from neurocar_base.errors import InputError
from trainers.archive import State
from trainers.environments.labels import spaces_of
from trainers.evaluation.episodes import FIRST_TRAINING_SEED
from trainers.evaluation.local import LocalEvaluator
from trainers.evaluation.sharded import ShardedEvaluator
from trainers.evaluation.tasks import Outcome
from trainers.evolution.changes import ChangeLog
from trainers.evolution.elite_scores import EliteScores
from trainers.evolution.generation import Generation, GenerationView, Scores
from trainers.evolution.operators import ranking
from trainers.evolution.optimiser import Optimiser
from trainers.policies.champion import load_champion
from trainers.policies.layout import Layout
from trainers.policies.networks import Networks, networks_from_data
from trainers.run.learner import Report, Setup
from trainers.run.provenance import changes_digest
from trainers.settings.config import Change

_STARTS_SAMPLED = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 8)  # the seeds that balance the first weights
_SEED_BITS = 64  # a later population of a run adds its number to the seed above these bits


class Evolution:
    """Plays an optimiser's generations, within the run's budget.

    Attributes:
        config: the run's settings, with the changes so far.
        log: those changes.
        number: of the generation that is being played, or that is next.
    """

    def __init__(self, kind: type[Optimiser], setup: Setup) -> None:
        self.config = setup.config
        self.log = ChangeLog(setup.config.changes)
        self.number = 1
        self._kind = kind
        self._envs = setup.envs
        self._players = tuple(group.players for group in setup.envs.groups)
        self._budget = setup.budget
        self._selection = setup.selection
        self._begun = False
        self._steps = 0  # of this generation
        self._unvalidated: Networks | None = None
        self._new_population(self.config.start_from)
        self._on_ray = setup.cluster is not None  # workers play whole generations, and cannot stop between steps
        self._cluster = setup.cluster
        self._evaluator = self._new_evaluator()

    def _new_evaluator(self) -> LocalEvaluator | ShardedEvaluator:
        envs = self._envs
        self._groups = envs.groups
        if self._cluster:
            return ShardedEvaluator(envs, self._cluster)
        return LocalEvaluator(envs.training, envs.compiled, envs.training_cores)

    def _new_population(self, start_from: str | None) -> None:
        network = self.config.network
        start = load_champion(start_from) if start_from else None
        if start:
            start.check_fits(self._envs.sample)
            layout = start.layout
        else:
            shape = network.model_dump(include={"hidden", "activation", "outputs", "centred", "recurrent"})
            layout = Layout.for_spaces(*spaces_of(self._envs.sample), **shape)
        optimiser = self._kind(layout, self.config, start.network if start else None)
        if self.log.applied:
            optimiser.reseed(self.log.applied << _SEED_BITS)
        if network.init == "balanced" and not start and "network.init" not in optimiser.unused:
            optimiser.first_observations = self._envs.first_observations(_STARTS_SAMPLED)
        optimiser.ask()
        self.optimiser = optimiser
        self._elite_scores = EliteScores()
        self._begun = False

    def warm_up(self) -> None:
        """Build the environments and load the compiled code, so that the run's clock leaves them out."""
        self._start_playing()
        self._evaluator.warm_up()
        if not self._envs.training_is_validation:
            rows = [0] * self.config.evaluation.validation_candidates * len(self._envs.groups)
            self._selection.warm_up(self.optimiser.ask().networks.take(rows))

    def _start_playing(self, *, in_step: bool = False) -> None:
        if self._groups != self._envs.groups:  # other earlier champions are the opponents now
            self._evaluator.close()
            self._evaluator = self._new_evaluator()
        evaluation = self.config.evaluation
        scenarios = evaluation.scenarios if self._envs.training_varies else 1
        draw = 0 if evaluation.fixed else self.number
        self._playing = Generation(self.number, self.optimiser.ask(), self._players, scenarios, self.config.seed, draw)
        self._resting_scores = self._elite_scores.resting(self._playing)
        resting = np.zeros(len(self._playing.population), bool)
        resting[list(self._resting_scores)] = True
        tasks = self._playing.tasks(resting, self.optimiser.wants_info)
        # The most simulation steps that one step of all the tasks can take.
        self._step_cost = sum(len(task.seeds) for task in tasks) * max(self._envs.action_repeats)
        self._evaluator.begin(tasks, in_step=in_step)

    def view(self) -> GenerationView:
        """Return a view of the generation that was begun last. A run on Ray has none."""
        if not isinstance(self._evaluator, LocalEvaluator):
            raise InputError("a generation that is played on Ray cannot be looked at")
        ran_ahead = self._evaluator.runs_ahead
        rollouts = self._evaluator.stepping_rollouts()
        if ran_ahead:
            self._steps = max(rollout.steps for rollout in rollouts)
        return GenerationView(
            number=self._playing.number,
            begun=self._begun,
            steps=self._steps,
            population=self._playing.population,
            groups=self._playing.group_views(rollouts),
            resting_scores=self._resting_scores,
            breeding=self.optimiser.last_breeding,
            family_words=self.optimiser.family_words,
        )

    def change(self, what: dict[str, object]) -> None:
        """Change the run as it goes, and record it. See `Change`; settings take effect at the next breeding."""
        change = Change.parse({"generation": self.number, **what})
        self._apply_changes()
        if fixed := change.set.keys() - self.optimiser.adjustable.values():
            raise InputError(f"{', '.join(sorted(fixed))} cannot change during a run of {self.config.algo}")
        if change.cut_at is not None and self._begun:  # steps that have been taken cannot be cut
            change = change.replaced(cut_at=max(change.cut_at, self._steps))
        self.optimiser.check(self.config.updated(change.set))
        with self.log.adding(change):
            self._apply_changes()

    def _apply_changes(self) -> int | None:
        """Carry out the changes that are due. Returns the step at which this generation is to be cut, if any."""
        while change := self.log.due(self.number):
            self._take_settings(change)
            if change.cut_at is not None and change.generation == self.number:
                return change.cut_at
            self.log.applied += 1
            if change.new_population or change.start_from:
                self._new_population(change.start_from)
        return None

    def _take_settings(self, change: Change) -> None:
        if change.set:
            self.optimiser.config = self.config = self.config.updated(change.set)

    def restart(self) -> None:
        """Play this generation again from its start."""
        self._begun = False

    def begin(self, in_step: bool = True) -> int | None:
        """Begin the next generation, unless one is under way. Returns the step of a cut that is waiting."""
        cut_at = self._apply_changes()
        if not self._begun:
            self._begun = True
            self._steps = 0
            self._seconds_before = self._budget.seconds
            self._env_steps_before = self._budget.env_steps
            self._start_playing(in_step=in_step or cut_at is not None)
        elif self._evaluator.runs_ahead and (in_step or cut_at is not None):
            self._start_playing(in_step=True)
        return cut_at

    def run_ahead(self, steps: int) -> Report | None:
        """Play for some milliseconds in compiled code where that gives the same run, and otherwise `advance`."""
        self.begin(in_step=False)
        budget, evaluator = self._budget, self._evaluator
        if not evaluator.runs_ahead:
            return self.advance(steps)
        evaluator.advance(steps)
        budget.env_steps = self._env_steps_before + evaluator.env_steps
        if evaluator.done and budget.steps_left >= 0:
            return self._finish(whole=True)
        # Where such a generation stops must not depend on the threads, so it is played again in step.
        if budget.steps_left <= 0 or (budget.spent and not budget.interrupted and self.number == 1):
            return self.advance(steps)
        if budget.spent:
            self._note_first_success(evaluator.outcomes())
        return None

    def advance(self, steps: int) -> Report | None:
        """Play up to this many steps. Returns a report if that ends the generation."""
        cut_at = self.begin()
        budget, evaluator = self._budget, self._evaluator
        if cut_at is not None and self._on_ray:
            raise InputError("a run with generations that were ended early cannot be repeated on Ray")
        budget.env_steps = self._env_steps_before + evaluator.env_steps
        steps = int(min(steps, max(budget.steps_left // self._step_cost, 1)))
        if cut_at is not None:
            steps = min(steps, cut_at - self._steps)
        evaluator.advance(steps)
        self._steps += steps
        budget.env_steps = self._env_steps_before + evaluator.env_steps
        if evaluator.done and (budget.steps_left >= 0 or self.number == 1):
            return self._finish(whole=True)
        if cut_at is not None and self._steps >= cut_at:
            return self._finish(whole=False)
        if not self._on_ray and budget.spent and not budget.interrupted and self.number == 1:
            self.change({"cut_at": self._steps})  # a budget too small for one generation still gives a champion
            return self._finish(whole=False)
        if budget.spent and (evaluator.done or not self._on_ray):
            self._note_first_success(evaluator.outcomes())
        return None

    def _finish(self, whole: bool) -> Report:
        played, outcomes = self._playing, self._evaluator.outcomes()
        self._note_first_success(outcomes)
        scores = played.scores(outcomes)
        self._elite_scores.fill_in(played, scores)
        self._offer_champions(scores, whole)
        if self.optimiser.wants_info:
            self.optimiser.tell(scores.returns, played.last_infos(outcomes))
        else:
            self.optimiser.tell(scores.returns)
        keeps = whole and self._elites_rest
        self._elite_scores = EliteScores.of(played, scores, self.optimiser.ask()) if keeps else EliteScores()
        self.number += 1
        self._begun = False
        return Report(*scores, played.population.networks.diversity(), played.population.families())

    @property
    def _elites_rest(self) -> bool:
        repeats = (not self._envs.training_varies or self.config.evaluation.fixed) and not self._envs.faces_itself
        return repeats and max(self._players) == 1 and self.optimiser.rests_elites and not self.optimiser.wants_info

    def _note_first_success(self, outcomes: list[Outcome]) -> None:
        if self._budget.first_success:
            return
        lengths = np.concatenate([outcome.lengths for outcome in outcomes])
        succeeded = lengths[np.concatenate([outcome.successes for outcome in outcomes])]
        if len(succeeded):
            steps = self._env_steps_before + np.minimum(lengths, succeeded.min()).sum()
            seconds = self._seconds_before + min(outcome.first_success_seconds for outcome in outcomes)
            self._budget.note_success(self.number, steps, min(seconds, self._budget.seconds))

    def _offer_champions(self, scores: Scores, whole: bool) -> None:
        networks, evaluation = self._playing.population.networks, self.config.evaluation
        is_free = self._selection.is_free
        if whole and self._envs.training_is_validation and not is_free:
            for row in ranking(np.nan_to_num(scores.returns, nan=-np.inf))[: evaluation.validation_candidates].tolist():
                self._selection.offer(networks, row, scores.returns[row], scores.successes[row], self.number)
            self._unvalidated = None
            return
        self._unvalidated = networks.take(self._playing.candidates(scores.returns, evaluation.validation_candidates))
        if self._selection.mark_is_due if is_free else (self.number - 1) % evaluation.validation_interval == 0:
            self._selection.validate(self._unvalidated, self.number)
            self._unvalidated = None

    def unvalidated(self) -> Networks | None:
        """Return the last generation's best networks, if it fell between two validations."""
        return self._unvalidated

    def get_state(self) -> State:
        """Return the state as of the last completed generation."""
        return {
            "generation": self.number,
            "applied": self.log.applied,
            "seed": self.config.seed + self.optimiser.seed_offset,
            "kept": self._elite_scores.rows(),
            "optimiser": self.optimiser.get_state(),
            "unvalidated": self._unvalidated and self._unvalidated.to_data(),
            "changes": changes_digest(self.log.changes[: self.log.applied]),
        }

    def set_state(self, state: State) -> None:
        """Carry on from what `get_state` returned."""
        self.number = int(state["generation"])
        self.log.applied = int(state["applied"])
        made = self.log.changes[: self.log.applied]
        if len(made) < self.log.applied or state["changes"] != changes_digest(made):
            raise InputError("config.toml does not list the changes that were made to the run")
        self._unvalidated = networks_from_data(state["unvalidated"]) if state["unvalidated"] else None
        for change in made:
            self._take_settings(change)
        layout = Layout.parse(state["optimiser"]["population"]["networks"]["layout"])
        layout.check_fits(*spaces_of(self._envs.sample))
        self.optimiser = self._kind(layout, self.config, None)
        self.optimiser.reseed(int(state["seed"]) - self.config.seed)
        self.optimiser.set_state(state["optimiser"])
        self._elite_scores = EliteScores(state["kept"])
        self._apply_changes()

    def close(self) -> None:
        """Close the environments, or stop waiting for the workers."""
        self._evaluator.close()
