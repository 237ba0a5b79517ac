"""Clicking out a track."""

from pathlib import Path

import numpy as np
import pygame
from scipy.interpolate import CubicSpline

from neurocar.viewer import theme
from neurocar.viewer.playback import stepper
from neurocar.viewer.scene import draw_figures
from neurocar.viewer.window import Control, Page, Readout, Window
from neurocar_base.errors import InputError
from neurocar_env import Camera, Renderer, Track, draw_text

_PIXELS_A_METRE = 2.5
_GRAB_PIXELS = 10
_GROUND = (47, 84, 58)


class EditorPage(Page):
    explanation = (
        "Click to add a point, drag a point to move it, and right-click to remove it.",
        "Cars start at the first point and drive toward the second.",
    )

    def __init__(self, window: Window, path: Path) -> None:
        super().__init__(window)
        self.path, self.width, self.closed, self.wants_training = path, 11, True, False
        self.points: list[np.ndarray] = []
        self._renderer, self._camera = Renderer(), Camera(0, 0, _PIXELS_A_METRE, window.surface.get_size())
        self._dragged: int | None = None
        self._track: Track | None = None
        self._saved: Track | None = None
        self._stale, self._problem = True, ""

    def controls(self) -> list[Control | Readout]:
        return [
            Control("Undo", ("backspace", "u"), "remove the last point", lambda: self._remove(-1)),
            Control("Loop", ("o",), "a closed loop, or an open road", self._toggle_loop),
            stepper(
                "Width", lambda: f"{self.width} m", self._widen, (("-", "down"), ("+", "=", "up")), "the road's width"
            ),
            Control("Save", ("s",), "save the CSV file", self._save),
            Control(
                "Save and train", ("t", "return"), "save, and watch cars learn it", lambda: self._save(then_train=True)
            ),
        ]

    def _remove(self, index: int | None) -> None:
        if self.points and index is not None:
            del self.points[index]
            self._dragged, self._stale = None, True

    def _toggle_loop(self) -> None:
        self.closed, self._stale = not self.closed, True

    def _widen(self, direction: int) -> None:
        self.width, self._stale = int(np.clip(self.width + direction, 5, 30)), True

    @property
    def track(self) -> Track | None:
        if self._stale:
            self._stale, self._track, self._problem = False, None, "Click to place the road's points."
            if len(self.points) >= 2 + self.closed:
                try:
                    self._track = Track(self._curve(), self.width, closed=self.closed, scale=1, name=self.path.stem)
                except InputError as error:
                    self._problem = str(error)
        return self._track

    def _curve(self) -> np.ndarray:
        """A spline through the points. Knots spaced by the root of the distance keep it from looping."""
        points = np.array(self.points + self.points[: self.closed])
        gaps = np.hypot(*np.diff(points, axis=0).T)
        knots = np.cumsum([0, *np.sqrt(gaps + 1e-3)])
        spline = CubicSpline(knots, points, bc_type="periodic" if self.closed else "natural")
        return spline(np.linspace(0, knots[-1], int(gaps.sum() / 2) + 8, endpoint=not self.closed)).round(3)

    def _save(self, then_train: bool = False) -> None:
        track = self.track
        if track is None:
            self.window.notify(self._problem)
            return

        def save() -> None:
            track.save(self.path)
            self._saved, self.wants_training = track, then_train
            self.window.notify(f"Saved {self.path}")
            if then_train:
                self.window.back()

        if self.path.exists() and self._saved is None:
            self.window.ask(f"Replace {self.path.name}?", save)
        else:
            save()

    @property
    def has_saved(self) -> bool:
        return self._saved is not None

    def unsaved_work(self) -> str | None:
        return "Leave without saving?" if self.track is not None and self.track != self._saved else None

    def _point_at(self, pixel: tuple[int, int]) -> int | None:
        distances = [np.hypot(*(self._camera.to_pixels(point) - pixel)) for point in self.points]
        return int(np.argmin(distances)) if distances and min(distances) <= _GRAB_PIXELS else None

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._dragged = self._point_at(event.pos)
            if self._dragged is None:
                self.points.append(self._camera.to_metres(event.pos))
                self._stale = True
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            self._remove(self._point_at(event.pos))
        elif event.type == pygame.MOUSEBUTTONUP:
            self._dragged = None
        elif event.type == pygame.MOUSEMOTION and self._dragged is not None:
            self.points[self._dragged], self._stale = self._camera.to_metres(event.pos), True

    def draw(self, surface: pygame.Surface) -> None:
        self._camera = Camera(0, 0, _PIXELS_A_METRE, surface.get_size())
        if track := self.track:
            self._renderer.draw_track(surface, self._camera, track)
            draw_figures(surface, {"length": f"{track.length:.0f} m", "points": str(len(self.points))})
        else:
            surface.fill(_GROUND)
            draw_text(surface, self._problem, 18, midtop=(surface.get_width() // 2, 20))
        for index, point in enumerate(self.points):
            pixel = self._camera.to_pixels(point).tolist()
            pygame.draw.aacircle(surface, theme.PANEL, pixel, 7)
            pygame.draw.aacircle(surface, theme.TEXT if index else theme.LEADER, pixel, 5)
