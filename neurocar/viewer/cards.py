"""The side panel's cards: the charts and the standings."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pygame

from neurocar.viewer import theme
from neurocar_env import draw_text, text_image
from trainers import Metrics, lineage_image

GAP = 8


def draw_card(surface: pygame.Surface, area: pygame.Rect, title: str) -> pygame.Rect:
    """Returns the room inside."""
    pygame.draw.rect(surface, theme.CARD, area, border_radius=8)
    draw_text(surface, title, 12, theme.MUTED, bold=True, topleft=(area.x + 10, area.y + 5))
    return pygame.Rect(area.x + 10, area.y + 27, max(area.width - 20, 1), max(area.height - 35, 1))


def stacked(area: pygame.Rect, shares: Sequence[float]) -> list[pygame.Rect]:
    """Cards one above the other, with gaps round them."""
    edges = area.y + GAP + np.cumsum([0, *shares]) / sum(shares) * (area.height - GAP)
    return [
        pygame.Rect(area.x + GAP, top, area.width - 2 * GAP, bottom - top - GAP)
        for top, bottom in itertools.pairwise(edges)
    ]


def shortened(text: str, size: int, width: int) -> str:
    while len(text) > 2 and text_image(text, size).get_width() > width:
        text = text[: len(text) * 7 // 8 - 1] + "\N{HORIZONTAL ELLIPSIS}"
    return text


def draw_learning_curve(surface: pygame.Surface, area: pygame.Rect, history: list[Metrics]) -> None:
    inside = draw_card(surface, area, "FITNESS")
    right = area.right - 10
    for label, colour in (("finishers", theme.SUCCESS), ("mean", theme.MEAN), ("best", theme.BEST)):
        right = draw_text(surface, label, 11, colour, topright=(right, area.y + 6)).left - 10
    if not history:
        draw_text(surface, "after the first generation", 12, theme.MUTED, center=inside.center)
        return
    plot = pygame.Rect(inside.x + 32, inside.y + 4, max(inside.width - 64, 1), max(inside.height - 20, 1))
    shown = [
        history[row]
        for row in np.linspace(0, len(history) - 1, max(min(len(history), plot.width), 2)).round().astype(int)
    ]
    returns = np.nan_to_num(
        [[row.best_return for row in shown], [row.mean_return for row in shown]], posinf=0, neginf=0
    )
    low, high = min(returns.min(), 0), max(returns.max(), 1)
    xs = np.linspace(plot.left, plot.right, len(shown))

    def points(shares: Any) -> list[Any]:
        return np.column_stack([xs, plot.bottom - np.asarray(shares) * plot.height]).tolist()

    for share in (0, 0.5, 1):
        y = plot.bottom - share * plot.height
        pygame.draw.line(surface, theme.RULE, (plot.left, y), (plot.right, y))
        draw_text(surface, f"{low + share * (high - low):.0f}", 10, theme.MUTED, midright=(plot.left - 4, y))
        draw_text(surface, f"{share:.0%}", 10, theme.SUCCESS, midleft=(plot.right + 4, y))
    pygame.draw.aalines(surface, theme.SUCCESS, False, points([row.success_share for row in shown]))
    for values, colour in zip(returns, (theme.BEST, theme.MEAN), strict=True):
        for nudge in (0, 0.8):
            pygame.draw.aalines(surface, colour, False, points((values - low) / (high - low) + nudge / plot.height))
    draw_text(surface, "1", 10, theme.MUTED, topleft=(plot.left, plot.bottom + 3))
    draw_text(surface, f"generation {len(history)}", 10, theme.MUTED, topright=(plot.right, plot.bottom + 3))


def draw_lineage(surface: pygame.Surface, area: pygame.Rect, lineage: list[np.ndarray]) -> None:
    inside = draw_card(surface, area, "LINEAGE")
    count = len(lineage[-1])
    draw_text(
        surface,
        f"{count} {'family' if count == 1 else 'families'}",
        11,
        theme.MUTED,
        topright=(area.right - 10, area.y + 6),
    )
    image = pygame.surfarray.make_surface(lineage_image(lineage, inside.width, inside.height)[::-1].swapaxes(0, 1))
    surface.blit(pygame.transform.scale(image, (min(inside.width, 14 * len(lineage)), inside.height)), inside)


@dataclass(frozen=True)
class Standing:
    name: str
    colour: tuple[int, int, int]
    status: str


def draw_standings(surface: pygame.Surface, area: pygame.Rect, standings: list[Standing]) -> None:
    inside = draw_card(surface, area, "STANDINGS")
    for place, standing in enumerate(standings[: inside.height // 22]):
        y = inside.y + 22 * place + 10
        draw_text(surface, str(place + 1), 13, theme.MUTED, midright=(inside.x + 16, y))
        pygame.draw.aacircle(surface, standing.colour, (inside.x + 30, y), 5)
        status = draw_text(surface, standing.status, 13, theme.MUTED, midright=(inside.right, y))
        draw_text(surface, shortened(standing.name, 13, status.left - inside.x - 52), 13, midleft=(inside.x + 42, y))
