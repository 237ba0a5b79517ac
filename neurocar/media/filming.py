"""`neurocar.video`: checks its options, chooses the scenes, and paints their frames into a file."""

import contextlib
import math
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import numpy as np
import pygame

from neurocar.drivers import DriverLike, identified, under
from neurocar.experiments import EnvChoice, TrackLike, Wrappers, say_what_was_chosen
from neurocar.media.encoder import canvas, frame_rate, video_writer
from neurocar.media.shots import fitted, played, side_by_side, titled
from neurocar.racing.race import Race, as_entrants, load_race
from neurocar.scenes.frames import Frame
from neurocar.scenes.past_generations import generations_of, recorded_run, timelapse_generations
from neurocar.scenes.race import RaceScene
from neurocar.scenes.scene import Scene, View
from neurocar.viewer import theme
from neurocar.viewer.painting.painter import Painter
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.protocols import Options
from trainers.environments.description import EnvLike

Show: TypeAlias = Literal["episode", "race", "generation", "timelapse", "side-by-side"]
CameraMode: TypeAlias = Literal["follow", "whole"]

_SIZE = (1280, 720)
_GIF_SIZE = (640, 360)
_LONGEST_FIT = 3600  # s; a fitted time-lapse keeps its frames in memory
_SIDES = range(64, 4097, 2)  # codecs halve the colours' resolution, so sides are even
_SPEEDS = {"timelapse": 8.0, "side-by-side": 3.0}
_DIVIDER = 4  # pixels between two halves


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
    title: str | None = None,
) -> Film:
    """Film an episode, a race, a generation or a whole run. It needs no display.

    Args:
        drivers: one, or a list of them; see `load_driver`. A generation or a time-lapse needs a run.
        output: an .mp4, .webm or .gif file. It appears only when it is complete.
        show: the default is "episode"; "race" for several drivers; "generation" if one is given. The race of one run
            is its hall of fame, "timelapse" is ten of its generations, and "side-by-side" is its first beside its last.
        generation: the one to film, or a time-lapse's last. The default is the run's last.
        env: as for `load_driver`, and so are `preset`, `track`, `wrapper` and `settings`. Generations are filmed as
            they were, so there `env` and `wrapper` only name the run's own code again.
        algo: names the run's own optimiser again, if that is a `module:Class`.
        panels: add the network, and the charts or standings.
        size: in pixels, as "1280x720" or a pair. The default is that, or 640x360 for a GIF.
        camera: the default suits the scene.
        speed: simulated seconds a second. The default is 1, 8 for a time-lapse, or 3 side by side.
        seconds: cut the video at this length. A time-lapse with no `speed` is made to fit it instead.
        title: shown above. A time-lapse has the track's name by default.

    Raises:
        InputError: an option is wrong, the environment cannot be drawn, or the file cannot be written.
    """
    path = Path(output).expanduser()
    rate = frame_rate(path)
    pixels = _checked_size(size, path)
    entrants = as_entrants(drivers)
    show = _checked_show(show, generation, len(entrants))
    fits = show == "timelapse" and speed is None and seconds is not None
    speed = _SPEEDS.get(show, 1.0) if speed is None else speed
    if not 0.05 <= speed <= 1000:
        raise InputError(f"--speed should be from 0.05 to 1000, not {speed}")
    if seconds is not None and not 0 < seconds <= (_LONGEST_FIT if fits else math.inf):
        raise InputError(f"--seconds should be above 0{f' and at most {_LONGEST_FIT}' * fits}, not {seconds}")
    if camera not in (None, *get_args(CameraMode)):
        raise InputError(f"--camera cannot be {camera!r}; choose from {', '.join(get_args(CameraMode))}")

    choice = EnvChoice(env=env, preset=preset, track=track, wrapper=wrapper, settings=settings)
    view = View(panels=panels)
    most_frames = math.inf if seconds is None else math.ceil(seconds * rate)

    def generations(last: int | None) -> Generator[Scene, None, None]:
        return generations_of(entrants[0], choice, algo, last, timelapse=show == "timelapse")

    def filmed(scenes: Generator[Scene, None, None], shoot: Callable[[Scene], Iterable[Frame]]) -> Iterator[Frame]:
        for scene in resources.enter_context(contextlib.closing(scenes)):
            view.follow = camera == "follow" if camera else show == "episode" or scene.prefers_following
            yield from titled(shoot(scene), title or "") if title or show == "timelapse" else shoot(scene)

    def at_speed(scene: Scene) -> Iterable[Frame]:
        return played(scene, view, speed * scene.steps_per_second / rate, to_the_end=show not in _SPEEDS)

    shots: Iterable[tuple[Frame, ...]]
    with contextlib.ExitStack() as resources:
        if show == "episode":
            shots = zip(filmed(_scene_of(Race([under(identified(entrants[0]), choice)])), at_speed))
        elif show == "race":
            shots = zip(filmed(_scene_of(load_race(entrants, choice)), at_speed))
        elif show == "side-by-side":
            shots = side_by_side(filmed(generations(1), at_speed), filmed(generations(generation), at_speed))
        elif fits:
            last = generation or len(recorded_run(entrants[0])[1])
            parts = len(timelapse_generations(max(last, 1)))
            counts = iter(np.diff(np.arange(parts + 1) * int(most_frames) // parts).tolist())
            shots = zip(filmed(generations(generation), lambda scene: fitted(scene, view, next(counts))))
        else:
            shots = zip(filmed(generations(generation), at_speed))
        return Film(path, _write(shots, view, path, pixels, most_frames) / rate)


def _write(shots: Iterable[tuple[Frame, ...]], view: View, path: Path, size: tuple[int, int], most: float) -> int:
    """Write up to `most` shots, each of one frame or of two that share the picture. Return their number."""
    surface, painters, count = canvas(size), (Painter(), Painter()), 0
    surface.fill(theme.PANEL)
    with video_writer(path, size) as add:
        for frames in shots:
            areas = _halves(size) if len(frames) > 1 else [surface.get_rect()]
            for frame, painter, area in zip(frames, painters, areas, strict=False):
                painter.paint(surface.subsurface(area), frame, view)
            add(surface)
            count += 1
            if count >= most:
                break
    return count


def _halves(size: tuple[int, int]) -> list[pygame.Rect]:
    """Return the two halves of a picture: left and right, or top and bottom if it is upright."""
    whole = pygame.Rect((0, 0), size)
    side = "width" if whole.width >= whole.height else "height"
    first = whole.move_to(**{side: (max(size) - _DIVIDER) // 2})
    return [first, first.move_to(bottomright=whole.bottomright)]


def _scene_of(race: Race) -> Generator[Scene, None, None]:
    with contextlib.closing(race):
        say_what_was_chosen(race.racers[0].env)
        yield RaceScene(race)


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
