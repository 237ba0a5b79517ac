"""Draws the cards of the side panel, the standings, and the strip of figures above the track."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pygame

from neurocar.scenes.frames import Sight, TableRow
from neurocar.viewer import theme
from neurocar.viewer.painting.pen import Pen

GAP = 8  # round a card
HEADER = 54
_CARD_MARGINS = 35  # of a card's height, that are not inside it
_CAPTION_HEIGHT = 16
_STANDING_HEIGHT = 22


def draw_card(pen: Pen, area: pygame.Rect, title: str, caption: str = "") -> pygame.Rect:
    """Draw an empty card, with a line at its foot on how to read it. Returns the room inside."""
    px = pen.px
    pygame.draw.rect(pen.surface, theme.CARD, area, border_radius=px(8))
    width = max(area.width - px(20), 1)
    pen.text(pen.shortened(title, 12, width, True), 12, theme.MUTED, True, topleft=(area.x + px(10), area.y + px(5)))
    if caption:
        pen.text(pen.shortened(caption, 11, width), 11, theme.MUTED, bottomleft=(area.x + px(10), area.bottom - px(5)))
    height = area.height - px(_CARD_MARGINS + _CAPTION_HEIGHT * bool(caption))
    return pygame.Rect(area.x + px(10), area.y + px(27), width, max(height, 1))


def stacked(pen: Pen, area: pygame.Rect, shares: Sequence[float]) -> list[pygame.Rect]:
    """Return rectangles for cards one above the other, with gaps round them."""
    gap = pen.px(GAP)
    edges = area.y + gap + np.cumsum([0, *shares]) / sum(shares) * (area.height - gap)
    return [
        pygame.Rect(area.x + gap, top, area.width - 2 * gap, bottom - top - gap)
        for top, bottom in itertools.pairwise(edges)
    ]


def draw_header(pen: Pen, area: pygame.Rect, figures: Mapping[str, str], place: str = "") -> None:
    """Draw a strip with the name of the place, and labelled values. Those that do not fit are left out."""
    px = pen.px
    pen.surface.fill(theme.PANEL, area)
    right = area.right - px(12)
    if place:
        name = pen.shortened(place, 16, area.width / 4, True)
        right = pen.text(name, 16, theme.MUTED, True, midright=(right, area.centery)).left
    x = area.x + px(14)
    for label, value in figures.items():
        # Widths grow in steps, so that the row does not jitter as digits change.
        width = max(pen.width(label, 11), px(len(value) * 11.5)) + px(18)
        if x + width - px(14) > right:
            return
        pen.text(label, 11, theme.MUTED, topleft=(x, area.y + px(5)))
        pen.text(value, 19, bold=True, topleft=(x, area.y + px(20)))
        x += width


def standings_height(pen: Pen, standings: Sequence[TableRow]) -> int:
    """Return the height in pixels of a card that holds all these standings."""
    return pen.px(_CARD_MARGINS + 1) + pen.px(_STANDING_HEIGHT) * len(standings)


def draw_standings(pen: Pen, area: pygame.Rect, standings: Sequence[TableRow]) -> None:
    """Draw a card with as many of the leading racers as fit."""
    inside, px = draw_card(pen, area, "STANDINGS"), pen.px
    for place, standing in enumerate(standings[: inside.height // px(_STANDING_HEIGHT)]):
        y = inside.y + px(_STANDING_HEIGHT) * place + px(10)
        pen.text(str(place + 1), 13, theme.MUTED, midright=(inside.x + px(16), y))
        pygame.draw.aacircle(pen.surface, standing.colour, (inside.x + px(30), y), px(5))
        status = pen.text(standing.status, 13, theme.MUTED, midright=(inside.right, y))
        pen.text(pen.shortened(standing.name, 13, status.left - inside.x - px(50)), 13, midleft=(inside.x + px(42), y))


def draw_sight(pen: Pen, area: pygame.Rect, sight: Sight) -> None:
    """Draw a card with a car's picture, as large as fits, with square pixels."""
    inside = draw_card(pen, area, sight.title, "Its inputs. The bar at the bottom is its speed.")
    picture = pygame.surfarray.make_surface(np.broadcast_to(sight.pixels, (*sight.pixels.shape[:2], 3)).swapaxes(0, 1))
    place = picture.get_rect().fit(inside)
    pen.surface.blit(pygame.transform.scale(picture, place.size), place)
