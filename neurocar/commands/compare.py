"""`neurocar compare`."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

import neurocar_env
from neurocar.comparison.entries import Entry, Job, tested
from neurocar.comparison.figures import lines_figure, returns_figure
from neurocar.comparison.report import READING, report_html
from neurocar.comparison.summary import HEADINGS, Comparison
from neurocar.output import console, printable
from neurocar.request import Request
from neurocar.runs import resolve
from neurocar.worlds import World
from neurocar_base.errors import InputError
from neurocar_base.files import replacing, write_text
from trainers import TEST_SEED, Cluster, check_trainable

DEFAULT_SECONDS = 20.0


def run_comparison(
    request: Request, algos: str, seeds: int, episodes: int, workers: int | None, ray_address: str | None
) -> None:
    assert request.out is not None
    out, names = request.out, list(dict.fromkeys(name.strip() for name in algos.split(",") if name.strip()))
    if not names:
        raise InputError("--algos needs at least one algorithm, such as ga,ppo")
    if request.max_steps is None and request.max_seconds is None:
        request = request._replace(max_seconds=DEFAULT_SECONDS)
    if World.of(
        resolve(request._replace(algo="ga")).env
    ).is_ours:  # all train on the kind of start that all are tested on
        request = request._replace(assignments=["env.random_start=true", *request.assignments])
    world = World.of(resolve(request._replace(algo="ga")).env)
    jobs = [
        Job(resolve(request._replace(algo=name, seed=seed)), episodes, out.resolve())
        for seed in range(seeds)
        for name in names
    ]
    entries = {job.folder: entry for job in jobs if (entry := job.kept())}
    with console.status("Checking every algorithm"):
        for job in jobs[: len(names)]:
            check_trainable(World.of(job.config.env).for_training(job.config.groups), job.config)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {out} as a folder: {error.strerror}") from None

    waiting = [job for job in jobs if job.folder not in entries]
    console.print(
        printable(
            f"{len(waiting)} runs to train on {world.id}" + (f"; {len(entries)} kept from before." if entries else ".")
        )
    )
    for job in waiting:
        job.clear()
    with contextlib.ExitStack() as resources:
        cluster = (
            resources.enter_context(Cluster(workers, ray_address))
            if waiting and (workers is not None or ray_address)
            else None
        )
        for job, result in _results(waiting, cluster):
            entry = entries[job.folder] = _settle(job, result)
            outcome = (
                f"failed: {entry.error}"
                if entry.error
                else f"return {entry.mean_return:.1f}, success {entry.success_rate:.0%}"
            )
            console.print(printable(f"[{len(entries)}/{len(jobs)}] {entry.algo}, seed {entry.seed}: {outcome}"))

    budgets = [
        f"{request.max_steps:,} steps" if request.max_steps else "",
        f"{request.max_seconds:g} s" if request.max_seconds else "",
    ]
    method = (
        f"{seeds} runs of each algorithm, each with {' or '.join(filter(None, budgets))} "
        f"on {request.threads} thread{'s' * (request.threads != 1)}. "
        f"Every champion is scored on the same {episodes} test scenarios"
        + (", on the pymunk engine." if world.is_ours else ".")
    )
    title = f"{', '.join(names)} on {Path(request.track).stem if request.track else world.id}"
    runs = sorted(entries.values(), key=lambda entry: (names.index(entry.algo), entry.seed))
    _publish(Comparison(title, method, runs, _baselines(world, episodes)), world, out)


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
        cause = getattr(error, "cause", error)  # Ray wraps a worker's error
        return Entry(job.config.algo, job.config.seed, error=f"{type(cause).__name__}: {cause}"[:300])
    job.keep(entry)
    return entry


def _baselines(world: World, episodes: int) -> list[Entry]:
    with world.make(split="test") as env:
        env.action_space.seed(0)
        baselines = [Entry("random driver", **tested(lambda _: env.action_space.sample(), env, episodes))]
        if world.is_ours:
            baselines.append(Entry("rule-based driver", **tested(neurocar_env.RuleBasedDriver(env), env, episodes)))
            laps = []
            for seed in range(TEST_SEED, TEST_SEED + episodes):
                env.reset(seed=seed)
                laps.append(neurocar_env.reference_lap(env.unwrapped.track, env.unwrapped.config.car))
            trace = np.column_stack([laps[0].line, laps[0].speeds]).tolist()
            baselines.append(
                Entry(
                    "reference lap", lap_time=float(np.mean([lap.seconds for lap in laps])), lap_ratio=1.0, trace=trace
                )
            )
    return baselines


def _publish(comparison: Comparison, world: World, out: Path) -> None:
    returns, lines = returns_figure(comparison), None
    if world.is_ours:
        with world.make(split="test") as env:
            env.reset(seed=TEST_SEED)
            drawn = [entry for entry in [*comparison.runs, *comparison.baselines[1:]] if entry.trace]
            lines = lines_figure(drawn, env.unwrapped.track, env.unwrapped.config.car.top_speed)
    write_text(out / "results.csv", comparison.csv())
    write_text(out / "report.html", report_html(comparison, returns, lines))
    with replacing(out / "returns.png") as draft:
        returns.savefig(draft, dpi=110)
    table = Table(*HEADINGS, box=None, header_style="bold", pad_edge=False)
    for row in comparison.table():
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if console.is_terminal else 200).print(table)  # a log has no edge to wrap at
    console.print(READING)
    console.print(printable(f"Wrote {out / 'report.html'} and {out / 'results.csv'}"))
