"""The cards that show a run so far."""

from collections.abc import Sequence

import numpy as np
import pygame
from numpy.typing import ArrayLike

from neurocar.viewer import theme
from neurocar.viewer.painting.cards import draw_card
from neurocar_env import draw_text
from trainers import Metrics, lineage_image

_WIDEST_GENERATION = 14  # pixels


def draw_learning_curve(surface: pygame.Surface, area: pygame.Rect, history: Sequence[Metrics]) -> None:
    """Each generation's best and mean fitness, and its share of finishers."""
    inside = draw_card(surface, area, "FITNESS")
    right = area.right - 10
    for label, colour in (("finishers", theme.SUCCESS), ("mean", theme.MEAN), ("best", theme.BEST)):
        right = draw_text(surface, label, 11, colour, topright=(right, area.y + 6)).left - 10
    if not history:
        draw_text(surface, "after the first generation", 12, theme.MUTED, center=inside.center)
        return

    plot = pygame.Rect(inside.x + 32, inside.y + 4, max(inside.width - 64, 1), max(inside.height - 20, 1))
    samples = max(min(len(history), plot.width), 2)
    shown = [history[row] for row in np.linspace(0, len(history) - 1, samples).round().astype(int)]
    best = [row.best_return for row in shown]
    mean = [row.mean_return for row in shown]
    returns = np.nan_to_num([best, mean], posinf=0, neginf=0)
    low = min(returns.min(), 0)
    high = max(returns.max(), 1)

    def draw_line(colour: theme.Colour, shares: ArrayLike) -> None:
        xs = np.linspace(plot.left, plot.right, samples)
        ys = plot.bottom - np.asarray(shares) * plot.height
        pygame.draw.aalines(surface, colour, False, np.column_stack([xs, ys]).tolist())

    for share in (0, 0.5, 1):
        y = plot.bottom - share * plot.height
        pygame.draw.line(surface, theme.RULE, (plot.left, y), (plot.right, y))
        draw_text(surface, f"{low + share * (high - low):.0f}", 10, theme.MUTED, midright=(plot.left - 4, y))
        draw_text(surface, f"{share:.0%}", 10, theme.SUCCESS, midleft=(plot.right + 4, y))
    draw_line(theme.SUCCESS, [row.success_share for row in shown])
    for values, colour in zip(returns, (theme.BEST, theme.MEAN), strict=True):
        for nudge in (0, 0.8):  # smooth lines have no width, so two make a thick one
            draw_line(colour, (values - low) / (high - low) + nudge / plot.height)
    draw_text(surface, "1", 10, theme.MUTED, topleft=(plot.left, plot.bottom + 3))
    draw_text(surface, f"generation {len(history)}", 10, theme.MUTED, topright=(plot.right, plot.bottom + 3))


def draw_lineage(surface: pygame.Surface, area: pygame.Rect, lineage: Sequence[np.ndarray]) -> None:
    """A column for each generation, stacked by founder."""
    inside = draw_card(surface, area, "LINEAGE")
    families = len(lineage[-1])
    caption = "1 family" if families == 1 else f"{families} families"
    draw_text(surface, caption, 11, theme.MUTED, topright=(area.right - 10, area.y + 6))
    pixels = lineage_image(list(lineage), inside.width, inside.height)
    image = pygame.surfarray.make_surface(pixels[::-1].swapaxes(0, 1))
    width = min(inside.width, _WIDEST_GENERATION * len(lineage))
    surface.blit(pygame.transform.scale(image, (width, inside.height)), inside)
