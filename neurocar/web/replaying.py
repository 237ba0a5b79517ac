"""`neurocar.replay`: records a run's generations and a race, and writes them as one page."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from neurocar.drivers import DriverLike, identified, run_folder_of
from neurocar.experiments import EnvChoice, TrackLike, Wrappers
from neurocar.racing.race import as_entrants, load_race
from neurocar.scenes.frames import ChartLabels, Charts
from neurocar.scenes.past_generations import TIMELAPSE_GENERATIONS, generations_of
from neurocar.scenes.race import RaceScene
from neurocar.scenes.words import successes_name
from neurocar.web.page import page_html
from neurocar.web.recording import record
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, write_text
from neurocar_base.protocols import Options
from neurocar_base.text import printable
from trainers import RunFolder
from trainers.environments.description import EnvLike
from trainers.run.algorithm import WITH_POPULATIONS

# As text, all generations then take 3.2 MB, which leaves room for a race within 5 MB.
_GENERATION_BYTES = 2_400_000 // TIMELAPSE_GENERATIONS
_FRAME_HEIGHT = 760  # pixels, in a notebook


@dataclass(frozen=True)
class Replay:
    """A replay page. A notebook shows it in place.

    Attributes:
        output: its file, if one was asked for.
        html: its text.
    """

    output: Path | None
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        style = f"width:100%;height:{_FRAME_HEIGHT}px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def replay(
    drivers: "DriverLike | Sequence[DriverLike]",
    output: PathLike | None = None,
    *,
    env: "EnvLike | None" = None,
    preset: PathLike | None = None,
    algo: str | type | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    settings: Options | None = None,
    title: str | None = None,
) -> Replay:
    """Record a run or a race as one web page that works offline. It needs no display.

    Args:
        drivers: one run gives up to ten of its generations, its charts, and the race of its hall of fame. Anything
            else gives a race; see `load_driver`.
        output: an .html file.
        env: as for `load_driver`, and so are `preset`, `track`, `wrapper` and `settings`. Generations are shown as
            they were, so with a `preset`, `track` or `settings` a run gives only its race.
        algo: names the run's own optimiser again, if that is a `module:Class`.
        title: the default names the run or the drivers, and the track.

    Raises:
        InputError: an option is wrong, the environment cannot be drawn, or the file cannot be written.
    """
    path = None if output is None else Path(output).expanduser()
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write {path}: a replay is an .html file")
    if path and not os.path.isdir(path.parent):
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    entrants = as_entrants(drivers)
    if not entrants:
        raise InputError("name a run or some drivers to replay, such as racer")
    choice = EnvChoice(env=env, preset=preset, track=track, wrapper=wrapper, settings=settings)
    folder = run_folder_of(entrants[0]) if len(entrants) == 1 else None
    chapters, charts = [], None
    with contextlib.closing(load_race(entrants, choice)) as race:
        last_chapter = record(RaceScene(race), "Hall of fame" if folder else "Race")
    if folder and not (preset or track is not None or settings):
        if algo is not None or RunFolder(folder).read_config().algo in WITH_POPULATIONS:
            for scene in generations_of(entrants[0], choice, algo, None, timelapse=True):
                number = scene.generation.number
                chapters.append(record(scene, f"Generation {number}", number, _GENERATION_BYTES))
                charts = scene.charts
        else:
            labels = ChartLabels(successes_name(race.core.goal), "", "")
            charts = Charts(tuple(RunFolder(folder).read_metrics()), (), labels, ())
    elif algo is not None:
        raise InputError("--algo has no effect on a race; it names the optimiser of a run whose generations are shown")
    who = ", ".join(identified(entrant).name for entrant in entrants)
    html = page_html(printable(title or f"{who} on {race.track.name}"), [*chapters, last_chapter], charts)
    if path:
        write_text(path, html)
    return Replay(path, html)
