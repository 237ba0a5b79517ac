"""The page on which the user drives."""

import pygame

from neurocar.scenes.drive import Buttons, DriveScene
from neurocar.scenes.scene import View
from neurocar.viewer.pages.controls import Control, Item, grouped
from neurocar.viewer.pages.playback import Playback
from neurocar.viewer.pages.window import Window

_ARROWS = (pygame.K_UP, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_DOWN)  # in the order of `Buttons`


class DrivePage(Playback[DriveScene]):
    """Gives the arrow keys to the scene."""

    explanation = (
        "Up: gas.  Down: brake, then reverse.  Left and Right: steer.",
        "The clock starts with your first key. If you are stuck against a wall, reverse.",
    )

    waits_for_help = True

    def __init__(self, window: Window, scene: DriveScene) -> None:
        super().__init__(window, scene, View(follow=True, rays="off", panels=False))
        self._held: set[int] = set()
        self._started = False
        window.notify("Drive with the arrow keys.")

    def controls(self) -> list[Item]:
        """Return the controls of time and the view. There is none for speed, whose keys are the pedals."""
        return [
            *grouped("time", self._pause_control(), Control("Restart", ("r",), "start again", self._restart)),
            *self._view_controls(),
        ]

    def handle(self, event: pygame.Event) -> None:
        """Keep track of the arrows that are held."""
        if event.type == pygame.KEYDOWN and event.key in _ARROWS:
            self._held.add(event.key)
            self._started = True
        elif event.type == pygame.KEYUP:
            self._held.discard(event.key)
        elif event.type == pygame.WINDOWFOCUSLOST:
            self._held.clear()
        self.scene.buttons = Buttons(*(key in self._held for key in _ARROWS))
        super().handle(event)

    def update(self, seconds: float) -> None:
        """Advance the race once an arrow key has been pressed, and say when the player is out."""
        if self._started:
            super().update(seconds)
        player = self.scene.player
        if not player.running:
            self.window.notify("Crashed. R starts again." if player.info["crashed"] else "Finished. R starts again.")

    def _restart(self) -> None:
        self.scene.restart()
        self._started = False
