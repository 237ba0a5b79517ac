"""Draws a step of a breeding: how one generation became the next."""

import numpy as np
import pygame

from neurocar.scenes.breeding_steps import STEPS, BreedingFrame, Genes, Pick
from neurocar.scenes.colours import ELITE
from neurocar.viewer import theme
from neurocar.viewer.painting.cards import GAP, draw_card, stacked
from neurocar.viewer.painting.pen import Pen
from neurocar_base.colours import hue_colours

_MOST_GENES = 150
_NAME_WIDTH = 170


def draw_breeding(pen: Pen, frame: BreedingFrame) -> None:
    """Cover the pen's surface with the steps' names, this step's explanation, the ranking and the genes."""
    px, area = pen.px, pen.surface.fill(theme.PANEL)
    x = pen.text(f"Breeding generation {frame.generation + 1}", 22, bold=True, midleft=(px(18), px(30))).right + px(30)
    for number, name in enumerate(STEPS):
        is_now = number == frame.step
        x = pen.text(
            f"{number + 1} {name}", 15, theme.BEST if is_now else theme.MUTED, is_now, midleft=(x, px(32))
        ).right
        x += px(22)
    pen.paragraph(frame.explanation, 16, theme.TEXT, pygame.Rect(px(18), px(56), area.width - px(36), 0))
    top = px(112)
    ranking, genes = stacked(pen, pygame.Rect(0, top, area.width, max(area.height - top, 4 * GAP)), (1, 1.1))
    _draw_ranking(pen, ranking, frame)
    _draw_genes(pen, genes, frame.genes)


def _draw_ranking(pen: Pen, area: pygame.Rect, frame: BreedingFrame) -> None:
    caption = "A bar for each car, from the fittest to the least fit, in its family's colour."
    inside = draw_card(pen, area, f"FITNESS IN GENERATION {frame.generation}", caption)
    plot = pygame.Rect(inside.x + pen.px(40), inside.y + pen.px(44), inside.width - pen.px(44), 0)
    plot.height = max(inside.bottom - plot.y, 1)
    fitness = np.nan_to_num(frame.fitness, neginf=0, posinf=0)
    low, high = min(fitness.min(), 0), max(fitness.max(), 1e-9)
    edges = np.linspace(plot.left, plot.right, len(fitness) + 1).round().astype(int).tolist()
    tops = (plot.bottom - 2 - (fitness - low) / (high - low) * (plot.height - 2)).round().tolist()
    picked = {pick.rank for pick in frame.picks}
    for rank, colour in enumerate(hue_colours(frame.hues).tolist()):
        shade = pygame.Color(colour).lerp(theme.CARD, 0.65 * (bool(picked) and rank not in picked))
        width = edges[rank + 1] - edges[rank]
        pen.surface.fill(shade, (edges[rank], tops[rank], max(width - (width > 3), 1), plot.bottom - tops[rank]))
    for value, y in ((high, plot.top), (low, plot.bottom)):
        pen.text(f"{value:.0f}", 11, theme.MUTED, midright=(plot.left - pen.px(6), y))
    taken: list[pygame.Rect] = []
    for pick in frame.picks:
        _draw_pick(pen, pick, ((edges[pick.rank] + edges[pick.rank + 1]) / 2, tops[pick.rank]), inside, taken)


def _draw_pick(pen: Pen, pick: Pick, top: tuple[float, float], inside: pygame.Rect, taken: list[pygame.Rect]) -> None:
    colour = theme.PARENTS[pick.parent] if pick.parent is not None else ELITE
    pygame.draw.aacircle(pen.surface, colour, (top[0], top[1] - pen.px(6)), pen.px(4), 0 if pick.label else 1)
    if not pick.label:
        return
    label = pygame.Rect(0, 0, pen.width(pick.label, 13, True), pen.px(18)).move_to(
        midbottom=(top[0], top[1] - pen.px(12))
    )
    label.clamp_ip(inside)
    while label.collidelist(taken) >= 0:
        label.y -= label.height
    taken.append(label)
    pen.text(pick.label, 13, colour, True, topleft=label.topleft)


def _draw_genes(pen: Pen, area: pygame.Rect, rows: tuple[Genes, ...]) -> None:
    count = len(rows[0].values)
    caption = (
        "A gene is one weight or bias of the network. A bar's height is its size, and below the line it is negative."
    )
    shown = f"THE FIRST {_MOST_GENES} OF {count:,} GENES" if count > _MOST_GENES else f"{count} GENES"
    inside = draw_card(pen, area, shown, caption)
    count, height = min(count, _MOST_GENES), inside.height / 3
    edges = np.linspace(inside.x + pen.px(_NAME_WIDTH), inside.right, count + 1).round().astype(int).tolist()
    largest = max(max(np.abs(row.values[:count]).max() for row in rows), 1e-9)
    for number, row in enumerate(rows[:3]):
        middle = inside.y + height * (number + 0.5)
        pen.text(row.name, 14, bold=True, bottomleft=(inside.x, middle))
        pen.text(row.about, 12, theme.MUTED, topleft=(inside.x, middle))
        pygame.draw.line(pen.surface, theme.RULE, (edges[0], middle), (edges[-1], middle))
        for gene in range(count):
            left, width = edges[gene], max(edges[gene + 1] - edges[gene] - pen.px(2), 1)
            rise = 0.45 * height * row.values[gene] / largest
            bar = pygame.Rect(left, middle - max(int(rise), 0), width, max(abs(int(rise)), 2))
            source = ELITE if row.sources is None else theme.PARENTS[row.sources[gene]]
            if row.before is not None and row.before[gene] != row.values[gene]:
                pen.surface.fill(theme.MUTATED, bar)
                was = middle - 0.45 * height * float(np.clip(row.before[gene] / largest, -1, 1))
                pygame.draw.line(pen.surface, source, (left, was), (left + width - 1, was), pen.px(2))
            else:
                pen.surface.fill(source, bar)
