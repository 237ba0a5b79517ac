"""A training run: budgets, metrics, the champion and the run folder, around any learner."""

import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from neurocar_base.digests import digest
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.protocols import Options
from neurocar_base.settings import flattened, merged
from neurocar_base.simd.threads import thread_limit
from trainers.archive import DAMAGE, State
from trainers.environments.description import EnvDescription, EnvLike, env_table
from trainers.evaluation.cluster import Cluster
from trainers.evaluation.run_envs import RunEnvs
from trainers.evolution.generation import GenerationView
from trainers.evolution.learner import Evolution
from trainers.policies.champion import Champion, Trained
from trainers.run.budget import Budget
from trainers.run.folder import RunFolder
from trainers.run.learner import Report, Setup
from trainers.run.metrics import FirstSuccess, Metrics, Result
from trainers.run.old_checkpoints import upgraded_checkpoint
from trainers.run.pacing import follow_pace, pace_of
from trainers.run.past_champions import PastChampions
from trainers.run.probes import TaskChanged, TaskProbes
from trainers.run.provenance import provenance
from trainers.run.selection import ChampionSelection
from trainers.settings.config import Change, TrainConfig
from trainers.settings.own_options import own_options
from trainers.training.algorithms import find_algorithm
from trainers.training.recorder import Recorder
from trainers.training.resolving import Resolved, configured
from trainers.training.resuming import PUT_IT_BACK, Resumed, check_budget, check_same_run, resumed, stored_champion

_STEPS_BETWEEN_CHECKS = 128  # of the budget, and of signals
_SECONDS_BETWEEN_PROBES = 10  # a champion's probe is played on single environments, which are slow
_SCENARIOS_PROBED = 4  # in search of a successful episode

_log = logging.getLogger("neurocar")


class Training:
    """A run that its caller advances: call `run`, or `advance` until `done` and then `finish`. Use it in a `with`.

    Args:
        env: as for `train`; None if `config` or `settings` name it.
        config: the preset, or settings that are already resolved. On resuming, None stands for the run's own.
        out: the run folder, if any.
        settings: laid over `config`.
        resume: carry on the run in `out`.
        cluster: the Ray workers that play the generations.

    Attributes:
        config: the settings that the run began with, every default filled in.
        made_by: the facts that decide its results.
        history: a row for each generation.
        lineage: for each generation, the founder, members and hue of each family.
        losses: for each round of an agent that reports them, its row of losses.csv.
    """

    def __init__(
        self,
        env: "EnvLike | None",
        config: TrainConfig | Resolved | None = None,
        out: PathLike | None = None,
        *,
        settings: Mapping[str, object] | None = None,
        resume: bool = False,
        cluster: Cluster | None = None,
    ) -> None:
        given = merged({}, settings or {})
        if env is not None:
            given["env"] = env_table(env, given.get("env"))
        self.folder = RunFolder(out) if out is not None else None
        self.history: list[Metrics] = []
        self.lineage: list[np.ndarray] = []
        self.losses: list[dict[str, float]] = []
        self._recorder: Recorder | None = None
        self._budget_has_changed = False
        self._probed: Trained | None = None
        self._probed_at = -math.inf
        preset = config.config if isinstance(config, Resolved) else config
        stored = resumed(self.folder.read_config(), preset, given) if self.folder and resume else None
        if stored:
            self.config = stored.config
        else:
            self.config = config.config if isinstance(config, Resolved) and not given else configured(preset, given)
        if self.folder and not stored:
            self.folder.check_free()
        self.algorithm = find_algorithm(self.config.algo)
        if cluster and not self.algorithm.has_population:
            raise InputError(f"workers share out a population, and {self.config.algo} has none")
        if self.config.tensorboard and self.folder is None:
            raise InputError("tensorboard has no effect without a run folder; give out=")
        with thread_limit(self.config.threads), contextlib.ExitStack() as resources:
            self._set_up(resources, cluster)
            if self.folder is None:
                self.learner.warm_up()
            else:
                self._open_folder(resources, self.folder, stored)
            self._resources = resources.pop_all()

    def _set_up(self, resources: contextlib.ExitStack, cluster: Cluster | None) -> None:
        config = self.config
        own = own_options(config, self.algorithm.table)
        self.envs = resources.enter_context(contextlib.closing(RunEnvs(config.env, config.groups, own)))
        self._probes = TaskProbes(self.envs)
        self._past = PastChampions(self.envs, config.seed)
        self.made_by = provenance(config, self.envs, self.algorithm)
        marks = config.evaluation.validations or 0
        self.budget = Budget(config.max_steps, config.max_seconds, config.generations, marks)
        follow_pace(self.budget, config.pace, self.made_by, self.algorithm)
        self.selection = ChampionSelection(self.envs, config, self.budget, digest(self.made_by))
        resources.callback(self.selection.close)
        self.learner = self.algorithm.learner(Setup(config, self.envs, self.budget, self.selection, cluster))
        resources.callback(self.learner.close)

    def _open_folder(self, resources: contextlib.ExitStack, folder: RunFolder, stored: Resumed | None) -> None:
        """Everything is checked, and a first step taken, before anything is written."""
        recorder = Recorder(folder, self.envs, self.algorithm, self.losses)
        recorder.check_recordable(self.config)
        if stored:
            resources.enter_context(folder.claimed())
            recorder.earlier = self._restore(folder, stored)
            self.learner.warm_up()
            folder.remove_drafts()
        else:
            self.learner.warm_up()
            self._begin_probes()
            resources.enter_context(folder.claimed())
            folder.check_free()
        recorder.begin(self._config_so_far(), self.history)
        resources.callback(recorder.close)
        self._recorder = recorder

    def _begin_probes(self) -> None:
        """Runs with equal settings differ if their tasks behave differently, so probes are part of a run's identity."""
        self._probes.add_random()
        if probes := self._probes.to_data():
            self.selection.run = digest([self.made_by, probes])

    def _restore(self, folder: RunFolder, stored: Resumed) -> Champion | None:
        """Take up the stored run. Return the folder's champion, unless the checkpoint has it too."""
        state = folder.read_checkpoint()
        try:
            champion = stored_champion(folder, state)
            if state is None:
                self._begin_probes()
            else:
                state, champion = upgraded_checkpoint(state, champion, stored.as_stored, self.envs, self.made_by)
                check_same_run(state, champion, self.made_by)
                self._set_state(state)
            check_budget(stored, self.history, champion)
        except InputError as error:
            advice = f"; {PUT_IT_BACK}" if isinstance(error, TaskChanged) else ""
            raise InputError(f"cannot resume {folder.path}: {error}{advice}") from None
        except DAMAGE as error:
            raise InputError(f"cannot resume from {folder.checkpoint_file}: {error}") from None
        if self.done:  # nothing is added, so the budget that made the run stays on record
            self.budget.closed = True
            self.config = stored.as_stored
        self._budget_has_changed = bool(self.config.pace) or (stored.has_new_budget and not self.done)
        if stored.live:
            self._evolution.change({"set": stored.live})
        return None if champion is None or self.selection.has(champion) else champion

    def __enter__(self) -> "Training":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def env(self) -> EnvDescription:
        """The environment that champions are chosen and tested on."""
        return self.envs.env

    @property
    def champion(self) -> Trained | None:
        """The best policy so far."""
        return self.selection.best

    @property
    def done(self) -> bool:
        """Whether a budget is spent, or the task is solved and `stop_on_success` is set."""
        budget, champion = self.budget, self.champion
        if budget.interrupted or len(self.history) >= (self.config.generations or math.inf):
            return True
        if champion is None or budget.is_at_recorded_cut:  # there is a generation to complete
            return False
        return budget.spent or (self.config.stop_on_success and champion.about["success_rate"] == 1)

    def advance(self, steps: int | None = None) -> Metrics | None:
        """Work for about this many steps, or else for a moment at full speed. Return a completed generation's row."""
        with thread_limit(self.config.threads):
            with self.budget:
                if steps is None and isinstance(self.learner, Evolution):
                    report = self.learner.run_ahead(_STEPS_BETWEEN_CHECKS)
                else:
                    report = self.learner.advance(_STEPS_BETWEEN_CHECKS if steps is None else steps)
            return None if report is None else self._record(report)

    def _record(self, report: Report) -> Metrics:
        champion = self.champion
        assert champion is not None
        valid = report.returns[~np.isnan(report.returns)]
        row = Metrics(
            generation=len(self.history) + 1,
            env_steps=int(self.budget.env_steps),
            seconds=self.budget.seconds,
            best_return=float(valid.max()) if len(valid) else math.nan,
            mean_return=float(valid.mean()) if len(valid) else math.nan,
            success_share=float(report.successes.mean()) if len(report.successes) else 0.0,
            diversity=report.diversity,
            families=len(report.families),
            champion_return=champion.about["score"],
        )
        self.history.append(row)
        self.lineage.append(report.families)
        self.budget.generations = len(self.history)
        self._past.note(champion, row.generation)
        if report.losses is not None:
            episodes = {"episodes": len(valid), "mean_return": row.mean_return}
            self.losses.append({"generation": row.generation, "env_steps": row.env_steps, **episodes, **report.losses})
        if recorder := self._recorder:
            recorder.note_generation(row, champion, report.losses or {})
            if row.generation == 1 or recorder.seconds_unsaved >= self.config.checkpoint_seconds:
                if time.monotonic() - self._probed_at >= _SECONDS_BETWEEN_PROBES:
                    self._probe_champion()
                recorder.save(self._config_so_far(), self._get_state(), champion, self.history)
        return row

    def _probe_champion(self) -> None:
        """Random actions never reach the end of a task, so the champion drives a probe too."""
        champion = self.champion
        if champion and champion is not self._probed and self._probes.wants_driver:
            seeds = self.selection.seeds[: _SCENARIOS_PROBED if champion.about["success_rate"] else 1]
            self._probes.add_driver(lambda _env: champion, seeds.tolist())
            self._probed, self._probed_at = champion, time.monotonic()

    @property
    def _evolution(self) -> Evolution:
        if not isinstance(self.learner, Evolution):
            raise InputError(f"{self.config.algo} has no population to look at or to change; evolution has")
        return self.learner

    @property
    def settings(self) -> Options:
        """Every setting of an evolutionary run by its dotted key, with the changes so far."""
        return flattened(self._evolution.config.as_table())

    def generation(self) -> GenerationView:
        """Return a read-only view of the generation that was last begun."""
        with thread_limit(self.config.threads):
            return self._evolution.view()

    def begin_generation(self) -> None:
        """Put the next generation at its start, unless one is under way."""
        with thread_limit(self.config.threads):
            self._evolution.begin()

    def restart_generation(self) -> None:
        """Play the present generation again from its start."""
        self._evolution.restart()

    def change(self, **what: object) -> None:
        """Change an evolutionary run as it goes, and record the change so that the run can be repeated.

        Args:
            what: any of `set={"ga.elites": 0}`, which holds from the next breeding; `cut_at=200`, which ends this
                generation at that step; `new_population=True`; and `start_from=RUN`.
        """
        evolution = self._evolution
        if what.get("start_from") and self._recorder:
            what["start_from"] = self._recorder.keep_start(str(what["start_from"]))
        with thread_limit(self.config.threads):
            evolution.change(what)
        if self._recorder:
            self._recorder.note_config(self._config_so_far())

    @property
    def changes(self) -> tuple[Change, ...]:
        """The changes that were made to the run as it went, and those that a repeated run is yet to make."""
        return tuple(self.learner.log.changes) if isinstance(self.learner, Evolution) else ()

    def _config_so_far(self) -> TrainConfig:
        """Return the settings that repeat the run up to here."""
        pace = pace_of(self.budget, self.made_by, self.algorithm, self.selection.validated_at, self._budget_has_changed)
        return self.config.replaced(changes=self.changes, pace=pace)

    def _get_state(self) -> State:
        first = self.budget.first_success
        return {
            "made_by": self.made_by,
            "probes": self._probes.to_data(),
            "history": np.array(self.history, float).reshape(-1, len(Metrics._fields)),
            "lineage": np.vstack([np.zeros((0, 3)), *self.lineage]),
            "losses": self.losses,
            "readings": self.budget.readings,
            "first_success": first if first and first.generation <= len(self.history) else None,
            "learner": self.learner.get_state(),
            **self.selection.get_state(),
            **self._past.get_state(),
        }

    def _set_state(self, state: State) -> None:
        self._probes.check(state["probes"])
        self._probes.add_random()
        self.history = [Metrics.of(row) for row in state["history"]]
        self.lineage = np.split(state["lineage"], np.cumsum([row.families for row in self.history], dtype=int))[:-1]
        self.losses[:] = state["losses"]
        budget = self.budget
        budget.generations = len(self.history)
        if self.history:
            budget.env_steps, budget.banked_seconds = self.history[-1].env_steps, self.history[-1].seconds
        budget.readings = [(steps, share) for steps, share in state["readings"] if steps <= budget.env_steps]
        budget.first_success = FirstSuccess(*state["first_success"]) if state["first_success"] else None
        self.selection.set_state(state)
        self._past.set_state(state, len(self.history))
        self.learner.set_state(state["learner"])

    def run(self, on_generation: Callable[[Metrics], None] | None = None) -> Result:
        """Train to the budget. Ctrl-C or SIGTERM ends the run early, with everything saved."""
        self.envs.say_if_slowed()
        with self.catching_signals():
            while not self.done:
                if (row := self.advance()) and on_generation:
                    on_generation(row)
            return self.finish()

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """In the block, a first SIGINT or SIGTERM asks for a stop between steps, and a second one stops at once."""

        def ask_to_stop(*_: object) -> None:
            if self.budget.interrupted:
                raise KeyboardInterrupt
            self.budget.interrupted = True

        with contextlib.ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    handlers.callback(signal.signal, number, signal.signal(number, ask_to_stop) or signal.SIG_DFL)
            yield

    def finish(self) -> Result:
        """Validate the last generation if that is still to do, confirm the champion, and save the run."""
        interrupted, champion = self.budget.interrupted, self.champion
        last = self.learner.unvalidated()
        try:
            with thread_limit(self.config.threads), self.selection.including(last, len(self.history)):
                champion = self.champion if interrupted else self.selection.confirmed()
                self._probe_champion()
        finally:  # users' code runs in there, and may raise
            if self._recorder:
                self._recorder.save_last(self._config_so_far(), self._get_state(), champion, self.history, interrupted)
        if champion and not math.isfinite(champion.about["score"]):
            _log.warning("No episode had a finite return, so the champion means nothing. Check the reward.")
        return Result(
            champion=champion,
            generations=len(self.history),
            env_steps=int(self.budget.env_steps),
            seconds=self.budget.seconds,
            best_return=champion.about["score"] if champion else math.nan,
            first_success=self.budget.first_success,
            history=self.history,
            interrupted=self.budget.interrupted,
            folder=self.folder.path if self.folder else None,
        )
