"""`neurocar.compare`: training several algorithms on equal budgets, and testing them alike."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from neurocar.comparison.entrants import Entrant, Entrants
from neurocar.comparison.entries import Entry
from neurocar.comparison.folder import ComparisonFolder
from neurocar.comparison.jobs import Delivery, Job
from neurocar.comparison.plan import Plan
from neurocar.comparison.publishing import publish
from neurocar.comparison.summary import Comparison
from neurocar.comparison.yardsticks import fixed_rows, yardsticks
from neurocar.experiments import Experiment, TrackLike, Wrappers
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.protocols import Options
from neurocar_base.settings import flattened, merged
from neurocar_base.text import printable
from neurocar_env import Driving
from trainers import Cluster, TrainConfig, cluster_for
from trainers.environments.description import EnvLike


def compare(
    algos: str | Sequence[Entrant] = "ga,cma,ppo",
    *,
    seeds: int | None = None,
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
        seeds: runs of each algorithm; 10 by default.
        env, preset, track, wrapper, settings: as for `train`. A setting goes to the algorithms that use it.
        max_steps: each run's budget in steps.
        max_seconds: each run's budget in seconds; 5 if there is no other.
        threads: for each run.
        episodes: test scenarios for each champion.
        out: the folder. Runs that are finished there are kept, so calling again carries on or adds to the table.
            The default is one under runs/ that holds no other comparison.
        workers: train this many runs at a time, on Ray.
        ray_address: join this Ray cluster.
        on_progress: called with a line of text at the start and after each run.

    Returns:
        The results. A run that raised an error is among them, and in `failed`.
    """
    path = None if out is None else Path(out)
    method = ComparisonFolder.method(path)
    seeds = method.seeds if seeds is None else seeds
    if min(seeds, episodes) < 1:
        raise InputError("seeds and episodes should be at least 1")
    entrants = Entrants.of(algos)
    given = flattened(merged({}, settings or {}))
    if fixed := given.keys() & {"algo", "seed"}:
        raise InputError(f"{fixed.pop()} has no effect on a comparison; use --algos and --seeds")
    if max_steps is None and max_seconds is None and not given.keys() & {"max_steps", "max_seconds"}:
        max_seconds = method.seconds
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
    plan = Plan.of(experiment, entrants.algorithms, seeds, episodes, method)
    drivers = fixed_rows(entrants.drivers, plan.test_env, episodes)
    with cluster_for(workers, ray_address) as cluster, ComparisonFolder.opened(path, plan) as folder:
        folder.drivers |= {entry.algo: entry for entry in drivers}
        folder.write_record()
        runs = [*folder.runs, *_trained(folder, cluster, on_progress)]
        folder.write_record()  # a champion may now drive a probe
        names = list(folder.revisions)
        runs.sort(key=lambda entry: (names.index(entry.algo), entry.seed))
        place = printable(Path(track).stem) if isinstance(track, str | Path) else plan.shared.env.name
        who = ", ".join(dict.fromkeys(entry.algo for entry in runs or drivers))
        comparison = Comparison(
            title=f"{who} on {' with '.join([place, *plan.shared.env.wrappers])}",
            method=_method_in_words(plan.shared, runs, episodes),
            runs=runs,
            baselines=yardsticks(plan.test_env, episodes),
            drivers=list(folder.drivers.values()),
            out=folder.path,
        )
        publish(comparison, plan.test_env)
    return comparison


def _method_in_words(shared: TrainConfig, runs: list[Entry], episodes: int) -> str:
    counts = " or ".join(map(str, sorted(set(Counter(entry.algo for entry in runs).values()))))
    budgets = [
        f"{shared.generations:,} generations" if shared.generations else "",
        f"{shared.max_steps:,} steps" if shared.max_steps else "",
        f"{shared.max_seconds:g} s" if shared.max_seconds else "",
    ]
    training = (
        f"{counts} run{'s' * (counts != '1')} of each algorithm, each with {' or '.join(filter(None, budgets))} "
        f"on {shared.threads} thread{'s' * (shared.threads != 1)}. "
    )
    evaluation = shared.evaluation
    training += (
        f"Each is validated at the same {evaluation.validations} marks of its budget, at no cost to it. "
        if evaluation.validations
        else "Validation counts toward the budget. "
    )
    engine = ", on the pymunk engine" if issubclass(shared.env.core_type, Driving) else ""
    return f"{training if runs else ''}Every champion is scored on the same {episodes} test scenarios{engine}."


def _trained(folder: ComparisonFolder, cluster: Cluster | None, on_progress: Callable[[str], None]) -> Iterator[Entry]:
    """Train each job that is not finished, and yield its entry. A failure costs no other run."""
    done = {(entry.algo, entry.seed) for entry in folder.runs}
    waiting = [job for job in folder.plan.jobs if (job.config.algo, job.config.seed) not in done]
    on_progress(
        f"{len(waiting)} runs to train into {folder.path}" + (f"; {len(done)} kept from before." if done else ".")
    )
    for number, (job, finish) in enumerate(_under_way(waiting, folder, cluster), 1):
        try:
            entry = finish()
            outcome = f"return {entry.mean_return:.1f}, success {entry.success_rate:.0%}"
        except Exception as error:
            entry = Entry(job.config.algo, job.config.seed, error=f"{type(error).__name__}: {error}"[:300])
            outcome = f"failed: {entry.error}"
        on_progress(f"[{number}/{len(waiting)}] {entry.algo}, seed {entry.seed}: {outcome}")
        yield entry


def _under_way(
    jobs: list[Job], folder: ComparisonFolder, cluster: Cluster | None
) -> Iterator[tuple[Job, Callable[[], Entry]]]:
    """Yield each job with the call that stores it and returns its entry, or raises its error."""

    def train_here(job: Job) -> Entry:
        path = folder.folder_for(job)
        folder.keep(job, path, entry := job.run(path))
        return entry

    def receive(job: Job, fetch: Callable[[], Delivery]) -> Entry:
        folder.receive(job, delivery := fetch())
        return delivery.entry

    if cluster is None:
        yield from ((job, functools.partial(train_here, job)) for job in jobs)
    else:
        for job, fetch in cluster.each(Job.run_elsewhere, jobs, threads=folder.plan.shared.threads or 1):
            yield job, functools.partial(receive, job, fetch)
