"""The commands. Each imports what it needs when it runs, so that `--help` needs no heavy import."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

import neurocar
from neurocar.cli import options as o

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _keywords(context: typer.Context) -> dict[str, Any]:
    """Return a command's parsed options as the keywords of the function that does its work."""
    from neurocar.cli.assignments import parse_assignments

    keywords = {name: value for name, value in context.params.items() if name != "as_json"}
    return {**keywords, "settings": parse_assignments(keywords["settings"])}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"neurocar {neurocar.__version__}")
        raise typer.Exit


@app.callback()
def _all_commands(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Cars that learn to drive. Start with: neurocar train"""


@app.command()
def train(
    context: typer.Context,
    env: o.Env = None,
    preset: o.Preset = None,
    algo: o.Algo = None,
    track: o.Track = None,
    wrapper: o.Wrapper = None,
    settings: o.Set = None,
    seed: o.Seed = None,
    threads: o.Threads = None,
    population: o.Population = None,
    generations: o.Generations = None,
    max_steps: o.MaxSteps = None,
    max_seconds: o.MaxSeconds = None,
    start_from: o.StartFrom = None,
    against: o.Against = None,
    out: o.Out = None,
    resume: o.Resume = None,
    workers: o.Workers = None,
    ray_address: o.RayAddress = None,
    as_json: o.Json = False,
) -> None:
    """Train a driver, and write a run folder."""
    from neurocar.cli.train import report_training

    keywords = _keywords(context)
    report_training(
        lambda progress: neurocar.train(**keywords, on_start=progress.start, on_generation=progress.show), as_json
    )


@app.command("eval")
def evaluate(
    context: typer.Context,
    driver: o.Driver,
    env: o.Env = None,
    preset: o.Preset = None,
    track: o.Track = None,
    wrapper: o.Wrapper = None,
    settings: o.Set = None,
    against: o.Against = None,
    episodes: Annotated[int | None, Option(min=1, help="[default: 20, or 1 if all would be alike]")] = None,
    trace: Annotated[Path | None, Option(metavar="FILE.csv", help="Write a row for each step.")] = None,
    as_json: o.Json = False,
) -> None:
    """Score a driver on test scenarios, on the pymunk engine."""
    from neurocar.cli.output import printing, say, score_in_words

    with printing(as_json) as report:
        score = neurocar.evaluate(**_keywords(context))
        tracks = {result.track for result in score.results}
        where = f" on {tracks.pop()}" if len(tracks) == 1 and None not in tracks else ""
        say(f"{driver}{where}: {score_in_words(score)}.")
        if trace:
            say(f"Wrote {trace}")
        report(vars(score))


@app.command()
def video(
    context: typer.Context,
    drivers: o.Drivers,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="An .mp4, .gif or .webm file.")],
    show: Annotated[
        Literal["episode", "race", "generation", "timelapse", "side-by-side"] | None,
        Option(help="[default: episode, or race for several drivers]"),
    ] = None,
    generation: Annotated[
        int | None, Option(min=1, help="Film this generation of the run. [default: its last]")
    ] = None,
    env: o.Env = None,
    preset: o.Preset = None,
    algo: o.TrustedAlgo = None,
    track: o.Track = None,
    wrapper: o.Wrapper = None,
    settings: o.Set = None,
    panels: Annotated[bool, Option(help="Show the network, and the charts or standings.")] = False,
    size: Annotated[str | None, Option(metavar="WxH", help="[default: 1280x720, or 640x360 for a GIF]")] = None,
    camera: Annotated[Literal["follow", "whole"] | None, Option(help="[default: to suit the scene]")] = None,
    speed: Annotated[
        float | None, Option(help="Simulated seconds a second. [default: 1; more for several generations]")
    ] = None,
    seconds: Annotated[float | None, Option(help="Cut the video at this length, or fit a time-lapse into it.")] = None,
    title: o.Title = None,
) -> None:
    """Film an episode, a race, a generation or a whole run. Needs no display."""
    from neurocar.cli.output import console, printing, say

    with printing(), console.status("Filming"):
        film = neurocar.video(**_keywords(context))
    say(f"Wrote {output}: {film.seconds:.1f} s, {output.stat().st_size / 1e6:.1f} MB.")


@app.command()
def replay(
    context: typer.Context,
    drivers: o.Drivers,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The page to write.")],
    env: o.Env = None,
    preset: o.Preset = None,
    algo: o.TrustedAlgo = None,
    track: o.Track = None,
    wrapper: o.Wrapper = None,
    settings: o.Set = None,
    title: o.Title = None,
) -> None:
    """Write a web page that plays a run's generations, or a race. It works offline, and on a phone."""
    from neurocar.cli.output import console, printing, say

    with printing(), console.status("Recording"):
        neurocar.replay(**_keywords(context))
    say(f"Wrote {output}: {output.stat().st_size / 1e6:.1f} MB.")


@app.command()
def export(
    driver: Annotated[str, typer.Argument(help="A run folder, a champion file, or a shipped name such as f1tenth.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="An .onnx, .c or .py file.")],
    as_json: o.Json = False,
) -> None:
    """Write a driver as one file that runs without NeuroCar: ONNX, C, or Python with NumPy."""
    from neurocar.cli.output import printing, say

    with printing(as_json) as report:
        written = neurocar.export(driver, output)
        memory = f", memory {written.memory}" if written.memory else ""
        say(f"Wrote {output}: inputs {written.inputs}, outputs {written.outputs}{memory}. Its header gives the units.")
        if written.has_drive:
            say("Its drive() takes a lidar's scan and the speed, and returns a steering angle and a target speed.")
        else:
            say(f"It has no drive() for a real car's scan: {written.why_no_drive}.")
        report({**vars(written), "path": str(written.path)})


@app.command()
def watch(
    context: typer.Context,
    env: o.Env = None,
    preset: o.Preset = None,
    algo: o.Algo = None,
    track: o.Track = None,
    wrapper: o.Wrapper = None,
    against: o.Against = None,
    settings: o.Set = None,
    seed: o.Seed = None,
    threads: o.Threads = None,
    population: o.Population = None,
    generations: o.Generations = None,
    max_steps: o.MaxSteps = None,
    max_seconds: o.MaxSeconds = None,
    start_from: o.StartFrom = None,
    out: o.Out = None,
    resume: o.Resume = None,
    as_json: o.Json = False,
) -> None:
    """Train in a window, and steer evolution as it goes. Press H there for help."""
    from neurocar.cli.train import report_training

    keywords = _keywords(context)
    report_training(lambda progress: neurocar.watch(**keywords, on_start=progress.announce), as_json)


@app.command()
def drive(
    context: typer.Context,
    driver: o.OptionalDriver = None,
    env: o.Env = None,
    preset: o.Preset = None,
    track: o.Track = None,
    wrapper: o.Wrapper = None,
    settings: o.Set = None,
) -> None:
    """Drive with the arrow keys, against a driver's ghost."""
    from neurocar.cli.output import printing

    with printing():
        neurocar.drive(**_keywords(context))


@app.command()
def race(
    context: typer.Context,
    drivers: o.OptionalDrivers = None,
    env: o.Env = None,
    preset: o.Preset = None,
    track: o.Track = None,
    wrapper: o.Wrapper = None,
    settings: o.Set = None,
    seed: Annotated[int | None, Option(min=0, help="Chooses the scenario. [default: the first test scenario]")] = None,
    as_json: Annotated[bool, Option("--json", help="Open no window, and print the result as one JSON object.")] = False,
) -> None:
    """Race one run's hall of fame, several drivers, or the shipped racer and generalist."""
    from neurocar.cli.output import printing
    from neurocar.cli.racing import print_race, race_as_data

    with printing(as_json) as report:
        result = neurocar.race(**_keywords(context), window=not as_json)
        print_race(result)
        report(race_as_data(result))


@app.command()
def tournament(
    context: typer.Context,
    drivers: Annotated[
        list[str], typer.Argument(metavar="DRIVER_OR_FOLDER...", help="Drivers, and folders of champion files or runs.")
    ],
    track: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="Repeatable. Each random gives another unseen track. [default: figure8]"),
    ] = None,
    rounds: Annotated[int | None, Option(help="On each track. [default: 1, or 2 for races]")] = None,
    mode: Annotated[
        Literal["time-trial", "race"], Option(help="Each drives alone, or in heats whose grids rotate.")
    ] = "time-trial",
    env: o.Env = None,
    preset: o.Preset = None,
    settings: o.Set = None,
    seed: Annotated[int, Option(help="Chooses generated tracks, scenarios and the draw of the heats.")] = 0,
    title: o.Title = None,
    out: o.Out = None,
    as_json: o.Json = False,
) -> None:
    """Rank many drivers in equal cars, and write the standings and a page with the final. Needs no display."""
    from neurocar.cli.output import console, printing
    from neurocar.cli.racing import print_tournament

    with printing(as_json) as report:
        keywords = _keywords(context)
        keywords["track"] = track or None
        with console.status("Racing"):
            result = neurocar.tournament(**keywords)
        print_tournament(result)
        report(result.as_data())


@app.command()
def compare(
    context: typer.Context,
    algos: Annotated[
        str, Option(metavar="A,B,...", help="The algorithms to train. A driver among them is only tested.")
    ] = "ga,cma,ppo",
    seeds: Annotated[int | None, Option(min=1, max=1000, help="Runs of each. [default: 10]")] = None,
    env: o.Env = None,
    preset: o.Preset = None,
    track: o.Track = None,
    wrapper: o.Wrapper = None,
    settings: o.Set = None,
    max_steps: o.MaxSteps = None,
    max_seconds: Annotated[float | None, Option(help="Training time for each run. [default: 5]")] = None,
    threads: Annotated[int, Option(min=1, help="For each run.")] = 1,
    episodes: Annotated[int, Option(min=1, help="Test scenarios for each champion.")] = 20,
    out: o.Out = None,
    workers: o.Workers = None,
    ray_address: o.RayAddress = None,
    as_json: o.Json = False,
) -> None:
    """Compare algorithms on equal budgets, and write a report. Run it again to carry on after an interruption."""
    from neurocar.cli.compare import print_comparison
    from neurocar.cli.output import printing, say

    with printing(as_json) as report:
        comparison = neurocar.compare(**_keywords(context), on_progress=say)
        report(comparison.as_data())
        print_comparison(comparison)


@app.command("track")
def show_track(
    context: typer.Context,
    name_or_file: Annotated[str | None, typer.Argument(help="Without it, lists the tracks and ids.")] = None,
    other_edge: Annotated[
        Path | None, Option(metavar="FILE", help="The road lies between this file's line and the first's.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.png", help="Draw the road over its source.")
    ] = None,
    save: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the road as NeuroCar's own CSV.")] = None,
    draw: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Edit this file in a window, or begin it from the named track.")
    ] = None,
    settings: o.Set = None,
) -> None:
    """Describe a track, list the built-in ones, or draw your own."""
    from neurocar.cli.track import edit_track, list_tracks, print_track

    options = _keywords(context)["settings"]
    if draw and (output or save):
        raise neurocar.InputError("--draw saves its own file; leave out --output and --save")
    if name_or_file is None and (output or save or other_edge or options):
        raise neurocar.InputError("name the track, such as: neurocar track circuit -o circuit.png")
    if draw:
        edit_track(draw, name_or_file, other_edge, options)
    elif name_or_file:
        print_track(name_or_file, other_edge, options, output, save)
    else:
        list_tracks()
