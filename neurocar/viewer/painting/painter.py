"""Paints a whole frame. Its figures, stages and panel each have their own room, so none covers the track."""

from dataclasses import dataclass

import numpy as np
import pygame

from neurocar.scenes.colours import LEADER
from neurocar.scenes.frames import Charts, Frame, Stage
from neurocar.scenes.scene import View
from neurocar.viewer import theme
from neurocar.viewer.painting.cards import (
    GAP,
    HEADER,
    draw_header,
    draw_sight,
    draw_standings,
    stacked,
    standings_height,
)
from neurocar.viewer.painting.charts import draw_learning_curve, draw_lineage
from neurocar.viewer.painting.network_card import draw_network
from neurocar.viewer.painting.pen import Pen, scale_for
from neurocar.viewer.painting.stage import camera_on, draw_stage
from neurocar_env import Camera, Renderer

_PICK_PIXELS = 30
_PANEL_WIDTH = 370
_STANDINGS_WIDTH = 240
_UPRIGHT_PANEL_SHARE = 0.46  # of the height
_LINE = 26
_LEAST_SIDE_FOR_CARDS = 300  # pixels
_LEAST_WIDTH_FOR_PANEL = 600


@dataclass(frozen=True)
class _Pane:
    """Where a stage was painted."""

    stage: Stage
    camera: Camera
    area: pygame.Rect


def _take_top(area: pygame.Rect, height: int) -> pygame.Rect:
    """Cut a strip off the area, which always keeps some of itself."""
    strip = pygame.Rect(area.topleft, (area.width, min(height, area.height // 2)))
    area.update(area.x, strip.bottom, area.width, area.height - strip.height)
    return strip


def _paint_differences(pen: Pen, area: pygame.Rect, text: str) -> None:
    """Write the text on lines taken from the top of `area`. They take at most a third of it."""
    width, most = area.width - pen.px(24), max(area.height // 3 // pen.px(_LINE), 1)
    lines = pen.wrapped(text, 14, width)
    for line in filter(None, [*lines[: most - 1], " ".join(lines[most - 1 :])]):
        strip = pen.surface.fill(theme.CARD, _take_top(area, pen.px(_LINE)))
        pen.text(pen.shortened(line, 14, width), 14, theme.BEST, midleft=(strip.x + pen.px(14), strip.centery))


class Painter:
    """Paints frames. Keep one for all the frames of a scene: it holds the painted ground and charts.

    Attributes:
        panes: where the last frame's stages were painted.
    """

    def __init__(self) -> None:
        self.panes: list[_Pane] = []
        self._renderer = Renderer()
        self._charts_image: tuple[Charts, pygame.Rect, pygame.Surface] | None = None

    def paint(self, surface: pygame.Surface, frame: Frame, view: View, scale: float | None = None) -> None:
        """Cover `surface` with the frame. The panel is at the side, or below in an upright picture, if it fits."""
        pen, rest = Pen(surface, scale or scale_for(surface.get_size())), surface.get_rect()
        is_upright = rest.height > rest.width
        cards_fit = min(rest.size) >= _LEAST_SIDE_FOR_CARDS and (is_upright or rest.width >= _LEAST_WIDTH_FOR_PANEL)
        if frame.title:
            self._paint_title(pen, _take_top(rest, pen.px(96 if is_upright and frame.caption else 56)), frame)
        if cards_fit and (view.panels or len(frame.standings) > 1):
            self._paint_panel(pen, self._cut_panel(pen, rest, frame, view, is_upright), frame, view, is_upright)
        draw_header(pen, _take_top(rest, pen.px(HEADER)), frame.figures, "" if frame.title else frame.place)
        self._paint_stages(pen, rest, frame, view)

    def _cut_panel(self, pen: Pen, rest: pygame.Rect, frame: Frame, view: View, is_upright: bool) -> pygame.Rect:
        if is_upright:
            least = standings_height(pen, frame.standings) + 2 * pen.px(GAP)
            most = round(_UPRIGHT_PANEL_SHARE * rest.height)
            height = most if view.panels else min(least, most)
            rest.height -= height
            return pygame.Rect(rest.bottomleft, (rest.width, height))
        width = pen.px(_PANEL_WIDTH if view.panels else _STANDINGS_WIDTH)
        rest.width -= width
        return pygame.Rect(rest.topright, (width, rest.height))

    def _paint_title(self, pen: Pen, area: pygame.Rect, frame: Frame) -> None:
        """The caption is beside the title, or in a tall strip below it."""
        pen.surface.fill(theme.PANEL, area)
        inside = area.inflate(-pen.px(28), -pen.px(8))
        is_tall = area.height > pen.px(80)
        if is_tall:
            pen.text(frame.caption, 34, theme.BEST, True, bottomleft=inside.bottomleft)
            pen.text(pen.shortened(frame.title, 24, inside.width, True), 24, bold=True, topleft=inside.topleft)
        else:
            caption = pen.text(frame.caption, 34, theme.BEST, True, midright=inside.midright)
            width = caption.left - inside.x - pen.px(16)
            pen.text(pen.shortened(frame.title, 24, width, True), 24, bold=True, midleft=inside.midleft)

    def car_at(self, pixel: tuple[int, int]) -> int | None:
        """Return the number of the nearest car in the last frame painted, if one is near this pixel."""
        near: list[tuple[float, int]] = []
        for pane in self.panes:
            for cars in filter(None, (pane.stage.wrecks, *pane.stage.cars)):
                seen = pane.camera.sees(cars.poses[:, :2], 0)
                offsets = pane.camera.to_pixels(cars.poses[seen, :2]) + pane.area.topleft - pixel
                near += zip(np.hypot(*offsets.T).tolist(), cars.numbers[seen].tolist(), strict=True)
        distance, number = min(near, default=(np.inf, 0))
        return number if distance <= _PICK_PIXELS else None

    def _paint_stages(self, pen: Pen, area: pygame.Rect, frame: Frame, view: View) -> None:
        self.panes = []
        if frame.note is not None:  # its strip is there even while it is empty, so that the track does not jump
            strip = pen.surface.fill(theme.CARD, _take_top(area, pen.px(_LINE)))
            note = pen.shortened(frame.note, 14, strip.width - pen.px(24))
            pen.text(note, 14, LEADER, midleft=(strip.x + pen.px(14), strip.centery))
        if frame.differences:
            _paint_differences(pen, area, frame.differences)
        for index, stage in enumerate(frame.stages):
            top, bottom = (area.y + area.height * edge // len(frame.stages) for edge in (index, index + 1))
            pane = pygame.Rect(area.x, top, area.width, bottom - top)
            if stage.caption:
                strip = pen.surface.fill(theme.PANEL, _take_top(pane, pen.px(_LINE)))
                caption = pen.shortened(stage.caption, 14, strip.width - pen.px(24))
                pen.text(caption, 14, midleft=(strip.x + pen.px(14), strip.centery))
            if pane.height > 0:
                camera = camera_on(stage, view, pane.size)
                draw_stage(Pen(pen.surface.subsurface(pane), pen.scale), self._renderer, camera, stage, view.follow)
                self.panes.append(_Pane(stage, camera, pane))

    def _paint_panel(self, pen: Pen, area: pygame.Rect, frame: Frame, view: View, is_upright: bool) -> None:
        pen.surface.fill(theme.PANEL, area)
        if frame.charts:
            inside, curve, lineage = stacked(pen, area, (4, 3, 1.9) if is_upright else (5, 3.2, 1.9))
            self._paint_charts(pen, curve, lineage, frame.charts)
        else:
            room = area.height // 2 if view.panels else area.height - pen.px(GAP)
            height = min(standings_height(pen, frame.standings) + pen.px(GAP), room)
            standings, inside = stacked(pen, area, (height, max(area.height - pen.px(GAP) - height, 1e-3)))
            draw_standings(pen, standings, frame.standings)
        if frame.sight:
            draw_sight(pen, inside, frame.sight)
        elif frame.network:
            draw_network(pen, inside, frame.network)

    def _paint_charts(self, pen: Pen, curve: pygame.Rect, lineage: pygame.Rect, charts: Charts) -> None:
        """Reuse the charts' image, since they are slow to draw and change only once a generation."""
        both = curve.union(lineage)
        if self._charts_image and self._charts_image[:2] == (charts, both):
            pen.surface.blit(self._charts_image[2], both)
            return
        draw_learning_curve(pen, curve, charts)
        draw_lineage(pen, lineage, charts)
        self._charts_image = charts, both, pen.surface.subsurface(both).copy()
