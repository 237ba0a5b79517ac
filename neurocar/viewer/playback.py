"""Pages that play a scene: a race, and driving by hand."""

from typing import Any

import numpy as np
import pygame

from neurocar.drivers import Driver
from neurocar.viewer import theme
from neurocar.viewer.race_scene import Racer, RaceScene, racer_in
from neurocar.viewer.scene import RAY_MODES, Scene, View
from neurocar.viewer.window import Control, Page, Readout, Window
from neurocar.worlds import World
from neurocar_env import STEPS_PER_SECOND, Snapshot

_FASTEST = 64
_LONGEST_FRAME = 0.1  # s; after a slower frame, time is dropped, not made up
_GHOST = (150, 170, 195)


def stepper(
    name: str, value: Any, change: Any, keys: tuple[tuple[str, ...], ...], help_text: str, enabled: bool = True
) -> Readout:
    """`change` is called with -1 or 1."""
    lower = Control("\N{MINUS SIGN}", keys[0], help_text, lambda: change(-1), enabled)
    return Readout(name, value, lower, Control("+", keys[1], help_text, lambda: change(1), enabled))


class Playback(Page):
    def __init__(self, window: Window, scene: Scene) -> None:
        super().__init__(window)
        self.scene, self.paused, self.speed = scene, False, 1
        self._owed = 0.0  # steps

    def toggle_pause(self) -> None:
        self.paused = not self.paused
        self.window.notify("Paused" if self.paused else "")

    def change_speed(self, direction: int) -> None:
        self.speed = int(np.clip(self.speed * 2.0**direction, 1, _FASTEST))

    def time_controls(self) -> list[Control | Readout]:
        return [
            Control("Pause", ("space",), "pause or go on", self.toggle_pause),
            stepper(
                "Speed",
                lambda: f"{self.speed}x",
                self.change_speed,
                (("-", "down", "[-]"), ("+", "=", "up", "[+]")),
                "speed, 1x to 64x (also Down, Up)",
            ),
        ]

    def view_controls(self) -> list[Control | Readout]:
        view = self.scene.view

        def switch_camera() -> None:
            view.follow, view.zoom_level = not view.follow, 0

        def next_rays() -> None:
            view.rays = RAY_MODES[(RAY_MODES.index(view.rays) + 1) % len(RAY_MODES)]
            self.window.notify(f"Rays: {view.rays}")

        return [
            Control("Camera", ("c",), "whole track, or follow (or click a car)", switch_camera),
            stepper("Zoom", lambda: f"{view.zoom:.1f}x", view.zoom_by, (("z",), ("x",)), "zoom (also the mouse wheel)"),
            Control("Rays", ("s",), "rays: leader, all, off", next_rays),
            Control("Wrecks", ("d",), "show or hide crashed cars", lambda: setattr(view, "wrecks", not view.wrecks)),
            Control("Panels", ("p",), "show or hide the side panel", lambda: setattr(view, "panels", not view.panels)),
        ]

    def update(self, seconds: float) -> None:
        if not self.paused:
            steps, self._owed = divmod(self._owed + min(seconds, _LONGEST_FRAME) * STEPS_PER_SECOND * self.speed, 1)
            self.scene.advance(int(steps))

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self.scene.click(event.pos)
        elif event.type == pygame.MOUSEWHEEL:
            self.scene.view.zoom_by(int(np.sign(event.y)))

    def draw(self, surface: pygame.Surface) -> None:
        self.scene.draw(surface)


class RacePage(Playback):
    explanation = ("Each car drives alone in its own copy of the track, so they pass through each other.",)

    def __init__(self, window: Window, racers: list[Racer]) -> None:
        self.race = RaceScene(racers, View())
        self.race.view.follow = self.race.prefers_following
        super().__init__(window, self.race)

    def controls(self) -> list[Control | Readout]:
        return [
            *self.time_controls(),
            Control("Restart", ("r",), "start again", self.race.restart),
            *self.view_controls(),
        ]


class _DriveScene(RaceScene):
    """The player is racer 0, and is followed unless another is clicked."""

    best_lap = np.inf

    def followed(self, leader: int) -> int:
        return self.chosen or 0

    def advance(self, steps: int) -> None:
        super().advance(steps)
        self.best_lap = min(self.best_lap, self.racers[0].info["lap_time"] or np.inf)

    def figures(self, racer: Racer, now: Snapshot) -> dict[str, str]:
        return super().figures(racer, now) | (
            {"your best lap": f"{self.best_lap:.2f} s"} if self.best_lap < np.inf else {}
        )


class DrivePage(Playback):
    explanation = (
        "Up: gas.  Down: brake, then reverse.  Left and Right: steer.",
        "The clock starts with your first key. Touching anything ends the drive.",
    )
    _PEDALS = (pygame.K_UP, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_DOWN)  # in the order of "buttons"

    def __init__(self, window: Window, world: World, ghost: Driver | None) -> None:
        endless = world.changed({"laps": None, "time_limit": 86_400, "stall_steps": None, "random_start": False})
        self.held: set[int] = set()
        self._started = False
        player = endless.changed({"actions": "buttons", "observe": ["velocity", "steering"]}).make(split="test")
        racers = [Racer("you", player, self._press, theme.RACERS[0])]
        racers += [racer_in(endless, ghost, _GHOST)] if ghost else []
        self.drive = _DriveScene(racers, View(follow=True, rays="off", panels=False))
        super().__init__(window, self.drive)
        window.notify("Drive with the arrow keys.")

    def _press(self, observation: np.ndarray) -> np.ndarray:
        """A key is all or nothing, so steering lets go at the angle that the tyres can hold at this speed."""
        gas, left, right, brake = (key in self.held for key in self._PEDALS)
        car = self.drive.racers[0].env.unwrapped.config.car
        speed, angle = observation[0] * car.top_speed, observation[2] * car.max_steering
        most = 9.0 * car.grip * car.wheelbase / max(speed**2, 1e-3)
        return np.array([gas, left and angle < most, right and -angle < most, brake], np.int8)

    def restart(self) -> None:
        self.drive.restart()
        self._started = False

    def controls(self) -> list[Control | Readout]:
        return [self.time_controls()[0], Control("Restart", ("r",), "start again", self.restart), *self.view_controls()]

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN and event.key in self._PEDALS:
            self.held.add(event.key)
            self._started = True
        elif event.type == pygame.KEYUP:
            self.held.discard(event.key)
        elif event.type == pygame.WINDOWFOCUSLOST:
            self.held.clear()
        super().handle(event)

    def update(self, seconds: float) -> None:
        if self._started:
            super().update(seconds)
        if not self.drive.racers[0].running:
            self.window.notify(
                "Crashed. R starts again." if self.drive.racers[0].info["crashed"] else "Finished. R starts again."
            )
