"""Anti-aliased text, in the typeface that the widgets use."""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path

import pygame

WHITE = (236, 239, 244)


@functools.cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    pygame.font.init()
    # Fonts do not survive `pygame.quit`, which any program may call.
    pygame.register_quit(_font.cache_clear)
    widgets = importlib.util.find_spec("pygame_gui")
    assert widgets is not None and widgets.origin is not None
    return pygame.font.Font(
        Path(widgets.origin).parent / "data" / f"NotoSans-{'Bold' if bold else 'Regular'}.ttf", size
    )


@functools.lru_cache(maxsize=600)
def text_image(text: str, size: int = 14, colour: tuple[int, ...] = WHITE, bold: bool = False) -> pygame.Surface:
    """Return the text on a clear surface. The surface is shared: do not draw on it."""
    return _font(size, bold).render("".join(filter(str.isprintable, text)), True, colour)


def draw_text(
    surface: pygame.Surface,
    text: str,
    size: int = 14,
    colour: tuple[int, ...] = WHITE,
    bold: bool = False,
    **anchor: float | Sequence[float],
) -> pygame.Rect:
    """Draw text, and return its area. `anchor` is one attribute of a Rect, such as `topleft=(8, 8)`."""
    image = text_image(text, size, colour, bold)
    return surface.blit(image, image.get_rect(**anchor))


def draw_plate(surface: pygame.Surface, area: pygame.Rect, opacity: int = 200) -> None:
    """Draw a dark, rounded backing for text on top of the track."""
    plate = pygame.Surface(area.size, pygame.SRCALPHA)
    pygame.draw.rect(plate, (16, 19, 24, opacity), plate.get_rect(), border_radius=8)
    surface.blit(plate, area)
