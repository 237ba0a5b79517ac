"""Clicking out a track."""

from pathlib import Path

import numpy as np
import pygame
from scipy.interpolate import CubicSpline

from neurocar.viewer import theme
from neurocar.viewer.pages.controls import Control, Item, stepper
from neurocar.viewer.pages.window import Page, Window
from neurocar.viewer.painting.cards import draw_figures
from neurocar_base.errors import InputError
from neurocar_env import Camera, Renderer, Track, draw_text

_PIXELS_A_METRE = 2.5
_GRAB_PIXELS = 10
_GROUND = (47, 84, 58)
_WIDTHS = (5, 30)  # m: the least and the most


class EditorPage(Page):
    """Builds a track through the points that the user clicks, and saves it at `path`.

    Attributes:
        saved: the track that was last saved, if any.
        wants_training: whether the page was left by "Save and train".
    """

    explanation = (
        "Click to add a point, drag a point to move it, and right-click to remove it.",
        "Cars start at the first point and drive toward the second.",
    )

    def __init__(self, window: Window, path: Path) -> None:
        super().__init__(window)
        self.path = path
        self.points: list[np.ndarray] = []
        self.width = 11
        self.closed = True
        self.saved: Track | None = None
        self.wants_training = False
        self._renderer = Renderer()
        self._camera = Camera(0, 0, _PIXELS_A_METRE, window.surface.get_size())
        self._dragged: int | None = None
        self._built: Track | str | None = None  # the track, or why there is none; None after a change

    def controls(self) -> list[Item]:
        """The road's shape, and saving."""
        return [
            Control("Undo", ("backspace", "u"), "remove the last point", lambda: self._remove(-1)),
            Control("Loop", ("o",), "a closed loop, or an open road", self._toggle_loop),
            stepper(
                "Width",
                lambda: f"{self.width} m",
                self._widen,
                lower=("-", "down"),
                higher=("+", "=", "up"),
                help="the road's width",
            ),
            Control("Save", ("s",), "save the CSV file", self._save),
            Control(
                "Save and train", ("t", "return"), "save, and watch cars learn it", lambda: self._save(then_train=True)
            ),
        ]

    def unsaved_work(self) -> str | None:
        """A question, if the points make a track that is not the saved one."""
        track = self._track_or_problem()
        return "Leave without saving?" if isinstance(track, Track) and track != self.saved else None

    def handle(self, event: pygame.Event) -> None:
        """Add, move or remove a point."""
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._dragged = self._point_at(event.pos)
            if self._dragged is None:
                self.points.append(self._camera.to_metres(event.pos))
                self._built = None
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            self._remove(self._point_at(event.pos))
        elif event.type == pygame.MOUSEBUTTONUP:
            self._dragged = None
        elif event.type == pygame.MOUSEMOTION and self._dragged is not None:
            self.points[self._dragged] = self._camera.to_metres(event.pos)
            self._built = None

    def draw(self, surface: pygame.Surface) -> None:
        """The track, or what is wrong with it, under the points."""
        self._camera = Camera(0, 0, _PIXELS_A_METRE, surface.get_size())
        track = self._track_or_problem()
        if isinstance(track, Track):
            self._renderer.draw_track(surface, self._camera, track)
            draw_figures(surface, {"length": f"{track.length:.0f} m", "points": str(len(self.points))})
        else:
            surface.fill(_GROUND)
            draw_text(surface, track, 18, midtop=(surface.get_width() // 2, 20))
        for index, point in enumerate(self.points):
            pixel = self._camera.to_pixels(point).tolist()
            pygame.draw.aacircle(surface, theme.PANEL, pixel, 7)
            pygame.draw.aacircle(surface, theme.TEXT if index else theme.LEADER, pixel, 5)

    def _remove(self, index: int | None) -> None:
        if self.points and index is not None:
            del self.points[index]
            self._dragged = None
            self._built = None

    def _toggle_loop(self) -> None:
        self.closed = not self.closed
        self._built = None

    def _widen(self, direction: int) -> None:
        self.width = int(np.clip(self.width + direction, *_WIDTHS))
        self._built = None

    def _point_at(self, pixel: tuple[int, int]) -> int | None:
        distances = [np.hypot(*(self._camera.to_pixels(point) - pixel)) for point in self.points]
        return int(np.argmin(distances)) if distances and min(distances) <= _GRAB_PIXELS else None

    def _track_or_problem(self) -> Track | str:
        if len(self.points) < (3 if self.closed else 2):
            return "Click to place the road's points."
        if self._built is None:
            try:
                self._built = Track(self._curve(), self.width, closed=self.closed, scale=1, name=self.path.stem)
            except InputError as error:
                self._built = str(error)
        return self._built

    def _curve(self) -> np.ndarray:
        """A spline through the points. Knots spaced by the root of the distance keep it from looping."""
        points = np.array([*self.points, self.points[0]] if self.closed else self.points)
        gaps = np.hypot(*np.diff(points, axis=0).T)
        knots = np.cumsum([0, *np.sqrt(gaps + 1e-3)])
        spline = CubicSpline(knots, points, bc_type="periodic" if self.closed else "natural")
        return spline(np.linspace(0, knots[-1], int(gaps.sum() / 2) + 8, endpoint=not self.closed)).round(3)

    def _save(self, then_train: bool = False) -> None:
        track = self._track_or_problem()
        if not isinstance(track, Track):
            self.window.notify(track)
            return

        def save() -> None:
            track.save(self.path)
            self.saved = track
            self.wants_training = then_train
            self.window.notify(f"Saved {self.path}")
            if then_train:
                self.window.back()

        if self.path.exists() and self.saved is None:
            self.window.ask(f"Replace {self.path.name}?", save)
        else:
            save()
