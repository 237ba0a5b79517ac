"""`neurocar train`."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from rich.progress import BarColumn, Progress, TextColumn

from neurocar.output import command_name, console, printable, quoted, results, say_if_scaled, score_in_words
from neurocar.request import Request
from neurocar.runs import open_training, resolve
from neurocar.scoring import score
from neurocar.worlds import World
from trainers import Cluster, Metrics, Result, Training

_SECONDS_BETWEEN_LINES = 2.0


def run_training(request: Request, workers: int | None, ray_address: str | None, as_json: bool) -> None:
    with results(as_json) as report, contextlib.ExitStack() as resources:
        config = resolve(request)
        cluster = resources.enter_context(Cluster(workers, ray_address)) if workers is not None or ray_address else None
        with console.status("Getting ready. The first run compiles the simulator."):
            training = resources.enter_context(open_training(request, cluster, config))
        announce(training)
        with _progress(training) as show:
            result = training.run(show)
        conclude(training, result, report)


def announce(training: Training) -> None:
    assert training.folder is not None
    config, world = training.config, World.of(training.config.env)
    tracks = getattr(training.contenders.probe.unwrapped, "tracks", [])
    where = f" ({tracks[0].name}, {tracks[0].length:,.0f} m)" if len(tracks) == 1 else ""
    actions = " with discrete actions" if config.algo == "dqn" and world.is_ours else ""
    console.print(
        printable(f"Training {config.algo}{actions} on {world.id}{where} into {training.folder.path}"), style="bold"
    )
    say_if_scaled(training.contenders.probe)
    if training.history and not training.is_evolution:
        console.print("RL does not resume exactly: it keeps its networks, but not its replay buffer or optimiser.")


@contextlib.contextmanager
def _progress(training: Training) -> Iterator[Callable[[Metrics], None]]:
    """A live bar on a terminal, and a line now and then in a log."""
    config, printed_at = training.config, -math.inf
    word = "generation" if training.is_evolution else "round"
    columns = BarColumn(bar_width=16), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=5) as bar:
        task = bar.add_task("", total=1)

        def show(row: Metrics) -> None:
            nonlocal printed_at
            line = (
                f"{word} {row.generation}  best {row.best_return:.1f}  mean {row.mean_return:.1f}  "
                f"success {row.success_share:.0%}  {row.seconds:.1f} s"
            )
            spent = zip(row[:3], (config.generations, config.max_steps, config.max_seconds), strict=True)
            bar.update(task, description=line, completed=max(used / budget for used, budget in spent if budget))
            if not console.is_terminal and time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES:
                printed_at = time.monotonic()
                console.print(line)

        yield show


def conclude(training: Training, result: Result, report: Callable[[dict[str, Any]], None]) -> None:
    """Plot, test and sum up a finished run."""
    from trainers import save_plots

    assert result.folder is not None
    first, champion, run, neurocar = (result.first_success, result.champion, quoted(result.folder), command_name())
    figures = {name: getattr(result, name) for name in ("generations", "env_steps", "seconds", "best_return")}
    figures |= {"first_success": first and first._asdict(), "out": str(result.folder), "test": None}
    if result.history:
        save_plots(result.folder, result.history, training.lineage)
    console.print(f"{result.generations} generations, {result.env_steps:,} steps, {result.seconds:.1f} s.")
    if first:
        console.print(f"First success in generation {first.generation}, after {first.seconds:.2f} s.")
    if champion and not result.interrupted:
        world = World(World.of(training.config.env).id, champion.about["env_options"]).for_testing()
        with world.make(split="test") as env:
            tested = score(champion, env, reference=False)
        figures["test"] = {key: value for key, value in asdict(tested).items() if value is not None}
        console.print(
            f"Champion{' on the pymunk engine' if world.is_ours else ''}: {score_in_words(tested)}.",
            style="bold green" if tested.success_rate else "bold yellow",
        )
        trust = f" --env {quoted(world.id)}" if ":" in world.id and not world.is_ours else ""
        ideas = [
            f"eval {run}{trust}",
            *([f"video {run} -o lap.mp4", f"race {run}", f"drive {run}"] if world.is_ours else []),
        ]
        console.print("Try next:", *(f"  {neurocar} {idea}" for idea in ideas), sep="\n")
    else:
        console.print(f"Stopped, and saved. To carry on:\n  {neurocar} train --resume {run}")
    report(figures)
    if result.interrupted:
        raise KeyboardInterrupt
