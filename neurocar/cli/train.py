"""What `neurocar train` and `neurocar watch` print."""

import contextlib
import math
import time
from collections.abc import Callable

from rich.progress import BarColumn, Progress, TextColumn

from neurocar.cli.output import command_name, console, printing, quoted, say, score_in_words
from neurocar.experiments import driving_core, goal_is_survival, success_word
from neurocar.training import Interrupted, TrainResult
from trainers import Champion, Metrics, Training
from trainers.environments.frozen import entries_in, is_code

_SECONDS_BETWEEN_LINES = 2.0


class ProgressReport:
    """Shows a run's progress: a live bar on a terminal, or a line every few seconds in a log."""

    def __init__(self, showing: contextlib.ExitStack) -> None:
        self.trust = ""  # the options that name the environment's code again, for the commands that are suggested
        self.trust_algo = ""
        self.drives = False
        self.first_word = "success"
        self._showing = showing
        self._printed_at = -math.inf
        showing.enter_context(console.status("Getting ready. The first run compiles the simulator."))

    def announce(self, training: Training) -> None:
        """Say what is about to be trained."""
        self._showing.close()
        assert training.folder is not None
        config, core = training.config, driving_core(training.envs.sample)
        where = training.env.name
        if core and len(core.tracks) == 1:
            is_its_own = core.track.name == training.env.defaults.get("track")
            where = f"{where if is_its_own else core.track.name} ({core.track.length:,.0f} m)"
        actions = " with discrete actions" if core and training.algorithm.needs_discrete_actions else ""
        against = entries_in(config.env.options)
        if names := [str(entry["name"] if isinstance(entry, dict) else entry) for entry in against]:
            where += f" against {', '.join(names)}"
        say(f"Training {config.algo}{actions} on {where} into {training.folder.path}", "bold")
        if training.history and not training.algorithm.has_population:
            say("RL does not resume exactly: it keeps its networks, but not its replay buffer or optimiser.")
        self.drives = core is not None
        self.first_word = "survivor" if goal_is_survival(training.envs.sample) else "success"
        self.trust = f" --env {quoted(config.env.id)}" if ":" in (config.env.id or "") else ""
        self.trust += f" --set {quoted(f'env.factory={config.env.factory}')}" if config.env.factory else ""
        self.trust += "".join(f" --wrapper {quoted(name)}" for name in config.env.wrappers)
        if any(map(is_code, against)):
            self.trust += "".join(f" --against {quoted(name)}" for name in _opponent_names(training))
        self.trust_algo = f" --algo {quoted(config.algo)}" if ":" in config.algo else ""

    def start(self, training: Training) -> None:
        """Announce the run, and put up the bar."""
        self.announce(training)
        self._config = training.config
        self._success_word = success_word(training.envs.sample)
        self._word = "generation" if training.algorithm.has_population else "round"
        columns = BarColumn(bar_width=16), TextColumn("{task.description}", markup=False)
        bar = Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=5)
        self._bar = self._showing.enter_context(bar)
        self._task = bar.add_task("", total=1)

    def show(self, row: Metrics) -> None:
        """Show the metrics of a finished generation."""
        episodes = (
            f"best {row.best_return:.1f}  mean {row.mean_return:.1f}  {self._success_word} {row.success_share:.0%}"
        )
        if math.isnan(row.best_return):
            episodes = "no return yet"
        line = f"{self._word} {row.generation}  {episodes}  {row.seconds:.1f} s"
        config = self._config
        spent = (
            (row.generation, config.generations),
            (row.env_steps, config.max_steps),
            (row.seconds, config.max_seconds),
        )
        self._bar.update(self._task, description=line, completed=max(used / budget for used, budget in spent if budget))
        if not console.is_terminal and time.monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES:
            self._printed_at = time.monotonic()
            say(line)


def _opponent_names(training: Training) -> list[str]:
    """Return the names with which a command gives a run's opponents again: their code, or the folder's copies."""
    assert training.folder is not None
    entries = entries_in(training.folder.read_config().env.options)
    return [str(entry["code"] if isinstance(entry, dict) else entry) for entry in entries]


def report_training(train: Callable[[ProgressReport], TrainResult], as_json: bool) -> None:
    """Show a run's progress, and sum it up."""
    with printing(as_json) as report:
        with contextlib.ExitStack() as showing:
            progress = ProgressReport(showing)
            try:
                result = train(progress)
            except Interrupted as stop:
                result = stop.result
        _sum_up(result, progress)
        report(
            {
                "generations": result.generations,
                "env_steps": result.env_steps,
                "seconds": result.seconds,
                "best_return": result.best_return,
                "first_success": result.first_success and result.first_success._asdict(),
                "out": str(result.out),
                "test": result.test and vars(result.test),
            }
        )
    if result.interrupted:
        raise KeyboardInterrupt


def _sum_up(result: TrainResult, progress: ProgressReport) -> None:
    run, neurocar = quoted(result.out) + progress.trust, command_name()
    say(f"{result.generations} generations, {result.env_steps:,} steps, {result.seconds:.1f} s.")
    if first := result.first_success:
        say(f"First {progress.first_word} in generation {first.generation}, after {first.seconds:.3f} s.")
    if result.test is None:
        say("Stopped, and saved. To carry on:")
        say(f"  {neurocar} train --resume {run}{progress.trust_algo}")
        return
    engine = " on the pymunk engine" if progress.drives else ""
    say(
        f"Champion{engine}: {score_in_words(result.test)}.", "bold green" if result.test.success_rate else "bold yellow"
    )
    if not isinstance(result.champion, Champion):
        say("Its policy is Python code, which no champion file holds.")
        return
    say("Try next:")
    shows = progress.drives and " --against " not in progress.trust  # only `train` and `eval` can name opponents
    for idea in [
        f"eval {run}",
        *([f"video {run} -o lap.mp4", f"replay {run} -o run.html", f"race {run}", f"drive {run}"] * shows),
    ]:
        say(f"  {neurocar} {idea}")
