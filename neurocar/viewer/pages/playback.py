"""The base of the pages that play a scene. It handles the clock, the camera and clicks on cars."""

from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np
import pygame

from neurocar.scenes.scene import Scene, View
from neurocar.viewer.pages.controls import Control, Item, grouped, stepper, switch, toggle
from neurocar.viewer.pages.window import Page, Window
from neurocar.viewer.painting.painter import Painter

_FASTEST = 64
_LONGEST_FRAME = 0.1  # s; after a slower frame, time is dropped, not made up

SceneT = TypeVar("SceneT", bound=Scene)


class Playback(Page, Generic[SceneT]):
    """Plays `scene` in real time, times `speed`. Without a `view`, the camera suits the track."""

    def __init__(self, window: Window, scene: SceneT, view: View | None = None) -> None:
        super().__init__(window)
        self.scene = scene
        self.view = view or View(follow=scene.prefers_following)
        self.paused = False
        self.speed = 1
        self.painter = Painter()
        self._steps_owed = 0.0

    def update(self, seconds: float) -> None:
        """Advance the scene by the whole steps that are due."""
        if not self.paused:
            due = self._steps_owed + min(seconds, _LONGEST_FRAME) * self.scene.steps_per_second * self.speed
            steps, self._steps_owed = divmod(due, 1)
            self.scene.advance(int(steps))

    def handle(self, event: pygame.Event) -> None:
        """A click follows the car there, or else the leader again. The wheel zooms."""
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self.scene.chosen = self.painter.car_at(event.pos)
            self.view.follow |= self.scene.chosen is not None
        elif event.type == pygame.MOUSEWHEEL:
            self.view.zoom_by(int(np.sign(event.y)))

    def draw(self, surface: pygame.Surface) -> None:
        """Paint the scene's present frame."""
        self.painter.paint(surface, self.scene.frame(self.view), self.view, self.window.scale)

    def close(self) -> None:
        """Close the scene."""
        self.scene.close()

    def _pause_control(self) -> Item:
        pause = toggle("Paused", ("space",), "pause or go on", self, "paused")
        return replace(pause, state=lambda: ("Paused" if self.paused else "Pause", self.paused))

    def _speed_control(self) -> Item:
        return stepper(
            "Speed",
            lambda: f"{self.speed}x",
            self._change_speed,
            lower=("-", "down", "[-]"),
            higher=("+", "=", "up", "[+]"),
            help="speed, 1x to 64x (also Down, Up)",
        )

    def _view_controls(self) -> list[Item]:
        view = self.view
        return grouped(
            "view",
            switch(
                "Follow", ("c",), "follow, or the whole track (or click a car)", view.switch_camera, lambda: view.follow
            ),
            stepper(
                "Zoom",
                lambda: f"{view.zoom:.1f}x",
                view.zoom_by,
                lower=("z",),
                higher=("x",),
                help="zoom (also the mouse wheel)",
            ),
            Control(
                "Rays: leader",
                ("s",),
                "rays: leader, all, off",
                view.switch_rays,
                state=lambda: (f"Rays: {view.rays}", view.rays != "off"),
            ),
            toggle("Wrecks", ("d",), "show or hide crashed cars", view, "wrecks"),
            toggle("Panels", ("p",), "show or hide the side panel", view, "panels"),
        )

    def _change_speed(self, direction: int) -> None:
        self.speed = int(np.clip(self.speed * 2.0**direction, 1, _FASTEST))
