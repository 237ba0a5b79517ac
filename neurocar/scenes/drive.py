"""A person at the wheel, perhaps against a ghost."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np

from neurocar.drivers import Driver
from neurocar.experiments import DEFAULT_ID
from neurocar.scenes.fleet import require_drawable
from neurocar.scenes.grid import Grid, meets_others, options_of
from neurocar.scenes.race import RaceScene
from neurocar.scenes.racers import Racer
from neurocar.viewer import theme
from neurocar_base.errors import InputError
from neurocar_env import Snapshot
from trainers import EnvDescription

_ENDLESS = {"laps": None, "time_limit": 86_400, "stall_steps": None, "random_start": False}
_KEYBOARD = {"actions": "buttons", "action_repeat": 1, "crash_penalty": 0, "render_mode": None}
_CORNERING = 9.0  # m/s^2 at a grip of 1: a little less than the tyres hold


@dataclass(frozen=True)
class Buttons:
    """What the player holds down."""

    gas: bool = False
    left: bool = False
    right: bool = False
    brake: bool = False


class DriveScene(RaceScene):
    """The player is followed unless another is chosen.

    Args:
        env: gives the player's track and car.
        ghost: drives in its own environment, under its own wrappers; or on the same grid, if `env` asks for a race.

    Attributes:
        buttons: set it to drive.
        best_lap: the player's, in seconds, over all restarts.
    """

    def __init__(self, env: EnvDescription, ghost: Driver | None = None) -> None:
        require_drawable(env)
        self.buttons = Buttons()
        self.best_lap: float | None = None
        # The player's car has the options found under `env`, whose wrappers and subclass expect other actions.
        given = options_of(env)
        options: dict[str, Any] = {"contact": "solid", **given, **_ENDLESS, **_KEYBOARD}
        if meets_others(given):
            you = Driver("you", EnvDescription(DEFAULT_ID, {"actions": "buttons"}), self._press)
            racers = Grid([ghost, you] if ghost else [you], options).racers
            self.player = racers[bool(ghost)]
        else:
            self.player = Racer("you", theme.RACERS[0], gymnasium.make(DEFAULT_ID, **options), self._press)
            racers = [self.player, _ghost_of(ghost)] if ghost else [self.player]
        super().__init__(racers)

    def advance(self, steps: int) -> None:
        """Let this many steps pass, and keep the player's best lap."""
        super().advance(steps)
        if lap := self.player.info["lap_time"]:
            self.best_lap = min(lap, self.best_lap or lap)

    def _press(self, _observation: object) -> np.ndarray:
        """A key is all or nothing, so steering lets go at the angle that the tyres can hold at this speed."""
        now = self.player.snapshot()
        angle = now.steering[0]
        most = _CORNERING * now.car.grip * now.car.wheelbase / max(now.speed[0] ** 2, 1e-3)
        left = self.buttons.left and angle < most
        right = self.buttons.right and -angle < most
        return np.array([self.buttons.gas, left, right, self.buttons.brake], np.int8)

    def _followed(self, leader: int) -> int:
        return self.racers.index(self.player) if self.chosen is None else self.chosen

    def _figures(self, racer: Racer, now: Snapshot) -> dict[str, str]:
        figures = super()._figures(racer, now)
        if self.best_lap:
            figures["your best lap"] = f"{self.best_lap:.2f} s"
        return figures


def _ghost_of(driver: Driver) -> Racer:
    """It laps for as long as the player may, unless its environment takes no options."""
    with contextlib.suppress(InputError):
        return Racer.of(replace(driver, env=driver.env.changed(_ENDLESS)), theme.GHOST)
    return Racer.of(driver, theme.GHOST)
