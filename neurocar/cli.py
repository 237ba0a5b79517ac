"""The `neurocar` command. Only options live here, so that `--help` needs no heavy import."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from neurocar.request import Request
from neurocar_base.errors import InputError

app = typer.Typer(
    help="Cars that learn to drive. Start with: neurocar train",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Option = typer.Option
Env = Annotated[str | None, Option(metavar="ID", help="A Gymnasium id: ours, or any with flat observations.")]
Preset = Annotated[
    str | None,
    Option(metavar="NAME|FILE", help="figure8, checkpoints, highway, mirror, racer, generalist, or a TOML file."),
]
Algo = Annotated[str | None, Option(metavar="NAME", help="ga, es, cma, neat, ppo, sac, dqn, or module:Class.")]
Track = Annotated[str | None, Option(metavar="NAME|FILE", help="A built-in track, or a CSV, GeoJSON or .npy file.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any key of config.toml, such as env.laps=2. Repeatable."),
]
Seed = Annotated[int | None, Option(help="The same seed gives the same run.")]
Threads = Annotated[int | None, Option(help="At most this many threads.")]
Population = Annotated[int | None, Option(help="Cars in a generation.")]
Generations = Annotated[int | None, Option(help="Stop after this many in total.")]
MaxSteps = Annotated[int | None, Option(help="Stop after this many steps of running episodes.")]
MaxSeconds = Annotated[float | None, Option(help="Stop after this much training time.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The run folder. [default: a new one under runs/]")]
Resume = Annotated[Path | None, Option(metavar="DIR", help="Carry on the run in this folder.")]
StartFrom = Annotated[str | None, Option(metavar="RUN", help="Breed the first generation from this champion.")]
Workers = Annotated[int | None, Option(help="Share the work between this many Ray workers.")]
RayAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Join this Ray cluster.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on stdout, and all else on stderr.")]
RUN_HELP = "A run folder, a champion file, or a shipped champion: racer, generalist."
Run = Annotated[str, typer.Argument(help=RUN_HELP)]
Runs = Annotated[list[str] | None, typer.Argument(help=RUN_HELP)]


def _request(options: dict[str, object]) -> Request:
    return Request(**{name: options[name] for name in Request._fields if options.get(name) is not None})  # type: ignore[arg-type]


@app.command()
def train(
    env: Env = None,
    preset: Preset = None,
    algo: Algo = None,
    track: Track = None,
    assignments: Set = None,
    seed: Seed = None,
    threads: Threads = None,
    population: Population = None,
    generations: Generations = None,
    max_steps: MaxSteps = None,
    max_seconds: MaxSeconds = None,
    start_from: StartFrom = None,
    out: Out = None,
    resume: Resume = None,
    workers: Workers = None,
    ray_address: RayAddress = None,
    as_json: Json = False,
) -> None:
    """Train a driver, and write a run folder."""
    from neurocar.commands.train import run_training

    run_training(_request(locals()), workers, ray_address, as_json)


@app.command("eval")
def evaluate(
    run: Run,
    env: Env = None,
    track: Track = None,
    assignments: Set = None,
    episodes: Annotated[int | None, Option(min=1, help="[default: 20, or 1 if all would be alike]")] = None,
    as_json: Json = False,
) -> None:
    """Score a champion on test scenarios, on the pymunk engine."""
    from neurocar.commands.evaluate import run_evaluation

    run_evaluation(run, _request(locals()), episodes, as_json)


@app.command()
def video(
    runs: Annotated[list[str], typer.Argument(help=RUN_HELP)],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="An .mp4, .gif or .webm file.")],
    show: Annotated[
        Literal["episode", "race", "generation", "timelapse"] | None,
        Option(help="[default: episode, or race for several runs]"),
    ] = None,
    generation: Annotated[
        int | None, Option(min=1, help="Film this generation of the run. [default: its last]")
    ] = None,
    env: Env = None,
    track: Track = None,
    assignments: Set = None,
    panels: Annotated[bool, Option(help="Show the network, and the charts or standings.")] = False,
    size: Annotated[str | None, Option(metavar="WxH", help="[default: 1280x720, or 640x360 for a GIF]")] = None,
    camera: Annotated[Literal["follow", "whole"] | None, Option(help="[default: to suit the scene]")] = None,
    speed: Annotated[
        float | None, Option(help="Simulated seconds a second. [default: 1, or 8 for a time-lapse]")
    ] = None,
    seconds: Annotated[float | None, Option(help="Cut the video at this length.")] = None,
) -> None:
    """Film an episode, a race, a generation or a whole run. Needs no display."""
    from neurocar.commands.video import Shot, make_video

    make_video(runs, _request(locals()), output, Shot(show, generation, panels, size, camera, speed, seconds))


@app.command()
def watch(
    env: Env = None,
    preset: Preset = None,
    algo: Algo = None,
    track: Track = None,
    assignments: Set = None,
    seed: Seed = None,
    threads: Threads = None,
    population: Population = None,
    generations: Generations = None,
    max_steps: MaxSteps = None,
    max_seconds: MaxSeconds = None,
    start_from: StartFrom = None,
    out: Out = None,
    resume: Resume = None,
    as_json: Json = False,
) -> None:
    """Train in a window, and steer evolution as it goes. Press H there for help."""
    from neurocar.commands.windows import run_watch

    run_watch(_request(locals()), as_json)


@app.command()
def drive(
    run: Annotated[str | None, typer.Argument(help=RUN_HELP)] = None,
    env: Env = None,
    track: Track = None,
    assignments: Set = None,
) -> None:
    """Drive with the arrow keys, against a champion's ghost."""
    from neurocar.commands.windows import run_drive

    run_drive(run, _request(locals()))


@app.command()
def race(runs: Runs = None, env: Env = None, track: Track = None, assignments: Set = None) -> None:
    """Race one run's hall of fame, several champions, or the shipped ones."""
    from neurocar.commands.windows import run_race

    run_race(runs or [], _request(locals()))


@app.command()
def compare(
    algos: Annotated[str, Option(metavar="A,B,...", help="The algorithms to compare.")] = "ga,cma,ppo",
    seeds: Annotated[int, Option(min=1, max=1000, help="Runs of each.")] = 5,
    env: Env = None,
    preset: Preset = None,
    track: Track = None,
    assignments: Set = None,
    max_steps: MaxSteps = None,
    max_seconds: Annotated[float | None, Option(help="Training time for each run. [default: 20]")] = None,
    threads: Annotated[int, Option(min=1, help="For each run.")] = 1,
    episodes: Annotated[int, Option(min=1, help="Test scenarios for each champion.")] = 20,
    out: Annotated[Path, Option(metavar="DIR", help="Run it again to carry on an interrupted comparison.")] = Path(
        "runs/compare"
    ),
    workers: Workers = None,
    ray_address: RayAddress = None,
) -> None:
    """Compare algorithms on equal budgets, and write a report."""
    from neurocar.commands.compare import run_comparison

    run_comparison(_request(locals()), algos, seeds, episodes, workers, ray_address)


@app.command("track")
def show_track(
    name_or_file: Annotated[str | None, typer.Argument(help="Without it, lists the tracks and ids.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.png", help="Draw it, with the reference line.")
    ] = None,
    draw: Annotated[Path | None, Option(metavar="FILE.csv", help="Click out a new track in a window.")] = None,
    assignments: Set = None,
) -> None:
    """Describe a track, list the built-in ones, or draw your own."""
    if draw:
        from neurocar.commands.windows import run_editor

        run_editor(draw)
    else:
        from neurocar.commands.track import describe_track

        describe_track(name_or_file, _request(locals()), output)


def main() -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        app(prog_name="neurocar")
    except InputError as error:
        with contextlib.suppress(OSError):
            print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
