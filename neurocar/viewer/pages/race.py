"""The page that shows a race."""

import math

import pygame

from neurocar.scenes.colours import LEADER
from neurocar.scenes.race import RaceScene
from neurocar.viewer.pages.controls import Control, Item, grouped
from neurocar.viewer.pages.playback import Playback
from neurocar.viewer.pages.window import Window
from neurocar.viewer.painting.pen import Pen
from neurocar_env import draw_plate

_COUNTDOWN = 3.0  # s


class RacePage(Playback[RaceScene]):
    """Counts down, and then plays a race."""

    waits_for_help = True

    def __init__(self, window: Window, scene: RaceScene) -> None:
        super().__init__(window, scene)
        self.countdown = _COUNTDOWN  # s until the start
        self.explanation = (
            "The cars share the road. Two cars that touch are both out, unless contact is solid."
            if scene.race.shared
            else "Each car drives alone in its own copy of the track, so they pass through each other.",
        )

    def controls(self) -> list[Item]:
        """Return the controls of time and the view."""
        return [
            *grouped(
                "time",
                self._pause_control(),
                self._speed_control(),
                Control("Restart", ("r",), "start again", self._restart),
            ),
            *self._view_controls(),
        ]

    def _restart(self) -> None:
        self.scene.restart()
        self.countdown = _COUNTDOWN

    def update(self, seconds: float) -> None:
        """Count down, and then race."""
        if self.countdown <= 0:
            super().update(seconds)
        elif not self.paused:
            self.countdown -= seconds * self.speed

    def draw(self, surface: pygame.Surface) -> None:
        """Paint the race, with the countdown in a corner."""
        super().draw(surface)
        if self.countdown > 0 and self.painter.panes:
            pen = Pen(surface, self.window.scale)
            area = pygame.Rect(self.painter.panes[0].area.topleft, (pen.px(84), pen.px(84))).move(
                pen.px(10), pen.px(10)
            )
            draw_plate(surface, area)
            pen.text(str(math.ceil(self.countdown)), 60, LEADER, True, center=area.center)
