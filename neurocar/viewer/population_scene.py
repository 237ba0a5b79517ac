"""A whole generation on the track, straight from the trainer."""

import math
from typing import Any

import numpy as np
import pygame

from neurocar.viewer import theme
from neurocar.viewer.cards import draw_learning_curve, draw_lineage, stacked
from neurocar.viewer.network_card import NetworkCard
from neurocar.viewer.scene import Scene, View, draw_figures
from neurocar_base.colours import hue_colours
from neurocar_base.errors import InputError
from neurocar_env import STEPS_PER_SECOND, Snapshot
from trainers import Champion, Evolution, Training

_MOST_DRAWN = 3000


def evolution_of(training: Training) -> Evolution:
    if not isinstance(training.learner, Evolution):
        raise InputError(f"{training.config.algo} has no population to show; use ga, es, cma or neat")
    return training.learner


class PopulationScene(Scene):
    """Shows each member's first scenario, with one view for each group."""

    def __init__(self, training: Training, view: View) -> None:
        self.training, self.evolution = training, evolution_of(training)
        self.evolution.begin()
        super().__init__(view, self._env(0).track)
        self.last_generation = math.inf
        self._card: tuple[object, int, NetworkCard] | None = None
        self._charts: tuple[object, pygame.Surface] | None = None
        self._of_population: tuple[object, float, np.ndarray] | None = None
        self._leader = 0

    def _env(self, group: int) -> Any:
        return self.evolution.rollouts[group].env.unwrapped

    @property
    def over(self) -> bool:
        return self.training.done or self.evolution.generation > self.last_generation

    def advance(self, steps: int) -> None:
        while steps > 0 and not self.over:
            self.evolution.begin()
            before = self.evolution.steps
            if self.training.advance(steps):
                self.chosen = None
            steps -= max(self.evolution.steps - before, 1)

    def _population_facts(self) -> tuple[float, np.ndarray]:
        population = self.evolution.playing
        if self._of_population is None or self._of_population[0] is not population:
            self._of_population = population, population.networks.diversity(), hue_colours(population.hues)
        return self._of_population[1:]

    def draw_stage(self, surface: pygame.Surface) -> None:
        if not self.over:
            self.evolution.begin()
        rollouts, (width, height) = self.evolution.rollouts, surface.get_size()
        snapshots = [self._env(group).snapshot() for group in range(len(rollouts))]
        members = [self.evolution.members(group) for group in range(len(rollouts))]
        firsts = [
            np.flatnonzero((np.diff(rows, prepend=-1) > 0) & rollout.task.wanted)
            for rows, rollout in zip(members, rollouts, strict=True)
        ]
        leads = []
        for group, (now, rows) in enumerate(zip(snapshots, firsts, strict=True)):
            rows = rows if len(rows) else np.zeros(1, int)
            # The leader is the farthest car that is still going.
            lead = int(rows[np.argmax(now.distance[rows] + 1e9 * now.running[rows])])
            leads.append((now.running[lead], now.distance[lead], int(members[group][lead])))
            clicked = np.flatnonzero(members[group] == self.chosen)
            top, bottom = height * group // len(rollouts), height * (group + 1) // len(rollouts)
            if bottom > top:
                pane = surface.subsurface(0, top, width, bottom - top)
                self._draw_group(
                    pane,
                    group,
                    now,
                    rows[:_MOST_DRAWN],
                    members[group],
                    lead,
                    int(clicked[0]) if len(clicked) else lead,
                )
            if group:
                pygame.draw.line(surface, theme.PANEL, (0, top), (width, top), 3)
        self._leader = max(leads)[2]
        alive = sum(now.running[rows].sum() for now, rows in zip(snapshots, firsts, strict=True))
        draw_figures(
            surface,
            {
                "generation": str(self.evolution.generation - (not self.evolution.begun)),
                "alive": f"{alive}/{sum(map(len, firsts))}",
                "best fitness": f"{max(rollout.returns.max() for rollout in rollouts):.0f}",
                "time": f"{max(rollout.steps for rollout in rollouts) / STEPS_PER_SECOND:.1f} s",
                "diversity": f"{self._population_facts()[0]:.2f}",
            },
        )

    def _draw_group(
        self,
        pane: pygame.Surface,
        group: int,
        now: Snapshot,
        rows: np.ndarray,
        members: np.ndarray,
        lead: int,
        followed: int,
    ) -> None:
        renderer, view, track = self.renderer, self.view, now.track_of(followed)
        camera = view.camera(now, followed, pane.get_size())
        colours, elite = self._population_facts()[1][members], self.evolution.playing.elite[members]
        alive = now.running[rows] | now.finished[rows]
        wrecks, going = rows[~alive], rows[alive]
        renderer.draw_track(pane, camera, track)
        if view.wrecks:
            renderer.draw_cars(
                pane,
                camera,
                now.car,
                now.pose[wrecks],
                (colours[wrecks] * 0.25 + np.multiply(theme.WRECK, 0.6)).astype(int),
            )
        renderer.draw_traffic(pane, camera, now, followed)
        if view.rays != "off":
            looking = going if view.rays == "all" else np.array([followed])
            ends = self._env(group).ray_ends(looking)
            renderer.draw_rays(pane, camera, now.pose[looking], ends)
        for cars, outline in (
            (going[~elite[going]], None),
            (going[elite[going]], theme.ELITE),
            ([followed], theme.NEGATIVE),
            ([lead], theme.LEADER),
        ):
            renderer.draw_cars(pane, camera, now.car, now.pose[cars], colours[cars], outline)
        if view.follow:
            renderer.draw_map(pane, track, now.pose[[*going[:300], lead]], [*colours[going[:300]], theme.LEADER])
        clickable = rows if view.wrecks else going
        self.make_clickable(pane, camera, now.pose[clickable, :2], members[clickable])

    def draw_panel(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        network, curve, lineage = stacked(area, (5, 3, 2.2))
        population, rollouts = self.evolution.playing, self.evolution.rollouts
        member = self.chosen if self.chosen is not None and self.chosen < len(population) else self._leader
        group = member % len(rollouts)
        env = self._env(group)
        if self._card is None or self._card[0] is not population or self._card[1] != member:
            card = NetworkCard(Champion(population.networks.take([member])), env.observation_labels, env.action_labels)
            self._card = population, member, card
        observation = rollouts[group].observations[np.argmax(self.evolution.members(group) == member)]
        self._card[2].draw(
            surface,
            network,
            observation,
            "LEADER'S NETWORK" if member == self._leader else f"NETWORK OF CAR {member + 1}",
        )

        both, key = (
            curve.union(lineage),
            (len(self.training.history), len(self.evolution.changes), self.evolution.begun, area.size),
        )
        if self._charts is None or self._charts[0] != key:
            draw_learning_curve(surface, curve, self.training.history)
            draw_lineage(
                surface, lineage, [*self.training.lineage, *([population.families()] if self.evolution.begun else [])]
            )
            self._charts = key, surface.subsurface(both).copy()
        surface.blit(self._charts[1], both)
