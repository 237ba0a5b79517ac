"""The page on which the next run's preset, track and seed are chosen."""

import functools
from collections.abc import Callable
from dataclasses import replace

import pygame

from neurocar.experiments import PRESETS, Experiment, TrackLike
from neurocar.racing.env_cars import EnvCars
from neurocar.viewer import theme
from neurocar.viewer.pages.controls import Control, Item, stepper
from neurocar.viewer.pages.window import Page, Window
from neurocar.viewer.painting.cards import HEADER, draw_header
from neurocar.viewer.painting.pen import Pen
from neurocar_base.errors import InputError
from neurocar_env import Camera, Renderer, Track
from trainers import read_config
from trainers.run.algorithm import WITH_POPULATIONS

_TRACKS = (None, "figure8", "oval", "circuit", "highway", "random:0", "random:1", "random:2", "varied:0", "varied:1")


@functools.cache
def _watchable_presets() -> list[str]:
    return [name for name, path in PRESETS.items() if read_config(path).algo in WITH_POPULATIONS]


class NewRunPage(Page):
    """Shows the chosen track. `start` gets the choice; the run that was being watched stays in its folder."""

    explanation = ("Another preset brings all its own settings. The same seed gives the same run.",)

    def __init__(self, window: Window, present: Experiment, seed: int, start: Callable[[Experiment], None]) -> None:
        super().__init__(window)
        self._present = present
        self._start = start
        self._presets = list(dict.fromkeys([present.preset or "figure8", *_watchable_presets()]))
        self._tracks: list[TrackLike | None] = [*_TRACKS]
        if present.track not in self._tracks:
            self._tracks.append(present.track)
        self._choices = {"preset": 0, "track": self._tracks.index(present.track), "seed": seed}
        self._renderer = Renderer()
        self._load_track()

    @property
    def chosen(self) -> Experiment:
        """The chosen run. It keeps the command's other options, unless its preset is a different one."""
        track, seed = self._tracks[self._choices["track"]], self._choices["seed"]
        if self._choices["preset"]:
            return Experiment(preset=self._presets[self._choices["preset"]], track=track, seed=seed)
        return replace(self._present, track=track, seed=seed)

    def controls(self) -> list[Item]:
        """Return the controls for the preset, the track and the seed, and the start button."""

        def choice(name: str, keys: tuple[str, str], shown: Callable[[], str], width: int) -> Item:
            change = functools.partial(self._change, name)
            return stepper(
                name.title(), shown, change, lower=keys[:1], higher=keys[1:], help=f"another {name}", width=width
            )

        return [
            choice("preset", ("left", "right"), lambda: self._names()["preset"], 110),
            choice("track", ("up", "down"), lambda: self._names()["track"], 130),
            choice("seed", ("-", "="), lambda: self._names()["seed"], 50),
            Control("Start", ("return",), "begin this run, in a new folder", self._begin),
        ]

    def _names(self) -> dict[str, str]:
        own = self._tracks[self._choices["track"]] is None
        return {
            "preset": Experiment(preset=self._presets[self._choices["preset"]]).name,
            "track": "the preset's" if own or not self._track else self._track.name,
            "seed": str(self._choices["seed"]),
        }

    def _change(self, name: str, direction: int) -> None:
        value, counts = self._choices[name] + direction, {"preset": len(self._presets), "track": len(self._tracks)}
        self._choices[name] = value % counts[name] if name in counts else max(value, 0)
        if name != "seed":
            self._load_track()

    def _load_track(self) -> None:
        self._track: Track | None = None
        self._problem = ""
        try:
            with self.chosen.config().env.single() as env:
                self._track = EnvCars(env).cores[0].tracks[0]
        except InputError as error:
            self._problem = str(error)

    def _begin(self) -> None:
        if not self._problem:
            self._start(self.chosen)

    def draw(self, surface: pygame.Surface) -> None:
        """Paint the chosen track under the names of the choices."""
        pen, area = Pen(surface, self.window.scale), surface.fill(theme.PANEL)
        header = pygame.Rect(0, 0, area.width, pen.px(HEADER))
        below = pygame.Rect(0, header.bottom, area.width, area.height - header.height)
        if self._track:
            self._renderer.draw_track(surface.subsurface(below), Camera.whole(self._track, below.size), self._track)
        else:
            pen.paragraph(self._problem, 16, theme.TEXT, below.inflate(-pen.px(80), -pen.px(80)))
        draw_header(pen, header, self._names(), "New run")
