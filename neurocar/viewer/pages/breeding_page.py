"""The page that steps through the last breeding. Training waits while it is open."""

import pygame

from neurocar.scenes.breeding_steps import STEPS, breeding_frame
from neurocar.viewer.pages.controls import Control, Item, stepper
from neurocar.viewer.pages.window import Page, Window
from neurocar.viewer.painting.breeding_diagram import draw_breeding
from neurocar.viewer.painting.pen import Pen
from trainers import Breeding


class BreedingPage(Page):
    """Shows the GA's real draws in one breeding, step by step."""

    explanation = ("These are the very draws that made the generation now on the track.",)

    def __init__(self, window: Window, breeding: Breeding) -> None:
        super().__init__(window)
        self.step = 0
        self.child = 0
        self._breeding = breeding

    def controls(self) -> list[Item]:
        """Return the controls that choose the step and the child."""
        return [
            stepper(
                "Step",
                lambda: f"{self.step + 1}/{len(STEPS)}",
                self._turn,
                lower=("left",),
                higher=("right", "space"),
                help="step back, or on",
            ),
            Control("Another child", ("a", "down"), "follow the next child", self._next_child),
        ]

    def _turn(self, direction: int) -> None:
        self.step = min(max(self.step + direction, 0), len(STEPS) - 1)

    def _next_child(self) -> None:
        self.child += 1
        self.step = max(self.step, STEPS.index("Selection"))

    def draw(self, surface: pygame.Surface) -> None:
        """Paint the present step."""
        draw_breeding(Pen(surface, self.window.scale), breeding_frame(self._breeding, self.step, self.child))
