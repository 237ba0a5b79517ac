"""What windows and videos both show: cars on a track, with an optional side panel."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pygame

from neurocar.viewer import theme
from neurocar_env import Camera, Renderer, Snapshot, Track, draw_plate, draw_text, text_image

RAY_MODES = ("leader", "all", "off")
_PICK_PIXELS = 30
_LONG_TRACK = 1500  # m; beyond this, cars are specks in the whole-track view
_ZOOM_STEP, _ZOOM_LEVELS = 1.25, range(-6, 15)
_TEXT_HEIGHT = 720  # pixels; smaller pictures get smaller figures


@dataclass
class View:
    """The user's choices about what is drawn."""

    follow: bool = False
    zoom_level: int = 0
    rays: str = RAY_MODES[0]
    wrecks: bool = True
    panels: bool = True

    def zoom_by(self, levels: int) -> None:
        self.zoom_level = int(np.clip(self.zoom_level + levels, _ZOOM_LEVELS[0], _ZOOM_LEVELS[-1]))

    @property
    def zoom(self) -> float:
        return _ZOOM_STEP**self.zoom_level

    def camera(self, now: Snapshot, car: int, size: tuple[int, int]) -> Camera:
        zoom = self.zoom
        if self.follow:
            return Camera.following(now, car, size, zoom)
        whole = Camera.whole(now.track_of(car), size, zoom)
        # Zooming in on the whole track closes in on the car, not on the infield.
        pull = max(1 - 1 / zoom, 0)
        return Camera(
            whole.x + pull * (now.pose[car, 0] - whole.x),
            whole.y + pull * (now.pose[car, 1] - whole.y),
            whole.scale,
            size,
        )


class Scene(ABC):
    def __init__(self, view: View, track: Track) -> None:
        self.prefers_following = bool(track.lanes) or track.length > _LONG_TRACK
        self.view, self.renderer = view, Renderer()
        self.chosen: int | None = None  # the car that was clicked; otherwise the leader is followed
        self._targets: list[tuple[np.ndarray, np.ndarray]] = []  # pixels and numbers of the cars last drawn

    @property
    @abstractmethod
    def over(self) -> bool: ...

    @abstractmethod
    def advance(self, steps: int) -> None: ...

    @abstractmethod
    def draw_stage(self, surface: pygame.Surface) -> None: ...

    @abstractmethod
    def draw_panel(self, surface: pygame.Surface, area: pygame.Rect) -> None: ...

    def draw(self, surface: pygame.Surface) -> None:
        width, height = surface.get_size()
        panel = int(np.clip(0.29 * width, 300, 480)) if self.view.panels and width >= 600 and height >= 300 else 0
        self._targets = []
        self.draw_stage(surface.subsurface(0, 0, width - panel, height))
        if panel:
            area = surface.fill(theme.PANEL, (width - panel, 0, panel, height))
            self.draw_panel(surface, area)

    def make_clickable(self, surface: pygame.Surface, camera: Camera, positions: np.ndarray, cars: np.ndarray) -> None:
        seen = camera.sees(positions, 0)
        self._targets.append((camera.to_pixels(positions[seen]) + surface.get_abs_offset(), cars[seen]))

    def click(self, pixel: Sequence[float]) -> None:
        """Follow the car there; a click on nothing goes back to the leader."""
        near = [
            (distance, car)
            for pixels, cars in self._targets
            for distance, car in zip(np.hypot(*(pixels - pixel).T), cars, strict=True)
        ]
        distance, car = min(near, default=(np.inf, 0))
        self.chosen = int(car) if distance <= _PICK_PIXELS else None
        self.view.follow |= self.chosen is not None


def draw_figures(surface: pygame.Surface, figures: dict[str, str]) -> None:
    """A row of labelled values in the top left corner."""
    small, large = (11, 19) if surface.get_height() >= _TEXT_HEIGHT * 0.6 else (9, 13)
    # Widths grow in steps, so that the row does not jitter as digits change.
    widths = [
        max(text_image(label, small).get_width(), len(value) * large * 0.6) + large for label, value in figures.items()
    ]
    while len(widths) > 1 and sum(widths) > surface.get_width() - 30:
        widths.pop()
    draw_plate(surface, pygame.Rect(10, 10, sum(widths) + 6, small + large + 22))
    x = 22.0
    for (label, value), width in zip(figures.items(), widths, strict=False):
        draw_text(surface, label, small, theme.MUTED, topleft=(x, 15))
        draw_text(surface, value, large, bold=True, topleft=(x, 18 + small))
        x += width
