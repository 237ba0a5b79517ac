"""A training run: budgets, metrics, the champion and the run folder, around any learner."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.simd.threads import set_threads
from trainers.archive import DAMAGE
from trainers.config import TrainConfig
from trainers.contenders import Contenders
from trainers.envs import Envs, MakeVectorEnv
from trainers.learners.agent import AgentLearner
from trainers.learners.evolution import Evolution
from trainers.learners.learner import Learner, Report, find_algorithm
from trainers.networks.champion import Champion, load_champion
from trainers.records import FirstSuccess, Ledger, Metrics, Result
from trainers.run_folder import RunFolder
from trainers.sharding import Cluster

DEFAULT_GENERATIONS = 100
HALL_OF_FAME_INTERVAL = 5
_STEPS_BETWEEN_CHECKS = 128


class Training:
    """Call `run`, or `advance` until `done` and then `finish`. Use it in a `with` block."""

    def __init__(
        self,
        env: str | MakeVectorEnv | Envs,
        config: TrainConfig,
        out: PathLike | None = None,
        *,
        resume: bool = False,
        cluster: Cluster | None = None,
        portable: Callable[[TrainConfig, Path], TrainConfig] | None = None,
    ) -> None:
        """`portable` may copy files that the config names into the folder, and returns the config to store there."""
        kind, self.envs = find_algorithm(config.algo), Envs.of(env)
        if not (config.generations or config.max_steps or config.max_seconds):
            steps = getattr(kind, "default_steps", None)
            config = config.model_copy(update={"max_steps": steps} if steps else {"generations": DEFAULT_GENERATIONS})
        if hasattr(kind, "ask") and config.population is None:
            config = config.model_copy(update={"population": kind.default_population})
        if cluster and not hasattr(kind, "ask"):
            raise InputError(f"workers share out a population, and {config.algo} has none")
        self.config, self.ledger = config, Ledger(config)
        self.history: list[Metrics] = []
        self.lineage: list[np.ndarray] = []  # for each generation: founder, members and hue of each family
        self.folder = RunFolder(out) if out is not None else None
        if self.folder and not resume:
            self.folder.check_free()
        with contextlib.ExitStack() as resources:
            if config.threads:
                resources.callback(set_threads, set_threads(config.threads))
            self.contenders = resources.enter_context(contextlib.closing(Contenders(self.envs, config, self.ledger)))
            parts = self.envs, config, self.ledger, self.contenders
            self.learner: Learner = (
                Evolution(kind, *parts, cluster) if hasattr(kind, "ask") else AgentLearner(kind, *parts)
            )
            resources.callback(self.learner.close)
            if self.folder:
                resources.callback(self.folder.release)
                self._open_folder(self.folder, resume, portable)
            self.learner.warm_up()
            self._resources = resources.pop_all()
        self._saved_at = time.monotonic()

    def _open_folder(self, folder: RunFolder, resume: bool, portable: Any) -> None:
        folder.claim(fresh=not resume)
        if resume and (state := folder.read_checkpoint()) is not None:
            try:
                self._set_state(state)
            except DAMAGE as error:
                raise InputError(f"cannot resume from {folder.checkpoint_file}: {error}") from None
        elif self.config.start_from and not resume:
            self.config = self.config.model_copy(
                update={"start_from": folder.keep_start(load_champion(self.config.start_from))}
            )
        if portable:
            self.config = portable(self.config, folder.path)
        self._write_config()
        folder.write_metrics(self.history)

    def __enter__(self) -> "Training":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def champion(self) -> Champion | None:
        return self.contenders.best

    @property
    def is_evolution(self) -> bool:
        return isinstance(self.learner, Evolution)

    @property
    def done(self) -> bool:
        solved = self.config.stop_on_success and self.champion is not None and self.champion.about["success_rate"] == 1
        out_of_budget = self.ledger.spent and (self.ledger.interrupted or self.champion is not None)
        return solved or out_of_budget or len(self.history) >= (self.config.generations or math.inf)

    def advance(self, steps: int = _STEPS_BETWEEN_CHECKS) -> Metrics | None:
        """Work for about this many steps. Returns the metrics of a generation that this completes."""
        with self.ledger:
            report = self.learner.advance(steps)
        return None if report is None else self._record(report)

    def _record(self, report: Report) -> Metrics:
        assert self.champion is not None
        valid = report.returns[~np.isnan(report.returns)]
        row = Metrics(
            generation=len(self.history) + 1,
            env_steps=int(self.ledger.env_steps),
            seconds=self.ledger.seconds,
            best_return=float(valid.max()) if len(valid) else math.nan,
            mean_return=float(valid.mean()) if len(valid) else math.nan,
            success_share=float(report.successes.mean()) if len(report.successes) else 0.0,
            diversity=report.diversity,
            families=len(report.families),
            champion_return=self.champion.about["score"],
        )
        self.history.append(row)
        self.lineage.append(report.families)
        if self.folder:
            self.folder.append_metrics(row)
            if row.generation % HALL_OF_FAME_INTERVAL == 0:
                self.folder.add_to_hall_of_fame(row.generation, self.champion)
            if row.generation == 1 or time.monotonic() - self._saved_at >= self.config.checkpoint_seconds:
                self._save(self.champion)
        return row

    def change(self, **what: Any) -> None:
        """Change an evolutionary run as it goes: `set={"ga.elites": 0}`, `cut_at`, `new_population`, `start_from`."""
        if not isinstance(self.learner, Evolution):
            raise InputError(f"the settings of {self.config.algo} cannot change during a run")
        if what.get("start_from") and self.folder:
            what["start_from"] = self.folder.keep_start(load_champion(what["start_from"]))
        self.learner.change(**what)
        self._write_config()

    def _write_config(self) -> None:
        if self.folder:
            changes = tuple(self.learner.changes) if isinstance(self.learner, Evolution) else ()
            self.folder.write_config(self.config.model_copy(update={"changes": changes}))

    def _save(self, champion: Champion | None) -> None:
        if self.folder:
            self._write_config()
            self.folder.write_checkpoint(self._get_state())
            if champion:
                champion.save(self.folder.champion_file)
            self._saved_at = time.monotonic()

    def _get_state(self) -> dict[str, Any]:
        first = self.ledger.first_success
        return {
            "history": np.array(self.history, float).reshape(-1, len(Metrics._fields)),
            "lineage": np.vstack([np.zeros((0, 3)), *self.lineage]),
            "first_success": first if first and first.generation <= len(self.history) else None,
            "contenders": self.contenders.get_state(),
            "learner": self.learner.get_state(),
        }

    def _set_state(self, state: dict[str, Any]) -> None:
        self.history = [Metrics.of(row) for row in state["history"]]
        self.lineage = np.split(state["lineage"], np.cumsum([row.families for row in self.history], dtype=int))[:-1]
        if self.history:
            self.ledger.env_steps, self.ledger.banked_seconds = (self.history[-1].env_steps, self.history[-1].seconds)
        self.ledger.first_success = FirstSuccess(*state["first_success"]) if state["first_success"] else None
        self.contenders.set_state(state["contenders"])
        self.learner.set_state(state["learner"])

    def run(self, on_generation: Callable[[Metrics], None] | None = None) -> Result:
        """Train to the budget. Ctrl-C or SIGTERM ends it early, with everything saved."""
        with self.catching_signals():
            while not self.done:
                if (row := self.advance()) and on_generation:
                    on_generation(row)
            return self.finish()

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first signal asks for a stop between steps; a second one stops at once."""

        def ask_to_stop(*_: Any) -> None:
            if self.ledger.interrupted:
                raise KeyboardInterrupt
            self.ledger.interrupted = True

        with contextlib.ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    handlers.callback(signal.signal, number, signal.signal(number, ask_to_stop) or signal.SIG_DFL)
            yield

    def finish(self) -> Result:
        """Save the run, and confirm the champion."""
        champion, ledger = self.champion, self.ledger
        self._save(champion)
        if champion and self.envs.confirmation and not ledger.interrupted:
            champion = self.contenders.confirmed(self.envs.confirmation)
            if self.folder:
                champion.save(self.folder.champion_file)
        return Result(
            champion=champion,
            generations=len(self.history),
            env_steps=int(ledger.env_steps),
            seconds=ledger.seconds,
            best_return=champion.about["score"] if champion else math.nan,
            first_success=ledger.first_success,
            history=self.history,
            interrupted=ledger.interrupted,
            folder=self.folder.path if self.folder else None,
        )


def check_trainable(env: str | MakeVectorEnv | Envs, config: TrainConfig) -> None:
    """Raise the InputError that starting this run would."""
    with Training(env, config):
        pass


def train(
    env: str | MakeVectorEnv | Envs,
    config: TrainConfig | dict[str, Any] | None = None,
    *,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    on_generation: Callable[[Metrics], None] | None = None,
    **settings: Any,
) -> Result:
    """Train on an environment id, a factory `make(n) -> VectorEnv`, or `Envs`.

    `config` and the other keywords are those of `TrainConfig`; a dict may use dotted keys. Files are written
    only if `out` names a folder. `resume` carries on the run in a folder, with its own settings.
    """
    if not isinstance(config, TrainConfig):
        config = (RunFolder(resume).read_config() if resume else TrainConfig()).updated(config or {})
    with contextlib.ExitStack() as resources:
        cluster = resources.enter_context(Cluster(workers, ray_address)) if workers or ray_address else None
        training = resources.enter_context(
            Training(env, config.updated(settings), resume or out, resume=bool(resume), cluster=cluster)
        )
        result = training.run(on_generation)
    if result.interrupted:
        raise KeyboardInterrupt
    return result
