"""One network at work: edges as strong as their signal, neurons lit as they fire."""

from typing import Any

import numpy as np
import pygame

from neurocar.viewer import theme
from neurocar.viewer.cards import draw_card
from neurocar_env import draw_text
from trainers import Champion

_MOST_EDGES = 260  # the strongest; more would be a smear
_LABEL_HEIGHT = 12


def _lit(values: np.ndarray, floor: float = 0.0) -> list[Any]:
    """Colours by sign, fading into the card toward zero."""
    strength = floor + (1 - floor) * np.minimum(np.abs(values), 1)[:, None]
    return (
        (
            np.where(values[:, None] >= 0, theme.POSITIVE, theme.NEGATIVE) * strength
            + np.array(theme.CARD) * (1 - strength)
        )
        .astype(int)
        .tolist()
    )


class NetworkCard:
    def __init__(self, brain: Champion, input_labels: list[str], output_labels: list[str]) -> None:
        self._brain, self._graph = brain, brain.graph()
        self._inputs, self._outputs = input_labels, output_labels
        # A neuron's column is one past its deepest source's; the outputs share the last.
        count, graph = len(input_labels), self._graph
        depth = np.concatenate([np.zeros(count, int), np.ones(len(graph.biases), int)])
        starts = np.searchsorted(graph.targets, np.arange(len(graph.biases) + 1))
        for neuron in range(len(graph.biases)):
            depth[count + neuron] = 1 + depth[graph.sources[starts[neuron] : starts[neuron + 1]]].max(initial=0)
        depth[-len(output_labels) :] = depth[: -len(output_labels)].max() + 1
        self._column_sizes = np.bincount(depth)[depth]
        rank = np.empty(len(depth))
        for column in range(depth.max() + 1):
            rank[depth == column] = np.arange((depth == column).sum())
        self._places = np.column_stack([depth / depth.max(), (rank + 0.5) / self._column_sizes])

    def draw(self, surface: pygame.Surface, area: pygame.Rect, observation: np.ndarray, title: str) -> None:
        inside, graph, count = draw_card(surface, area, title), self._graph, len(self._inputs)
        values = self._brain.neuron_values(observation)[: len(self._places)]
        pixels = self._places * (max(inside.width - 172, 20), inside.height) + (inside.x + 86, inside.y)
        signals = graph.weights * values[graph.sources]
        edges = np.argsort(np.abs(signals))[-_MOST_EDGES:]
        signals = signals[edges] / max(np.abs(signals).max(initial=0), 1e-9)
        ends = zip(pixels[graph.sources[edges]].tolist(), pixels[count + graph.targets[edges]].tolist(), strict=True)
        for (start, end), colour, bold in zip(ends, _lit(signals, 0.1), (np.abs(signals) > 0.6).tolist(), strict=True):
            pygame.draw.aaline(surface, colour, start, end, 1 + bold)
        radii = np.clip(0.42 * inside.height / self._column_sizes, 1, 7).tolist()
        for centre, radius, colour in zip(pixels.tolist(), radii, _lit(values, 0.08), strict=True):
            if radius > 3:
                pygame.draw.aacircle(surface, theme.MUTED, centre, radius + 1)
            pygame.draw.aacircle(surface, colour, centre, radius)

        stride = -(-count * _LABEL_HEIGHT // inside.height)  # with many inputs, name every few
        for row in range(0, count, stride):
            draw_text(surface, self._inputs[row], 11, theme.MUTED, midright=(pixels[row, 0] - 12, pixels[row, 1]))
        self._draw_outputs(
            surface, pixels[-len(self._outputs) :], values[-len(self._outputs) :], self._brain(observation)
        )

    def _draw_outputs(self, surface: pygame.Surface, pixels: np.ndarray, values: np.ndarray, action: Any) -> None:
        kind = self._brain.layout.action
        pressed = np.arange(len(values)) == action if kind == "discrete" else np.ravel(action) > 0
        for (x, y), label, value, is_on in zip(
            pixels.tolist(), self._outputs, np.resize(action, len(values)), pressed, strict=True
        ):
            if kind == "box":
                draw_text(surface, label, 11, bottomleft=(x + 13, y + 1))
                draw_text(surface, f"{value:+.2f}", 11, theme.MUTED, topleft=(x + 13, y - 1))
            else:
                lamp = pygame.Rect(x + 12, y - 9, 74, 18)
                pygame.draw.rect(surface, theme.SUCCESS if is_on else theme.RULE, lamp, border_radius=9)
                draw_text(
                    surface, label, 11, theme.PANEL if is_on else theme.MUTED, bold=bool(is_on), center=lamp.center
                )
