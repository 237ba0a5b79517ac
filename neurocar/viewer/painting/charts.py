"""Draws the fitness chart and the lineage chart of a run."""

import numpy as np
import pygame

from neurocar.scenes.frames import Charts
from neurocar.viewer import theme
from neurocar.viewer.painting.cards import draw_card
from neurocar.viewer.painting.pen import Pen
from trainers import lineage_image

_WIDEST_GENERATION = 14
_SUCCESS_SHARE = 0.25  # of the chart's height


def draw_learning_curve(pen: Pen, area: pygame.Rect, charts: Charts) -> None:
    """Draw each generation's best and mean fitness, and below them its share of successes."""
    history, px = charts.history, pen.px
    caption = f"Your last change: {charts.changes[-1].what}" if charts.changes else "Each generation's final scores."
    inside = draw_card(pen, area, "FITNESS", caption)
    right = area.right - px(10)
    for label, colour in ((charts.labels.success, theme.SUCCESS), ("mean", theme.MEAN), ("best", theme.BEST)):
        right = pen.text(label, 11, colour, topright=(right, area.y + px(6))).left - px(10)
    if not history:
        pen.text("after the first generation", 12, theme.MUTED, center=inside.center)
        return

    both = pygame.Rect(
        inside.x + px(34), inside.y + px(4), max(inside.width - px(38), 1), max(inside.height - px(18), 8)
    )
    strip = pygame.Rect(both.x, 0, both.width, _SUCCESS_SHARE * both.height).move_to(bottom=both.bottom)
    plot = pygame.Rect(both.topleft, (both.width, max(strip.top - both.top - px(12), 1)))
    samples = max(min(len(history), plot.width), 2)
    shown = [history[row] for row in np.linspace(0, len(history) - 1, samples).round().astype(int)]
    xs = np.linspace(plot.left, plot.right, samples)
    returns = np.nan_to_num([[row.best_return, row.mean_return] for row in shown], posinf=0, neginf=0).T
    low, high = min(returns.min(), 0), max(returns.max(), 1)

    for y, label, colour in (
        (plot.bottom, f"{low:.0f}", theme.MUTED),
        (plot.top, f"{high:.0f}", theme.MUTED),
        (strip.top, "100%", theme.SUCCESS),
        (strip.bottom, "0%", theme.SUCCESS),
    ):
        pygame.draw.line(pen.surface, theme.RULE, (plot.left, y), (plot.right, y))
        pen.text(label, 10, colour, midright=(plot.left - px(4), y))
    tops = strip.bottom - strip.height * np.array([row.success_share for row in shown])
    pygame.draw.polygon(pen.surface, theme.SUCCESS, [strip.bottomleft, *zip(xs, tops, strict=True), strip.bottomright])
    for change in charts.changes:
        x = plot.left + plot.width * min((change.generation - 1) / max(len(history) - 1, 1), 1)
        pygame.draw.line(pen.surface, theme.CHANGE, (x, both.top), (x, both.bottom))
        pygame.draw.polygon(
            pen.surface, theme.CHANGE, [(x - px(3), both.top - px(4)), (x + px(3), both.top - px(4)), (x, both.top)]
        )
    for values, colour in zip(returns, (theme.BEST, theme.MEAN), strict=True):
        ys = plot.bottom - (values - low) / (high - low) * plot.height
        for nudge in np.arange(0, 1.5 * pen.scale, 0.7):  # smooth lines have no width, so several make a thick one
            pygame.draw.aalines(pen.surface, colour, False, np.column_stack([xs, ys - nudge]).tolist())
    pen.text("1", 10, theme.MUTED, topleft=(plot.left, both.bottom + px(1)))
    pen.text(f"generation {len(history)}", 10, theme.MUTED, topright=(plot.right, both.bottom + px(1)))


def draw_lineage(pen: Pen, area: pygame.Rect, charts: Charts) -> None:
    """Draw a column for each generation, divided among its families."""
    one, several = charts.labels.family, charts.labels.families
    inside = draw_card(pen, area, "LINEAGE", f"A column a generation, and a colour for each {one}.")
    count = len(charts.lineage[-1])
    corner = area.right - pen.px(10), area.y + pen.px(6)
    pen.text(f"{count} {one if count == 1 else several}", 11, theme.MUTED, topright=corner)
    pixels = lineage_image(list(charts.lineage), inside.width, inside.height)
    image = pygame.surfarray.make_surface(pixels[::-1].swapaxes(0, 1))
    width = min(inside.width, pen.px(_WIDEST_GENERATION) * len(charts.lineage))
    pen.surface.blit(pygame.transform.scale(image, (width, inside.height)), inside)
