"""`neurocar.video`."""

import contextlib
import math
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from neurocar.drivers import Driver, DriverLike, identified, load_field, placed
from neurocar.experiments import EnvChoice, TrackLike, Wrappers, say_what_was_chosen
from neurocar.media.encoder import canvas, frame_rate, video_writer
from neurocar.media.replaying import generations_of
from neurocar.viewer.frames import Frame
from neurocar.viewer.painting.painter import Painter
from neurocar.viewer.scenes.grid import racers_of
from neurocar.viewer.scenes.race import RaceScene
from neurocar.viewer.scenes.racers import as_entrants
from neurocar.viewer.scenes.scene import Scene
from neurocar.viewer.view import View
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.protocols import Options
from neurocar_env import STEPS_PER_SECOND
from trainers.environments.description import EnvLike

Show: TypeAlias = Literal["episode", "race", "generation", "timelapse"]
CameraMode: TypeAlias = Literal["follow", "whole"]

_SIZE = (1280, 720)
_GIF_SIZE = (640, 360)
_SIDES = range(64, 4097, 2)  # codecs halve the colours' resolution, so sides are even
_TIMELAPSE_SPEED = 8.0


@dataclass(frozen=True)
class Film:
    """A video that has been written.

    Attributes:
        output: its file.
        seconds: its length.
    """

    output: Path
    seconds: float


def video(
    drivers: "DriverLike | Sequence[DriverLike]",
    output: PathLike,
    *,
    show: Show | None = None,
    generation: int | None = None,
    env: "EnvLike | None" = None,
    preset: PathLike | None = None,
    algo: str | type | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    settings: Options | None = None,
    panels: bool = False,
    size: str | tuple[int, int] | None = None,
    camera: CameraMode | None = None,
    speed: float | None = None,
    seconds: float | None = None,
) -> Film:
    """Film an episode, a race, a generation or a whole run. It needs no display.

    Args:
        drivers: one, or a list of them; see `load_driver`. A generation or a time-lapse needs a run.
        output: an .mp4, .webm or .gif file. It appears only when it is complete.
        show: the default is "episode"; "race" for several drivers; "generation" if one is given. The race of one run
            is its hall of fame, and "timelapse" is ten of its generations.
        generation: the one to film, or a time-lapse's last. The default is the run's last.
        env: as for `load_driver`, and so are `preset`, `track`, `wrapper` and `settings`. Generations are filmed as
            they were, so there `env` and `wrapper` only name the run's own code again.
        algo: names the run's own optimiser again, if that is a `module:Class`.
        panels: add the network, and the charts or standings.
        size: in pixels, as "1280x720" or a pair. The default is that, or 640x360 for a GIF.
        camera: the default suits the scene.
        speed: simulated seconds a second. The default is 1, or 8 for a time-lapse.
        seconds: cut the video at this length.

    Raises:
        InputError: an option is wrong, the environment cannot be drawn, or the file cannot be written.
    """
    path = Path(output).expanduser()
    rate = frame_rate(path)
    pixels = _checked_size(size, path)
    entrants = as_entrants(drivers)
    show = _checked_show(show, generation, len(entrants))
    if speed is None:
        speed = _TIMELAPSE_SPEED if show == "timelapse" else 1.0
    if not 0.05 <= speed <= 1000:
        raise InputError(f"--speed should be from 0.05 to 1000, not {speed}")
    if seconds is not None and not seconds > 0:
        raise InputError(f"--seconds should be above 0, not {seconds}")
    if camera not in (None, *get_args(CameraMode)):
        raise InputError(f"--camera cannot be {camera!r}; choose from {', '.join(get_args(CameraMode))}")

    choice = EnvChoice(env=env, preset=preset, track=track, wrapper=wrapper, settings=settings)
    if show == "episode":
        scenes = _race_of([placed(identified(entrants[0]), choice)])
        camera = camera or "follow"
    elif show == "race":
        scenes = _race_of(load_field(entrants, choice))
    else:
        scenes = generations_of(entrants[0], choice, algo, generation, timelapse=show == "timelapse")

    view = View(panels=panels)
    painter = Painter()
    surface = canvas(pixels)
    count = 0
    with contextlib.closing(scenes), video_writer(path, pixels) as add:
        for frame in _frames(scenes, view, camera, steps_a_frame=speed * STEPS_PER_SECOND / rate):
            painter.paint(surface, frame, view)
            add(surface)
            count += 1
            if count >= (seconds or math.inf) * rate:
                break
    return Film(path, count / rate)


def _race_of(drivers: list[Driver]) -> Generator[Scene, None, None]:
    with contextlib.closing(RaceScene(racers_of(drivers))) as scene:
        say_what_was_chosen(scene.racers[0].env)
        yield scene


def _frames(scenes: Iterable[Scene], view: View, camera: CameraMode | None, steps_a_frame: float) -> Iterator[Frame]:
    """Each scene from its first moment to its last. It sets `view.follow` for each."""
    for scene in scenes:
        view.follow = camera == "follow" if camera else scene.prefers_following
        steps_owed = 0.0
        yield scene.frame(view)
        while not scene.over:
            steps, steps_owed = divmod(steps_owed + steps_a_frame, 1)
            scene.advance(int(steps))
            yield scene.frame(view)


def _checked_show(show: Show | None, generation: int | None, drivers: int) -> Show:
    if not drivers:
        raise InputError("name a driver to film, such as racer")
    if show is None and generation is not None:
        show = "generation"
    elif show is None:
        show = "race" if drivers > 1 else "episode"
    if show not in get_args(Show):
        raise InputError(f"--show cannot be {show!r}; choose from {', '.join(get_args(Show))}")
    if show != "race" and drivers > 1:
        raise InputError(f"--show {show} takes one run, not {drivers}")
    if show in ("episode", "race") and generation is not None:
        raise InputError(f"--generation has no effect with --show {show}; leave one out")
    return show


def _checked_size(size: str | tuple[int, int] | None, path: Path) -> tuple[int, int]:
    if size is None:
        return _GIF_SIZE if path.suffix.lower() == ".gif" else _SIZE
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX]\s*(\d{1,5})\s*", text)
    if not match or not all(int(side) in _SIDES for side in match.groups()):
        raise InputError(
            f"--size cannot be {size!r}: give two even numbers from {_SIDES[0]} to {_SIDES[-1]}, such as 1280x720"
        )
    return int(match[1]), int(match[2])
