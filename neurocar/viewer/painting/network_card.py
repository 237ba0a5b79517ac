"""One network at work: edges as strong as their signal, neurons lit as they fire."""

import math

import numpy as np
import pygame

from neurocar.viewer import theme
from neurocar.viewer.frames import Network
from neurocar.viewer.painting.cards import draw_card, shortened
from neurocar_env import draw_text

_MOST_EDGES = 260  # the strongest; more would be a smear
_BOLD_SIGNAL = 0.6  # of the strongest
_LABEL_HEIGHT = 12
_LABEL_WIDTH = 86


def draw_network(surface: pygame.Surface, area: pygame.Rect, network: Network) -> None:
    """A card with the inputs on the left and the controls on the right."""
    inside = draw_card(surface, area, shortened(network.title, 12, area.width - 44))
    size = max(inside.width - 2 * _LABEL_WIDTH, 20), inside.height
    pixels = network.wiring.places * size + (inside.x + _LABEL_WIDTH, inside.y)
    _draw_edges(surface, network, pixels)
    _draw_nodes(surface, network, pixels, inside.height)

    labels = network.wiring.input_labels
    stride = math.ceil(len(labels) * _LABEL_HEIGHT / inside.height)  # with many inputs, name every few
    for row in range(0, len(labels), stride):
        draw_text(surface, labels[row], 11, theme.MUTED, midright=(pixels[row, 0] - 12, pixels[row, 1]))
    _draw_controls(surface, network, pixels[-len(network.controls) :])


def _draw_edges(surface: pygame.Surface, network: Network, pixels: np.ndarray) -> None:
    wiring = network.wiring
    signals = wiring.weights * network.values[wiring.sources]
    edges = np.argsort(np.abs(signals))[-_MOST_EDGES:]
    signals = signals[edges] / max(np.abs(signals).max(initial=0), 1e-9)
    starts = pixels[wiring.sources[edges]].tolist()
    ends = pixels[wiring.targets[edges]].tolist()
    widths = np.where(np.abs(signals) > _BOLD_SIGNAL, 2, 1).tolist()
    for start, end, colour, width in zip(starts, ends, _lit(signals, floor=0.1), widths, strict=True):
        pygame.draw.aaline(surface, colour, start, end, width)


def _draw_nodes(surface: pygame.Surface, network: Network, pixels: np.ndarray, height: int) -> None:
    radii = np.clip(0.42 * height / network.wiring.column_sizes, 1, 7).tolist()
    for centre, radius, colour in zip(pixels.tolist(), radii, _lit(network.values, floor=0.08), strict=True):
        if radius > 3:
            pygame.draw.aacircle(surface, theme.MUTED, centre, radius + 1)
        pygame.draw.aacircle(surface, colour, centre, radius)


def _draw_controls(surface: pygame.Surface, network: Network, pixels: np.ndarray) -> None:
    labels = network.wiring.output_labels
    for (x, y), label, control in zip(pixels.tolist(), labels, network.controls.tolist(), strict=True):
        if network.are_buttons:
            lamp = pygame.Rect(x + 12, y - 9, 74, 18)
            pygame.draw.rect(surface, theme.SUCCESS if control else theme.RULE, lamp, border_radius=9)
            draw_text(surface, label, 11, theme.PANEL if control else theme.MUTED, bold=control, center=lamp.center)
        else:
            draw_text(surface, label, 11, bottomleft=(x + 13, y + 1))
            draw_text(surface, f"{control:+.2f}", 11, theme.MUTED, topleft=(x + 13, y - 1))


def _lit(values: np.ndarray, floor: float) -> list[list[int]]:
    """Colours by sign, fading into the card toward zero, but never below `floor` of their strength."""
    strength = floor + (1 - floor) * np.minimum(np.abs(values), 1)[:, None]
    pure = np.where(values[:, None] >= 0, theme.POSITIVE, theme.NEGATIVE)
    return (pure * strength + np.array(theme.CARD) * (1 - strength)).astype(int).tolist()
