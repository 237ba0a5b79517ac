"""A race in which a person drives with the keyboard, alone or against one driver."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurocar.drivers import Driver
from neurocar.experiments import DEFAULT_ID
from neurocar.racing import Race, Standing
from neurocar.racing.env_cars import require_cars
from neurocar.racing.rules import asks_for_contact, options_of
from neurocar.scenes import colours
from neurocar.scenes.race import RaceScene
from neurocar_base.errors import InputError
from trainers import EnvDescription

_ENDLESS = {"laps": None, "time_limit": 86_400, "stall_steps": None, "random_start": False}
_KEYBOARD = {"actions": "continuous", "action_repeat": 1, "crash_penalty": 0, "render_mode": None}
_CORNERING = 9.0  # m/s^2 at a grip of 1: a little less than the tyres hold


@dataclass(frozen=True)
class Buttons:
    """The keys that the player holds down."""

    gas: bool = False
    left: bool = False
    right: bool = False
    brake: bool = False


class DriveScene(RaceScene):
    """Shows the player's race. The camera follows the player unless another car is chosen.

    Args:
        env: gives the player's track and car, but not its wrappers, which expect other actions.
        rival: a ghost in its own environment; or, if `env` asks for contact, a car on the same grid.

    Attributes:
        buttons: set it to drive.
        player: the player's racer.
        best_lap: the player's quickest lap in seconds, over all restarts.
    """

    def __init__(self, env: EnvDescription, rival: Driver | None = None) -> None:
        require_cars(env)
        self.buttons = Buttons()
        self.best_lap: float | None = None
        given = options_of(env)
        options = {"contact": "solid", **given, **_ENDLESS, **_KEYBOARD}
        options["reverse_gear"] = given.get("reverse_gear") is not False
        you = Driver("you", EnvDescription(DEFAULT_ID, options), self._action)
        if rival and asks_for_contact(given):
            super().__init__(Race([rival, you], shared=True, rules=options))
        elif rival:
            super().__init__(Race([you, _endless(rival)], shared=False, rules={}), (colours.RACERS[0], colours.GHOST))
        else:
            super().__init__(Race([you]))
        self._player_index = int(bool(rival) and self.race.shared)
        self.player = self.race.racers[self._player_index]

    def advance(self, steps: int) -> None:
        """Let this many steps pass, and keep the player's best lap."""
        super().advance(steps)
        if lap := self.player.info["lap_time"]:
            self.best_lap = min(lap, self.best_lap or lap)

    def _action(self, _observation: object) -> np.ndarray:
        """A key is all or nothing, so it steers only to the angle that the tyres can hold at this speed."""
        now = self.race.snapshots[self._player_index]
        most = _CORNERING * now.car.grip * now.car.wheelbase / max(now.speed[0] ** 2, 1e-3)
        keys, lock = self.buttons, min(most / now.car.max_steering, 1)
        return np.array([lock * (keys.left - keys.right), keys.gas - keys.brake], np.float32)

    def _default_followed(self, standings: Sequence[Standing]) -> int:
        return self._player_index

    def _figures(self, index: int) -> dict[str, str]:
        return super()._figures(index) | ({"your best lap": f"{self.best_lap:.2f} s"} if self.best_lap else {})


def _endless(ghost: Driver) -> Driver:
    """Let a ghost lap for as long as the player may, unless its environment takes no options."""
    with contextlib.suppress(InputError):
        env = ghost.env.changed(_ENDLESS)
        options_of(env)  # a user's id refuses options only when it is built
        return replace(ghost, env=env)
    return ghost
