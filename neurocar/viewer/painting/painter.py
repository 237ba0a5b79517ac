"""A whole frame: its stages, its figures and its side panel."""

from dataclasses import dataclass

import numpy as np
import pygame

from neurocar.viewer import theme
from neurocar.viewer.frames import Charts, Frame, Stage
from neurocar.viewer.painting.cards import GAP, draw_figures, draw_sight, draw_standings, stacked, standings_height
from neurocar.viewer.painting.charts import draw_learning_curve, draw_lineage
from neurocar.viewer.painting.network_card import draw_network
from neurocar.viewer.painting.stage import camera_on, draw_stage
from neurocar.viewer.view import View
from neurocar_env import Camera, Renderer

_PICK_PIXELS = 30
_PANEL_SHARE = 0.29  # of the width
_PANEL_WIDTHS = (300, 480)  # the least and the most
_LEAST_WIDTH_FOR_PANEL = 600
_LEAST_HEIGHT_FOR_CARDS = 300


@dataclass(frozen=True)
class _Pane:
    """Where a stage was painted."""

    stage: Stage
    camera: Camera
    top: int


@dataclass(frozen=True)
class _PaintedCharts:
    charts: Charts
    area: pygame.Rect
    image: pygame.Surface


class Painter:
    """Paints frames. Keep one for all the frames of a scene: it holds the painted ground and charts."""

    def __init__(self) -> None:
        self._renderer = Renderer()
        self._panes: list[_Pane] = []
        self._painted_charts: _PaintedCharts | None = None

    def paint(self, surface: pygame.Surface, frame: Frame, view: View) -> None:
        """Cover `surface` with the frame. A small surface gets no side panel."""
        width, height = surface.get_size()
        cards_fit = height >= _LEAST_HEIGHT_FOR_CARDS
        has_panel = view.panels and cards_fit and width >= _LEAST_WIDTH_FOR_PANEL
        panel_width = int(np.clip(_PANEL_SHARE * width, *_PANEL_WIDTHS)) if has_panel else 0

        scenery = surface.subsurface(0, 0, width - panel_width, height)
        self._paint_stages(scenery, frame.stages, view)
        draw_figures(scenery, frame.figures)
        if has_panel:
            area = surface.fill(theme.PANEL, (width - panel_width, 0, panel_width, height))
            self._paint_panel(surface, area, frame)
        elif len(frame.standings) > 1 and cards_fit and not view.panels:
            card_height = min(standings_height(frame.standings), height // 2)
            draw_standings(scenery, pygame.Rect(10, height - card_height - 10, 250, card_height), frame.standings)

    def car_at(self, pixel: tuple[int, int]) -> int | None:
        """The number of the nearest car in the last frame painted, if one is near this pixel."""
        near: list[tuple[float, int]] = []
        for pane in self._panes:
            for cars in filter(None, (pane.stage.wrecks, *pane.stage.cars)):
                seen = pane.camera.sees(cars.poses[:, :2], 0)
                offsets = pane.camera.to_pixels(cars.poses[seen, :2]) - (pixel[0], pixel[1] - pane.top)
                near += zip(np.hypot(*offsets.T).tolist(), cars.numbers[seen].tolist(), strict=True)
        distance, number = min(near, default=(np.inf, 0))
        return number if distance <= _PICK_PIXELS else None

    def _paint_stages(self, surface: pygame.Surface, stages: tuple[Stage, ...], view: View) -> None:
        width, height = surface.get_size()
        self._panes = []
        for index, stage in enumerate(stages):
            top = height * index // len(stages)
            bottom = height * (index + 1) // len(stages)
            if bottom > top:
                pane = surface.subsurface(0, top, width, bottom - top)
                camera = camera_on(stage, view, pane.get_size())
                draw_stage(pane, self._renderer, camera, stage, with_map=view.follow)
                self._panes.append(_Pane(stage, camera, top))
            if index:
                pygame.draw.line(surface, theme.PANEL, (0, top), (width, top), 3)

    def _paint_panel(self, surface: pygame.Surface, area: pygame.Rect, frame: Frame) -> None:
        if frame.charts:
            network, curve, lineage = stacked(area, (5, 3, 2.2))
            self._paint_charts(surface, curve, lineage, frame.charts)
        else:
            height = min(standings_height(frame.standings) + GAP, area.height // 2)
            standings, network = stacked(area, (height + 2, area.height - height - 10))
            draw_standings(surface, standings, frame.standings)
        if frame.sight:
            draw_sight(surface, network, frame.sight)
        elif frame.network:
            draw_network(surface, network, frame.network)

    def _paint_charts(self, surface: pygame.Surface, curve: pygame.Rect, lineage: pygame.Rect, charts: Charts) -> None:
        """They are slow to draw, and change only once a generation."""
        both = curve.union(lineage)
        painted = self._painted_charts
        if painted and painted.charts is charts and painted.area == both:
            surface.blit(painted.image, both)
            return
        draw_learning_curve(surface, curve, charts.history)
        draw_lineage(surface, lineage, charts.lineage)
        self._painted_charts = _PaintedCharts(charts, both, surface.subsurface(both).copy())
