"""`neurocar.compare`."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from neurocar.comparison.entries import Entry
from neurocar.comparison.jobs import Job
from neurocar.comparison.line_up import Entrant, LineUp
from neurocar.comparison.publishing import publish
from neurocar.comparison.summary import Comparison
from neurocar.comparison.yardsticks import fixed_rows, yardsticks
from neurocar.experiments import Experiment, TrackLike, Wrappers
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.protocols import Options
from neurocar_base.settings import flattened, merged
from neurocar_env import Driving
from trainers import Cluster, Training, cluster_for
from trainers.environments.description import EnvLike

DEFAULT_SECONDS = 20.0


def compare(
    algos: str | Sequence[Entrant] = "ga,cma,ppo",
    *,
    seeds: int = 5,
    env: "EnvLike | None" = None,
    preset: PathLike | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    settings: Options | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    threads: int = 1,
    episodes: int = 20,
    out: PathLike | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    on_progress: Callable[[str], None] = lambda line: None,
) -> Comparison:
    """Train algorithms on equal budgets, test all on the same scenarios, and write a report.

    Args:
        algos: a list, or names between commas. An algorithm is trained; any driver (see `load_driver`) is tested as
            it is, in a row of its own.
        seeds: runs of each algorithm.
        env, preset, track, wrapper, settings: as for `train`. A setting goes to the algorithms that use it.
        max_steps: each run's budget in steps.
        max_seconds: each run's budget in seconds; 20 if there is no other.
        threads: for each run.
        episodes: test scenarios for each champion.
        out: the folder. Runs that are finished there are kept, so calling again carries on.
        workers: train this many runs at a time, on Ray.
        ray_address: join this Ray cluster.
        on_progress: called with a line of text at the start and after each run.
    """
    if min(seeds, episodes) < 1:
        raise InputError("seeds and episodes should be at least 1")
    line_up = LineUp.of(algos)
    given = flattened(merged({}, settings or {}))
    if fixed := given.keys() & {"algo", "seed"}:
        raise InputError(f"{fixed.pop()} has no effect on a comparison; use --algos and --seeds")
    if max_steps is None and max_seconds is None and not given.keys() & {"max_steps", "max_seconds"}:
        max_seconds = DEFAULT_SECONDS
    experiment = Experiment(
        env=env,
        preset=preset,
        track=track,
        wrapper=wrapper,
        settings=settings,
        max_steps=max_steps,
        max_seconds=max_seconds,
        threads=None if "threads" in given else threads,
    )
    task = replace(experiment, algo="ga").config(line_up.beside)
    if (
        issubclass(task.env.core_type, Driving) and not task.env.factory
    ):  # all train on the starts that all are tested on
        experiment = replace(experiment, settings=merged({"env": {"random_start": True}}, settings or {}))
        task = replace(experiment, algo="ga").config(line_up.beside)
    folder = Path(out or "runs/compare")
    configs = [replace(experiment, algo=name).config(line_up.beside) for name in line_up.algorithms]
    for config in configs:
        with Training(None, config) as training:  # raises what starting the run would
            training.envs.say_if_slowed()
    jobs = [
        Job(config.updated({"seed": seed}), episodes, folder.resolve(), task.env.registration())
        for seed in range(seeds)
        for config in configs
    ]
    drivers = fixed_rows(line_up.drivers, task.env, episodes)
    entries = _finished(jobs, folder, workers, ray_address, on_progress)

    budgets = [
        f"{task.max_steps:,} steps" if task.max_steps else "",
        f"{task.max_seconds:g} s" if task.max_seconds else "",
    ]
    method = (
        f"{seeds} runs of each algorithm, each with {' or '.join(filter(None, budgets))} "
        f"on {task.threads} thread{'s' * (task.threads != 1)}. "
        f"Every champion is scored on the same {episodes} test scenarios"
        + (", on the pymunk engine." if issubclass(task.env.core_type, Driving) else ".")
    )
    place = Path(track).stem if isinstance(track, str | Path) else task.env.name
    names = line_up.algorithms or [row.algo for row in drivers]
    title = f"{', '.join(names)} on {' with '.join([place, *task.env.wrappers])}"
    runs = sorted(entries, key=lambda entry: (line_up.algorithms.index(entry.algo), entry.seed))
    comparison = Comparison(title, method, runs, yardsticks(task.env, episodes), drivers, folder)
    publish(comparison, task.env)
    return comparison


def _finished(
    jobs: list[Job], folder: Path, workers: int | None, ray_address: str | None, on_progress: Callable[[str], None]
) -> list[Entry]:
    """An entry for each job: the one that is kept in its folder, or else a new one."""
    kept = [job.kept() for job in jobs]
    entries = [entry for entry in kept if entry]
    waiting = [job for job, entry in zip(jobs, kept, strict=True) if not entry]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {folder} as a folder: {error.strerror}") from None
    on_progress(f"{len(waiting)} runs to train" + (f"; {len(entries)} kept from before." if entries else "."))
    for job in waiting:
        job.clear()
    with cluster_for(workers, ray_address) if waiting else contextlib.nullcontext() as cluster:
        for job, result in _results(waiting, cluster):
            entries.append(entry := _settle(job, result))
            outcome = (
                f"failed: {entry.error}"
                if entry.error
                else f"return {entry.mean_return:.1f}, success {entry.success_rate:.0%}"
            )
            on_progress(f"[{len(entries)}/{len(jobs)}] {entry.algo}, seed {entry.seed}: {outcome}")
    return entries


def _results(jobs: list[Job], cluster: Cluster | None) -> Iterator[tuple[Job, Callable[[], Entry]]]:
    """Each job, with the call that gives its entry or raises its error."""
    if cluster is None:
        yield from ((job, job.run) for job in jobs)
    else:
        yield from cluster.each(Job.run, jobs, threads=jobs[0].config.threads or 1)


def _settle(job: Job, result: Callable[[], Entry]) -> Entry:
    """One run's failure is recorded and costs no other. It is not kept, so the next call tries it again."""
    try:
        entry = result()
    except Exception as error:
        return Entry(job.config.algo, job.config.seed, error=f"{type(error).__name__}: {error}"[:300])
    job.keep(entry)
    return entry
