"""`neurocar.train`: a whole run, its plots, and the test of its champion."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from neurocar.drivers import DriverLike, as_opponents, identified
from neurocar.experiments import Experiment, TrackLike, Wrappers, success_word
from neurocar.scoring import Score, score
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.protocols import Options
from trainers import Metrics, Result, Training, cluster_for
from trainers.environments.description import EnvLike


@dataclass(frozen=True)
class TrainResult(Result):
    """A `trainers.Result` with its folder and its test. It can be passed wherever a driver is asked for.

    Attributes:
        out: the run folder.
        test: the champion on the test scenarios; None if the run was interrupted.
    """

    out: Path
    test: Score | None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a run, which has been saved. `result` says how far it got."""

    def __init__(self, result: TrainResult) -> None:
        super().__init__(f"the run is saved in {result.out}")
        self.result = result


def train(
    env: "EnvLike | None" = None,
    *,
    preset: PathLike | None = None,
    algo: str | type | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    settings: Options | None = None,
    seed: int | None = None,
    threads: int | None = None,
    population: int | None = None,
    generations: int | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    start_from: PathLike | None = None,
    against: "DriverLike | Sequence[DriverLike] | None" = None,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    on_start: Callable[[Training], None] | None = None,
    on_generation: Callable[[Metrics], None] | None = None,
) -> TrainResult:
    """Train a driver, write a run folder, and test the champion.

    Args:
        env: a Gymnasium id, or a function that makes the environment. The default is the preset's.
        preset: a shipped preset's name, or a TOML file such as a run's config.toml.
        algo: "ga", "es", "cma", "neat", "ppo", "sac", "dqn", a class of your own, or its `module:Class`.
        track: a built-in track, a file, a `Track`, or a list of them.
        wrapper: a Gymnasium wrapper class or its `module:Name`, or a list of them, innermost first.
        settings: any keys of config.toml, such as `{"env.laps": 2, "ga.elites": 1}`.
        seed: the same seed gives the same run.
        threads: use at most this many.
        population: cars in a generation.
        generations: stop after this many in total.
        max_steps: stop after this many steps of running episodes.
        max_seconds: stop after this much training time.
        start_from: breed the first generation from this run, champion file or shipped champion.
        against: frozen drivers that take the opponents' places, each with its own sensors; see `load_driver`.
            "self" is one of the run's earlier champions, drawn anew for each generation.
        out: the run folder. The default is a new one under runs/.
        resume: carry on the run in this folder.
        workers: share each generation between this many Ray workers.
        ray_address: join this Ray cluster.
        on_start: called when everything is ready.
        on_generation: called with each generation's metrics.

    Raises:
        InputError: an option is wrong, or would have no effect.
        Interrupted: after Ctrl-C or SIGTERM, once the run is saved.
    """
    experiment = Experiment(
        env=env,
        preset=preset,
        algo=algo,
        track=track,
        wrapper=wrapper,
        settings=settings,
        seed=seed,
        threads=threads,
        population=population,
        generations=generations,
        max_steps=max_steps,
        max_seconds=max_seconds,
        start_from=start_from,
        against=as_opponents(against),
    )
    with cluster_for(workers, ray_address) as cluster, experiment.open(out, resume, cluster) as training:
        if on_start:
            on_start(training)
        return concluded(training, training.run(on_generation))


def concluded(training: Training, result: Result) -> TrainResult:
    """Plot a run that has ended, and test its champion. Raises `Interrupted` if a signal ended it."""
    from trainers import save_plots  # Matplotlib is slow to import

    assert result.folder is not None
    if result.history:
        try:
            save_plots(result.folder, result.history, training.lineage, success_word(training.envs.sample))
        except InputError as error:
            logging.getLogger("neurocar").warning(f"{error}. Resuming the run draws it again.")
    test = None
    if result.champion and not result.interrupted:
        with identified(result).env.single("test") as env:
            test = score(result.champion, env)
    whole = TrainResult(**vars(result), out=result.folder, test=test)
    if result.interrupted:
        raise Interrupted(whole)
    return whole
