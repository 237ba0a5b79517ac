"""A person at the wheel, perhaps against a ghost."""

import contextlib
from dataclasses import dataclass, replace

import gymnasium
import numpy as np

from neurocar.drivers import Driver
from neurocar.experiments import DEFAULT_ID
from neurocar.viewer import theme
from neurocar.viewer.scenes.fleet import Fleet, require_drawable
from neurocar.viewer.scenes.race import RaceScene
from neurocar.viewer.scenes.racers import Racer
from neurocar_base.errors import InputError
from neurocar_base.protocols import SingleEnv
from neurocar_env import Snapshot
from trainers import EnvDescription

_ENDLESS = {"laps": None, "time_limit": 86_400, "stall_steps": None, "random_start": False}
_CORNERING = 9.0  # m/s^2 at a grip of 1: a little less than the tyres hold


@dataclass(frozen=True)
class Buttons:
    """What the player holds down."""

    gas: bool = False
    left: bool = False
    right: bool = False
    brake: bool = False


class DriveScene(RaceScene):
    """The player is racer 0, and is followed unless another is chosen.

    Args:
        env: gives the player's track and car.
        ghost: drives in its own environment, under its own wrappers.

    Attributes:
        buttons: set it to drive.
        best_lap: the player's, in seconds, over all restarts.
    """

    def __init__(self, env: EnvDescription, ghost: Driver | None = None) -> None:
        require_drawable(env)
        self.buttons = Buttons()
        self.best_lap: float | None = None
        self.player = Racer("you", theme.RACERS[0], _for_the_keyboard(env), self._press)
        super().__init__([self.player, _ghost_of(ghost)] if ghost else [self.player])

    def advance(self, steps: int) -> None:
        """Let this many steps pass, and keep the player's best lap."""
        super().advance(steps)
        if lap := self.player.info["lap_time"]:
            self.best_lap = min(lap, self.best_lap or lap)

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
        if self.best_lap:
            figures["your best lap"] = f"{self.best_lap:.2f} s"
        return figures


def _for_the_keyboard(env: EnvDescription) -> SingleEnv:
    """A plain environment with the options found under `env`, whose wrappers and subclass expect other actions."""
    with env.single("test") as built:
        config = Fleet(built).cores[0].config
    options = {name: value for name, value in config if name in config.model_fields_set}
    keyboard = {"actions": "buttons", "action_repeat": 1, "render_mode": None}
    return gymnasium.make(DEFAULT_ID, **{**options, **_ENDLESS, **keyboard})


def _ghost_of(driver: Driver) -> Racer:
    """It laps for as long as the player may, unless its environment takes no options."""
    with contextlib.suppress(InputError):
        return Racer.of(replace(driver, env=driver.env.changed(_ENDLESS)), theme.GHOST)
    return Racer.of(driver, theme.GHOST)
