"""`neurocar video`."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from neurocar.drivers import load_driver, load_field
from neurocar.media.encoder import canvas, frame_rate, video_writer
from neurocar.output import console, printable, say_if_scaled
from neurocar.request import Request
from neurocar.runs import read_run
from neurocar.viewer.painting.painter import Painter
from neurocar.viewer.scenes.population import PopulationScene
from neurocar.viewer.scenes.race import RaceScene
from neurocar.viewer.scenes.racers import line_up
from neurocar.viewer.scenes.scene import Scene
from neurocar.viewer.view import View
from neurocar.worlds import World
from neurocar_base.errors import InputError
from neurocar_env import STEPS_PER_SECOND
from trainers import RunFolder, Training

_SIDES = range(64, 4097)
_TIMELAPSE_SPEED, _TIMELAPSE_GENERATIONS = 8.0, 10


class Shot(NamedTuple):
    show: str | None = None
    generation: int | None = None
    panels: bool = False
    size: str | None = None
    camera: str | None = None
    speed: float | None = None
    seconds: float | None = None


def make_video(runs: list[str], request: Request, output: Path, shot: Shot) -> None:
    rate, size = (
        frame_rate(output),
        _parse_size(shot.size or ("640x360" if output.suffix.lower() == ".gif" else "1280x720")),
    )
    show = shot.show or ("generation" if shot.generation else "race" if len(runs) > 1 else "episode")
    speed = shot.speed if shot.speed is not None else _TIMELAPSE_SPEED if show == "timelapse" else 1.0
    if not 0.05 <= speed <= 1000 or (shot.seconds is not None and not shot.seconds > 0):
        raise InputError("--speed should be from 0.05 to 1000, and --seconds above 0")
    if show != "race" and len(runs) > 1:
        raise InputError(f"--show {show} takes one run, not {len(runs)}")
    view, surface, frames = View(panels=shot.panels), canvas(size), 0
    painter = Painter()
    scenes = (
        _races(runs, request, show) if show in ("episode", "race") else _generations(Path(runs[0]), request, shot, show)
    )
    with contextlib.closing(scenes), video_writer(output, size) as add, console.status("Filming"):  # type: ignore[type-var]
        for scene in scenes:
            view.follow = shot.camera == "follow" if shot.camera else show == "episode" or scene.prefers_following
            owed, last = 0.0, False
            while not last and frames < (shot.seconds or math.inf) * rate:
                last = scene.over
                painter.paint(surface, scene.frame(view), view)
                add(surface)
                frames += 1
                steps, owed = divmod(owed + speed * STEPS_PER_SECOND / rate, 1)
                scene.advance(int(steps))
    console.print(printable(f"Wrote {output}: {frames / rate:.1f} s, {output.stat().st_size / 1e6:.1f} MB."))


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX]\s*(\d{1,5})\s*", text)
    if not match or not all(int(side) in _SIDES and int(side) % 2 == 0 for side in match.groups()):
        raise InputError(
            f"--size cannot be {text!r}: give two even numbers from {_SIDES[0]} to {_SIDES[-1]}, such as 1280x720"
        )
    return int(match[1]), int(match[2])


def _races(runs: list[str], request: Request, show: str) -> Iterator[Scene]:
    racers = line_up(load_field(runs, request) if show == "race" else [load_driver(runs[0], request)])
    say_if_scaled(racers[0].env)
    with contextlib.closing(RaceScene(racers)) as scene:
        yield scene


def _generations(folder: Path, request: Request, shot: Shot, show: str) -> Iterator[Scene]:
    """A run is repeatable, so any of its generations is filmed by training up to it again."""
    if request.track or request.assignments:
        raise InputError(f"--show {show} films the run as it was; leave out --track and --set")
    config, count = read_run(folder, request), len(RunFolder(folder).read_metrics())
    world, last = World.of(config.env).as_requested(request, {}), shot.generation or count
    world.require_ours("a picture")
    if not 1 <= last <= count:
        raise InputError(f"there is no generation {last}: {folder} has {count}")
    # Early generations change fastest, so a time-lapse takes more of them.
    steps = range(_TIMELAPSE_GENERATIONS)
    wanted = sorted({round(last ** (step / steps[-1])) for step in steps}) if show == "timelapse" else [last]
    config = config.updated({"generations": last, "max_steps": None, "max_seconds": None, "stop_on_success": False})
    with Training(world.for_training(config.groups), config) as training:
        scene = PopulationScene(training)
        for generation in wanted:
            scene.play_only(generation)
            yield scene
