"""Draws a network at work. Edges are as strong as their signal, and neurons as bright as their value."""

import math

import numpy as np
import pygame

from neurocar.scenes.frames import Network, Wiring
from neurocar.viewer import theme
from neurocar.viewer.painting.cards import draw_card
from neurocar.viewer.painting.pen import Pen

_MOST_EDGES = 160  # the strongest; more would be a smear
_BOLD_SIGNAL = 0.6  # of the strongest
_LABEL_HEIGHT = 11
_LABEL_WIDTH = 90
_LEGEND = "Orange is +, blue is \N{MINUS SIGN}. Lines: signals. Rims: biases."


def draw_network(pen: Pen, area: pygame.Rect, network: Network) -> None:
    """Draw a card with the inputs on the left and the controls on the right. Many rays are drawn as a ring."""
    inside, wiring, margin = draw_card(pen, area, network.title, _LEGEND), network.wiring, pen.px(_LABEL_WIDTH)
    size = max(inside.width - 2 * margin, 20), inside.height
    pixels = wiring.places * size + (inside.x + margin, inside.y)
    radii = np.clip(0.42 * inside.height / wiring.column_sizes, 1, 7 * pen.scale)
    captions = _curl_rings(pen, wiring, pixels, radii, inside)
    _draw_edges(pen, network, pixels)
    _draw_nodes(pen, network, pixels, radii)
    for caption, centre in captions:
        pen.text(caption, 11, theme.MUTED, center=centre)

    in_rings = {node for ring in wiring.rings for node in ring.nodes}
    named = [node for node in range(len(wiring.input_labels)) if node not in in_rings]
    room = inside.height * (1 - sum(ring.share for ring in wiring.rings))
    for node in named[:: max(math.ceil(len(named) * pen.px(_LABEL_HEIGHT) / max(room, 1)), 1)]:  # or name every few
        label = pen.shortened(wiring.input_labels[node], 11, margin - pen.px(6))
        pen.text(label, 11, theme.MUTED, midright=(pixels[node, 0] - pen.px(11), pixels[node, 1]))
    _draw_controls(pen, network, pixels[-len(network.controls) :])


def _curl_rings(
    pen: Pen, wiring: Wiring, pixels: np.ndarray, radii: np.ndarray, inside: pygame.Rect
) -> list[tuple[str, tuple[float, float]]]:
    """Move each ring's nodes to their rays' bearings, with ahead at the top. Return each ring's name and middle."""
    captions = []
    for ring in wiring.rings:
        radius = min(0.43 * ring.share * inside.height, pen.px(_LABEL_WIDTH) / 2)
        centre = inside.x + pen.px(_LABEL_WIDTH) - radius, pixels[ring.nodes, 1].mean()
        pixels[ring.nodes] = centre - radius * np.column_stack([np.sin(ring.bearings), np.cos(ring.bearings)])
        radii[ring.nodes] = np.clip(0.45 * radius * np.ptp(ring.bearings) / len(ring.nodes), 1.5, 4 * pen.scale)
        captions.append((ring.name, centre))
    return captions


def _draw_edges(pen: Pen, network: Network, pixels: np.ndarray) -> None:
    wiring = network.wiring
    signals = wiring.weights * network.values[wiring.sources]
    edges = np.argsort(np.abs(signals))[-_MOST_EDGES:]
    signals = signals[edges] / max(np.abs(signals).max(initial=0), 1e-9)
    starts = pixels[wiring.sources[edges]].tolist()
    ends = pixels[wiring.targets[edges]].tolist()
    widths = np.where(np.abs(signals) > _BOLD_SIGNAL, pen.px(2), 1).tolist()
    for start, end, colour, width in zip(starts, ends, _lit(signals, floor=0.1), widths, strict=True):
        pygame.draw.aaline(pen.surface, colour, start, end, width)


def _draw_nodes(pen: Pen, network: Network, pixels: np.ndarray, radii: np.ndarray) -> None:
    biases = network.wiring.biases
    rims = [None] * len(network.wiring.input_labels) + _lit(biases / max(np.abs(biases).max(), 1e-9), floor=0.25)
    for centre, radius, colour, rim in zip(
        pixels.tolist(), radii.tolist(), _lit(network.values, 0.15), rims, strict=True
    ):
        if radius > 4 * pen.scale:
            pygame.draw.aacircle(pen.surface, rim or theme.MUTED, centre, radius + (pen.px(3) if rim else 1))
            pygame.draw.aacircle(pen.surface, theme.CARD, centre, radius + bool(rim))
        elif rim and radius > 2:
            pygame.draw.aacircle(pen.surface, rim, centre, radius + 1)
        pygame.draw.aacircle(pen.surface, colour, centre, radius)


def _draw_controls(pen: Pen, network: Network, pixels: np.ndarray) -> None:
    px = pen.px
    for (x, y), label, control in zip(
        pixels.tolist(), network.wiring.output_labels, network.controls.tolist(), strict=True
    ):
        if network.are_buttons:
            lamp = pygame.Rect(x + px(14), y - px(9), px(74), px(18))
            pygame.draw.rect(pen.surface, theme.SUCCESS if control else theme.RULE, lamp, border_radius=px(9))
            pen.text(label, 11, theme.PANEL if control else theme.MUTED, control, center=lamp.center)
        else:
            pen.text(label, 11, bottomleft=(x + px(15), y + 1))
            pen.text(f"{control:+.2f}", 11, theme.MUTED, topleft=(x + px(15), y - 1))


def _lit(values: np.ndarray, floor: float) -> list[list[int]]:
    """Return a colour for each value by its sign. Toward zero it fades, down to `floor` of its strength."""
    strength = floor + (1 - floor) * np.minimum(np.abs(values), 1)[:, None]
    pure = np.where(values[:, None] >= 0, theme.POSITIVE, theme.NEGATIVE)
    return (pure * strength + np.array(theme.CARD) * (1 - strength)).astype(int).tolist()
