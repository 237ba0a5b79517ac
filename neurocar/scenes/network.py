"""Lays out a champion's network for drawing, and reads the values of its nodes."""

import itertools
import re

import numpy as np

from neurocar.scenes.frames import Network, Ring, Wiring
from trainers import Champion, Labels

_RAY_LABEL = re.compile(r"(\w+) (-?[\d.]+)\N{DEGREE SIGN}")
_RING_NAMES = {"ray": "rays", "hit": "hits", "near": "nearness"}
_LEAST_RING = 12  # rays
_RING_ROWS = 7  # a ring takes the room of so many other inputs


class NetworkProbe:
    """Computes a network's layout once, and then its values for any observation."""

    def __init__(self, champion: Champion, labels: Labels) -> None:
        self._champion = champion
        self.wiring = _wiring_of(champion, labels)

    def look(self, observation: np.ndarray, title: str, memory: np.ndarray | None = None) -> Network:
        """Return the value of each node and the resulting controls. The champion's own memory does not change."""
        action, values = self._champion.peek(observation, memory)
        action, values = np.ravel(action), values[: len(self.wiring.places)]
        layout = self._champion.layout
        if layout.action == "discrete":
            controls = np.arange(len(layout.outputs)) + layout.low[0] == action
        elif layout.action == "binary":
            controls = action > 0
        else:
            controls = action
        return Network(title, self.wiring, values, controls, are_buttons=layout.action != "box")


def _lay_out_inputs(labels: tuple[str, ...]) -> tuple[tuple[Ring, ...], np.ndarray, int]:
    """Return the rings, how far down its column each input is, and how many rows the inputs take."""
    rays = [_RAY_LABEL.fullmatch(label) for label in labels]
    heights, found = np.ones(len(labels)), []
    for name, run in itertools.groupby(range(len(labels)), key=lambda node: (ray := rays[node]) and ray[1]):
        nodes = np.array(list(run))
        if name in _RING_NAMES and len(nodes) >= _LEAST_RING:
            heights[nodes] = _RING_ROWS / len(nodes)
            angles = np.radians([float(ray[2]) for node in nodes if (ray := rays[node])])
            spread = np.linspace(angles.min(), angles.max(), len(nodes))[np.argsort(np.argsort(angles))]
            found.append((_RING_NAMES[name], nodes, spread))
    rings = tuple(Ring(*ring, _RING_ROWS / heights.sum()) for ring in found)
    return rings, (np.cumsum(heights) - heights / 2) / heights.sum(), round(heights.sum())


def _wiring_of(champion: Champion, labels: Labels) -> Wiring:
    graph = champion.graph()
    input_labels = *labels.observations, *(f"memory {number + 1}" for number in range(champion.layout.memory))
    inputs = len(input_labels)
    neurons = len(graph.biases)
    outputs = len(labels.actions)

    # A neuron's column is one past its deepest source's; the outputs share the last.
    columns = np.zeros(inputs + neurons, int)
    first_edges = np.searchsorted(graph.targets, np.arange(neurons + 1))
    for neuron in range(neurons):
        sources = graph.sources[first_edges[neuron] : first_edges[neuron + 1]]
        columns[inputs + neuron] = 1 + columns[sources].max(initial=0)
    columns[-outputs:] = columns[:-outputs].max() + 1

    column_sizes = np.bincount(columns)[columns]
    rows = np.empty(len(columns))
    for column in range(columns.max() + 1):
        rows[columns == column] = np.arange((columns == column).sum())
    downs = (rows + 0.5) / column_sizes
    rings, downs[:inputs], column_sizes[:inputs] = _lay_out_inputs(input_labels)
    return Wiring(
        places=np.column_stack([columns / columns.max(), downs]),
        column_sizes=column_sizes,
        sources=graph.sources,
        targets=inputs + graph.targets,
        weights=graph.weights,
        biases=graph.biases,
        rings=rings,
        input_labels=input_labels,
        output_labels=tuple(labels.actions),
    )
