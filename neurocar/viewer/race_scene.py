"""A few named drivers on one track, each in an environment of its own, so that their sensors may differ."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pygame

from neurocar.drivers import Driver
from neurocar.viewer import theme
from neurocar.viewer.cards import Standing, draw_standings, shortened, stacked
from neurocar.viewer.network_card import NetworkCard
from neurocar.viewer.scene import Scene, View, draw_figures
from neurocar.worlds import World
from neurocar_base.errors import InputError
from neurocar_env import Snapshot, draw_plate, draw_text, text_image
from trainers import TEST_SEED, Champion

MOST_RACERS = 40
# What makes a driver its own; everything else about the race comes from the first driver's world.
_OWN_OPTIONS = ("rays", "ray_range", "observe", "actions", "car")


@dataclass
class Racer:
    name: str
    env: Any
    policy: Callable[[np.ndarray], Any]
    colour: tuple[int, int, int]

    def reset(self, seed: int) -> None:
        self.observation, self.info = self.env.reset(seed=seed)
        self.running = True

    def step(self) -> None:
        if self.running:
            self.observation, _, terminated, truncated, self.info = self.env.step(self.policy(self.observation))
            self.running = not (terminated or truncated)

    def status(self, now: Snapshot) -> str:
        if now.finished[0]:
            return f"{now.seconds[0]:.2f} s"
        ending = "" if self.running else "crashed at " if self.info["crashed"] else "stopped at "
        return f"{ending}{now.distance[0]:.0f} m"


def racer_in(world: World, driver: Driver, colour: tuple[int, int, int]) -> Racer:
    driver.world.require_ours("a picture")
    shared = {key: value for key, value in world.options.items() if key not in _OWN_OPTIONS}
    own = {key: value for key, value in driver.world.options.items() if key in _OWN_OPTIONS}
    return Racer(driver.name, World(world.id, {**shared, **own}).make(split="test"), driver.champion, colour)


def line_up(drivers: list[Driver]) -> list[Racer]:
    if len(drivers) > MOST_RACERS:
        raise InputError(f"a race takes at most {MOST_RACERS} drivers, not {len(drivers)}")
    return [
        racer_in(drivers[0].world, driver, theme.RACERS[index % len(theme.RACERS)])
        for index, driver in enumerate(drivers)
    ]


class RaceScene(Scene):
    """Racers pass through each other."""

    def __init__(self, racers: list[Racer], view: View) -> None:
        super().__init__(view, racers[0].env.unwrapped.track)
        self.racers, self._cards = racers, dict[int, NetworkCard]()
        self.restart()

    def restart(self) -> None:
        for racer in self.racers:
            racer.reset(TEST_SEED)

    @property
    def over(self) -> bool:
        return not any(racer.running for racer in self.racers)

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            for racer in self.racers:
                racer.step()

    def _look(self) -> tuple[list[Snapshot], list[int], int]:
        """Every racer's snapshot, their order, and the one to follow."""
        snapshots = [racer.env.unwrapped.snapshot() for racer in self.racers]
        order = sorted(
            range(len(snapshots)),
            key=lambda i: (snapshots[i].seconds[0] if snapshots[i].finished[0] else np.inf, -snapshots[i].distance[0]),
        )
        leader = next((index for index in order if self.racers[index].running), order[0])
        return snapshots, order, self.followed(leader)

    def followed(self, leader: int) -> int:
        return leader if self.chosen is None else self.chosen

    def figures(self, racer: Racer, now: Snapshot) -> dict[str, str]:
        figures = {
            "time": f"{now.seconds[0]:.1f} s",
            "speed": f"{3.6 * now.speed[0]:3.0f} km/h",
            "distance": f"{now.distance[0]:.0f} m",
        }
        if "cars_passed" in racer.info:
            figures["passed"] = str(racer.info["cars_passed"])
        return figures | ({"last lap": f"{now.lap_time[0]:.2f} s"} if now.laps[0] else {})

    def draw_stage(self, surface: pygame.Surface) -> None:
        snapshots, order, followed = self._look()
        now, renderer = snapshots[followed], self.renderer
        camera, poses = (self.view.camera(now, 0, surface.get_size()), np.vstack([one.pose for one in snapshots]))
        renderer.draw_track(surface, camera, now.track_of(0))
        renderer.draw_traffic(surface, camera, now, 0)
        for index in {"off": [], "leader": [followed], "all": order}[self.view.rays]:
            renderer.draw_rays(surface, camera, poses[index : index + 1], self.racers[index].env.unwrapped.ray_ends())
        shown = [
            index for index in order if self.view.wrecks or index == followed or not self.racers[index].info["crashed"]
        ]
        for index in reversed(shown):
            outline = theme.LEADER if index == order[0] and len(order) > 1 else None
            renderer.draw_cars(
                surface, camera, snapshots[index].car, poses[index : index + 1], self.racers[index].colour, outline
            )
        if len(order) > 1:
            self._draw_names(surface, camera.to_pixels(poses[:, :2]), shown, max(camera.scale * now.car.radius, 6))
        if self.view.follow:
            renderer.draw_map(
                surface, now.track_of(0), poses[order[::-1]], [self.racers[index].colour for index in order[::-1]]
            )
        self.make_clickable(surface, camera, poses[shown, :2], np.array(shown))
        draw_figures(surface, self.figures(self.racers[followed], now))
        if len(order) > 1 and not self.view.panels and surface.get_height() >= 300:
            height = min(35 + 22 * len(order), surface.get_height() // 2)
            draw_standings(
                surface,
                pygame.Rect(10, surface.get_height() - height - 10, 250, height),
                self._standings(snapshots, order),
            )

    def _draw_names(self, surface: pygame.Surface, pixels: np.ndarray, shown: list[int], lift: float) -> None:
        """Those in front are named first; a name that would cover a car or a name is left out."""
        taken = [pygame.Rect(x - lift / 2, y - lift / 2, lift, lift) for x, y in np.clip(pixels, -1e4, 1e4)]
        for index in shown:
            name, (x, y) = shortened(self.racers[index].name, 12, 140), np.clip(pixels[index], -1e4, 1e4)
            area = text_image(name, 12).get_rect(midbottom=(x, y - lift - 4)).inflate(10, 2)
            if area.collidelist(taken) < 0:
                taken.append(area)
                draw_plate(surface, area)
                draw_text(surface, name, 12, self.racers[index].colour, center=area.center)

    def _standings(self, snapshots: list[Snapshot], order: list[int]) -> list[Standing]:
        return [
            Standing(self.racers[i].name, self.racers[i].colour, self.racers[i].status(snapshots[i])) for i in order
        ]

    def draw_panel(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        snapshots, order, followed = self._look()
        rows = min(43 + 22 * len(order), area.height // 2)
        standings, network = stacked(area, (rows + 2, area.height - rows - 10))
        draw_standings(surface, standings, self._standings(snapshots, order))
        racer = self.racers[followed]
        if isinstance(racer.policy, Champion):
            if followed not in self._cards:
                self._cards[followed] = NetworkCard(
                    racer.policy, racer.env.unwrapped.observation_labels, racer.env.unwrapped.action_labels
                )
            self._cards[followed].draw(
                surface, network, racer.observation, shortened(f"NETWORK OF {racer.name}", 12, area.width - 60)
            )

    def close(self) -> None:
        for racer in self.racers:
            racer.env.close()
