"""Cards, and the figures and standings that are only text."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pygame

from neurocar.viewer import theme
from neurocar.viewer.frames import Sight, Standing
from neurocar_env import draw_plate, draw_text, text_image

GAP = 8  # pixels round a card
_CARD_MARGINS = 35  # pixels of a card's height that are not inside it
_STANDING_HEIGHT = 22
_LOW_PICTURE = 432  # pixels; a lower one gets smaller figures


def draw_card(surface: pygame.Surface, area: pygame.Rect, title: str) -> pygame.Rect:
    """Draw an empty card, and return the room inside."""
    pygame.draw.rect(surface, theme.CARD, area, border_radius=8)
    draw_text(surface, title, 12, theme.MUTED, bold=True, topleft=(area.x + 10, area.y + 5))
    return pygame.Rect(area.x + 10, area.y + 27, max(area.width - 20, 1), max(area.height - _CARD_MARGINS, 1))


def stacked(area: pygame.Rect, shares: Sequence[float]) -> list[pygame.Rect]:
    """Places for cards one above the other, with gaps round them."""
    edges = area.y + GAP + np.cumsum([0, *shares]) / sum(shares) * (area.height - GAP)
    return [
        pygame.Rect(area.x + GAP, top, area.width - 2 * GAP, bottom - top - GAP)
        for top, bottom in itertools.pairwise(edges)
    ]


def shortened(text: str, size: int, width: int) -> str:
    """`text`, cut to fit `width` pixels."""
    while len(text) > 2 and text_image(text, size).get_width() > width:
        text = text[: len(text) * 7 // 8 - 1] + "\N{HORIZONTAL ELLIPSIS}"
    return text


def draw_figures(surface: pygame.Surface, figures: Mapping[str, str]) -> None:
    """A row of labelled values in the top left corner. Those that do not fit are left out."""
    is_low = surface.get_height() < _LOW_PICTURE
    label_size = 9 if is_low else 11
    value_size = 13 if is_low else 19
    # Widths grow in steps, so that the row does not jitter as digits change.
    widths = [
        max(text_image(label, label_size).get_width(), len(value) * value_size * 0.6) + value_size
        for label, value in figures.items()
    ]
    while len(widths) > 1 and sum(widths) > surface.get_width() - 30:
        widths.pop()
    draw_plate(surface, pygame.Rect(10, 10, sum(widths) + 6, label_size + value_size + 22))
    x = 22.0
    for (label, value), width in zip(figures.items(), widths, strict=False):
        draw_text(surface, label, label_size, theme.MUTED, topleft=(x, 15))
        draw_text(surface, value, value_size, bold=True, topleft=(x, 18 + label_size))
        x += width


def standings_height(standings: Sequence[Standing]) -> int:
    """Of a card that holds them all, in pixels."""
    return _CARD_MARGINS + _STANDING_HEIGHT * len(standings)


def draw_standings(surface: pygame.Surface, area: pygame.Rect, standings: Sequence[Standing]) -> None:
    """A card with as many of the leading racers as fit."""
    inside = draw_card(surface, area, "STANDINGS")
    for place, standing in enumerate(standings[: inside.height // _STANDING_HEIGHT]):
        y = inside.y + _STANDING_HEIGHT * place + 10
        draw_text(surface, str(place + 1), 13, theme.MUTED, midright=(inside.x + 16, y))
        pygame.draw.aacircle(surface, standing.colour, (inside.x + 30, y), 5)
        status = draw_text(surface, standing.status, 13, theme.MUTED, midright=(inside.right, y))
        draw_text(surface, shortened(standing.name, 13, status.left - inside.x - 52), 13, midleft=(inside.x + 42, y))


def draw_sight(surface: pygame.Surface, area: pygame.Rect, sight: Sight) -> None:
    """A card with a car's picture, as large as fits, with square pixels."""
    inside = draw_card(surface, area, shortened(sight.title, 12, area.width - 44))
    picture = pygame.surfarray.make_surface(np.broadcast_to(sight.pixels, (*sight.pixels.shape[:2], 3)).swapaxes(0, 1))
    place = picture.get_rect().fit(inside)
    surface.blit(pygame.transform.scale(picture, place.size), place)
