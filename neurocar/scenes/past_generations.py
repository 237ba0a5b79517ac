"""Plays a stored run's generations again. A run is repeatable, so each is reached by training up to it."""

import logging
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurocar.drivers import DriverLike, run_folder_of
from neurocar.experiments import EnvChoice, say_what_was_chosen
from neurocar.scenes.population import PopulationScene, require_population
from neurocar_base.errors import InputError
from neurocar_base.naming import as_name
from neurocar_base.protocols import Options
from trainers import Metrics, Result, RunFolder, TrainConfig, Training, configured
from trainers.environments.sources import short_id

TIMELAPSE_GENERATIONS = 10

_log = logging.getLogger("neurocar")


def recorded_run(run: DriverLike) -> tuple[Path, list[Metrics]]:
    """Return a run's folder and its metrics."""
    folder = run_folder_of(run)
    if folder is None:
        name = repr(str(run)) if isinstance(run, str | Path) else "this driver"
        raise InputError(f"generations are filmed from a run folder, and {name} has none")
    return folder, RunFolder(folder).read_metrics()


def generations_of(
    run: DriverLike, choice: EnvChoice, algo: str | type | None, last: int | None, *, timelapse: bool
) -> Generator[PopulationScene, None, None]:
    """Yield a scene for the generation `last`, or for a time-lapse up to it. Play each before taking the next.

    Args:
        run: a run folder, or what `train` returned.
        choice: may only confirm the wrappers and the environment that the run's files name.
        algo: may only confirm the run's algorithm.
        last: None for the run's last.
        timelapse: also give up to nine earlier generations.
    """
    folder, recorded = recorded_run(run)
    last = len(recorded) if last is None else last
    if not 1 <= last <= len(recorded):
        raise InputError(f"there is no generation {last}: {folder} has {len(recorded)}")
    config = _config_to_repeat(_config_of(run, folder), choice, algo, last)
    require_population(config.algo, config.env)

    with Training(None, config) as training:
        say_what_was_chosen(training.envs.sample)
        training.envs.say_if_slowed()
        scene = PopulationScene(training)
        try:
            for generation in timelapse_generations(last) if timelapse else [last]:
                scene.play_only(generation)
                yield scene
        finally:  # the caller may stop early
            _say_if_different(training.history, recorded)


def _config_of(run: DriverLike, folder: Path) -> TrainConfig:
    """Return the run's settings. A result from this process also has the code that the files only name."""
    config = RunFolder(folder).read_config()
    if not (isinstance(run, Result) and run.champion):
        return config
    env = replace(run.champion.env, options=config.env.options)
    return config.replaced(env=env, algo=run.champion.about["algo"])


def _config_to_repeat(stored: TrainConfig, choice: EnvChoice, algo: str | type | None, generations: int) -> TrainConfig:
    if choice.preset or choice.track is not None or choice.settings:
        raise InputError("generations are filmed as they were; leave out --preset, --track and --set")
    if algo is not None and as_name(algo) != stored.algo:
        raise InputError(f"generations are filmed as they were, and this run's algorithm is {stored.algo}")
    settings: Options = {"generations": generations, "stop_on_success": False, **choice.settings_over(stored.env)}
    if algo is not None:
        settings["algo"] = algo
    if "factory" in choice.env_changes(stored.env):  # the stored options only record what that function made
        stored = stored.replaced(env=replace(stored.env, options={}))
    config = configured(stored, settings)
    same_id = config.env.factory or short_id(config.env.id or "") == short_id(stored.env.id or "")
    # What a function made can only be rebuilt on the user's word.
    if not stored.env.factory and not (same_id and config.env.wrappers == stored.env.wrappers):
        was = " in ".join([stored.env.name, *stored.env.wrappers])
        raise InputError(f"generations are filmed as they were, and this run was on {was}")
    return config


def timelapse_generations(last: int) -> list[int]:
    """Return the generations of a time-lapse. Early ones change fastest, so they are spaced logarithmically."""
    shares = np.linspace(0, 1, TIMELAPSE_GENERATIONS).tolist()
    return sorted({round(last**share) for share in shares})


def _say_if_different(repeated: list[Metrics], recorded: list[Metrics]) -> None:
    for again, first in zip(repeated, recorded, strict=False):
        if not np.isclose(again.mean_return, first.mean_return, equal_nan=True):
            _log.warning(
                "From generation %d on, this is not the recorded run. Its environment's code may have changed, or may "
                "draw random numbers that the seed does not decide.",
                first.generation,
            )
            return
