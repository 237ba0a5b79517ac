"""`neurocar.watch`, `drive`, `draw_track`, and the window of `race`. Each returns when its window is closed."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from neurocar.drivers import DriverLike, as_opponents, identified, under
from neurocar.experiments import EnvChoice, Experiment, TrackLike, Wrappers, say_what_was_chosen
from neurocar.scenes.drive import DriveScene
from neurocar.scenes.population import require_population
from neurocar.scenes.race import RaceScene
from neurocar.training import TrainResult, concluded
from neurocar.viewer.pages.drive import DrivePage
from neurocar.viewer.pages.race import RacePage
from neurocar.viewer.pages.watch import WatchPage
from neurocar.viewer.pages.window import Window, require_display
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.naming import as_name
from neurocar_base.protocols import Options
from neurocar_env import Track, load_track
from trainers import EnvDescription, RunFolder, Training
from trainers.environments.description import EnvLike
from trainers.settings.config import BUDGETS

_UNTIL_CLOSED = 999_999  # generations
_SAVED = Path("runs", "saved")  # the best car that was saved with each preset

_log = logging.getLogger("neurocar")


@dataclass(frozen=True)
class DriveResult:
    """How the player did.

    Attributes:
        best_lap: in seconds; None without a full lap.
    """

    best_lap: float | None


@dataclass(frozen=True)
class Drawing:
    """How the track editor was left.

    Attributes:
        saved: whether the file was written.
        wants_training: whether the user chose "Save and train".
    """

    saved: bool
    wants_training: bool


def watch(
    env: "EnvLike | None" = None,
    *,
    preset: PathLike | None = None,
    algo: str | type | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    against: "DriverLike | Sequence[DriverLike] | None" = None,
    settings: Options | None = None,
    seed: int | None = None,
    threads: int | None = None,
    population: int | None = None,
    generations: int | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    start_from: PathLike | None = None,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    on_start: Callable[[Training], None] | None = None,
) -> TrainResult:
    """Train in a window, where evolution can be steered. Left alone, it gives the same run as `train`.

    The arguments are those of `train`. With no budget, it goes on until the window is closed. If other runs are
    begun in the window, the result is the last one's.

    Raises:
        InputError: there is no display, the algorithm has no population, the environment cannot be drawn, or an
            option is wrong.
        Interrupted: after Ctrl-C or SIGTERM, once the run is saved.
    """
    require_display()
    budgets = [generations, max_steps, max_seconds, *((settings or {}).get(name) for name in BUDGETS)]
    until_closed = all(budget is None for budget in budgets)
    experiment = Experiment(
        env=env,
        preset=preset,
        algo=algo,
        track=track,
        wrapper=wrapper,
        against=as_opponents(against),
        settings=settings,
        seed=seed,
        threads=threads,
        population=population,
        generations=_UNTIL_CLOSED if until_closed else generations,
        max_steps=max_steps,
        max_seconds=max_seconds,
        start_from=start_from,
    )
    _require_watchable(experiment, resume)
    window, following = None, experiment
    while True:  # one run after another, in the same window
        with following.open(out, resume) as training:
            with training.catching_signals():
                if on_start:
                    on_start(training)
                training.envs.say_if_slowed()
                try:
                    window = window or Window("NeuroCar: watch")
                    kept = None if resume else _SAVED / f"{following.name}.npz"
                    page = WatchPage(window, training, None if resume else following, kept)
                    window.run(page, stop=lambda: training.budget.interrupted)
                finally:
                    if until_closed:  # so that config.toml repeats what was watched
                        training.config = training.config.replaced(generations=len(training.history) or None)
                    result = training.finish()
            concluded_run = concluded(training, result)
        if page.next_run is None:
            return concluded_run
        following = replace(page.next_run, generations=page.next_run.generations or experiment.generations)
        out = resume = None


def _require_watchable(experiment: Experiment, resume: PathLike | None) -> None:
    """Opening a run writes to its folder, so this comes first."""
    if resume is None:
        config = experiment.config()
        require_population(config.algo, config.env)
    else:
        stored = RunFolder(resume).read_config()
        algo = experiment.algo or (experiment.settings or {}).get("algo") or stored.algo
        require_population(as_name(algo), stored.env.changed(experiment.env_changes(stored.env)))


def show_race(scene: RaceScene) -> None:
    """Play a race in a window, until that is closed."""
    window = Window("NeuroCar: race")
    window.run(RacePage(window, scene))


def drive(
    driver: "DriverLike | None" = None,
    *,
    env: "EnvLike | None" = None,
    preset: PathLike | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    settings: Options | None = None,
) -> DriveResult:
    """Drive with the arrow keys. The player has the environment's track and car, but none of its wrappers.

    Args:
        driver: drives a ghost; see `load_driver`.
        env: as for `load_driver`, and so are `preset`, `track`, `wrapper` and `settings`.

    Raises:
        InputError: there is no display, the environment cannot be drawn, or the driver or an option is wrong.
    """
    require_display()
    choice = EnvChoice(env=env, preset=preset, track=track, wrapper=wrapper, settings=settings)
    if driver is None:
        config = choice.read_preset()
        scene = DriveScene(choice.applied_to(replace(config.env, wrappers=()) if config else EnvDescription()))
        if wrapper:
            _log.warning("Wrappers apply to a ghost, not to the player, so without a driver they have no effect.")
    else:
        ghost = under(identified(driver), choice)
        scene = DriveScene(ghost.env, ghost)
    say_what_was_chosen(scene.player.env)
    window = Window("NeuroCar: drive")
    window.run(DrivePage(window, scene))
    return DriveResult(scene.best_lap)


def draw_track(path: PathLike, *, track: PathLike | Track | None = None) -> Drawing:
    """Click out a track in a window.

    Args:
        path: the .csv file to save it as. Replacing one asks first.
        track: the one to begin from. The default is the track in `path`, if there is one.

    Raises:
        InputError: there is no display, or the file could not be written there.
    """
    from neurocar.viewer.pages.editor import EditorPage  # SciPy's splines are slow to import

    file = Path(path).expanduser()
    if file.suffix.lower() != ".csv" or not file.parent.is_dir():
        raise InputError(f"cannot save a track as {path}: name a .csv file in a folder that exists")
    start = track or (file if file.exists() else None)
    opened = None if start is None else load_track(start)
    window = Window("NeuroCar: draw a track")
    editor = EditorPage(window, file, opened)
    window.run(editor)
    return Drawing(saved=editor.saved is not None, wants_training=editor.wants_training)
