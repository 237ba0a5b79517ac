"""A person at the wheel, perhaps against a ghost."""

import math
from dataclasses import dataclass

import numpy as np

from neurocar.drivers import Driver
from neurocar.viewer import theme
from neurocar.viewer.scenes.race import RaceScene
from neurocar.viewer.scenes.racers import Racer, racer_in
from neurocar.worlds import World
from neurocar_env import Snapshot

_ENDLESS = {"laps": None, "time_limit": 86_400, "stall_steps": None, "random_start": False}
_KEYBOARD = {"actions": "buttons", "observe": ["velocity", "steering"]}
_CORNERING = 9.0  # m/s^2 at a grip of 1: a little less than the tyres hold


@dataclass(frozen=True)
class Buttons:
    """What the player holds down."""

    gas: bool = False
    left: bool = False
    right: bool = False
    brake: bool = False


class DriveScene(RaceScene):
    """The player is racer 0, and is followed unless another is chosen. Set `buttons` to drive."""

    def __init__(self, world: World, ghost: Driver | None) -> None:
        endless = world.changed(_ENDLESS)
        self.buttons = Buttons()
        self.player = Racer("you", theme.RACERS[0], endless.changed(_KEYBOARD).make(split="test"), self._press)
        self._best_lap = math.inf
        super().__init__([self.player, racer_in(endless, ghost, theme.GHOST)] if ghost else [self.player])

    def advance(self, steps: int) -> None:
        """Let this many steps pass, and keep the player's best lap."""
        super().advance(steps)
        self._best_lap = min(self._best_lap, self.player.fleet.snapshot().lap_time[0] or math.inf)

    def _press(self, _observation: object) -> np.ndarray:
        """A key is all or nothing, so steering lets go at the angle that the tyres can hold at this speed."""
        now = self.player.fleet.snapshot()
        angle = now.steering[0]
        most = _CORNERING * now.car.grip * now.car.wheelbase / max(now.speed[0] ** 2, 1e-3)
        left = self.buttons.left and angle < most
        right = self.buttons.right and -angle < most
        return np.array([self.buttons.gas, left, right, self.buttons.brake], np.int8)

    def _followed(self, leader: int) -> int:
        return self.chosen or 0

    def _figures(self, racer: Racer, now: Snapshot) -> dict[str, str]:
        figures = super()._figures(racer, now)
        if self._best_lap < math.inf:
            figures["your best lap"] = f"{self._best_lap:.2f} s"
        return figures
