"""Lays out a champion's network for drawing, and reads the values of its nodes."""

import functools
import itertools
import re
from dataclasses import replace

import numpy as np

from neurocar.scenes.frames import Network, Ring, Wiring
from trainers import Champion, Labels

_RAY_LABEL = re.compile(r"(\w+) (-?[\d.]+)\N{DEGREE SIGN}")
_RING_NAMES = {"ray": "rays", "hit": "hits", "near": "nearness"}
_LEAST_RING = 12  # rays
_RING_ROWS = 7  # a ring takes the room of so many other inputs
_MOST_RAYS = 128  # of a denser scan, only `_THINNED_RAYS` are kept
_THINNED_RAYS = 91


@functools.cache
def kept_rays(count: int) -> np.ndarray:
    """Return the numbers of the rays that stand for a scan of this many, in a network's picture and on a page."""
    return np.linspace(0, count - 1, count if count <= _MOST_RAYS else _THINNED_RAYS).round().astype(int)


class NetworkProbe:
    """Computes a network's layout once, and then its values for any observation."""

    def __init__(self, champion: Champion, labels: Labels) -> None:
        self._champion = champion
        self.wiring, self._nodes = _thinned(_wiring_of(champion, labels))

    def look(self, observation: np.ndarray, title: str, memory: np.ndarray | None = None) -> Network:
        """Return the value of each node and the resulting controls. The champion's own memory does not change."""
        action, values = self._champion.peek(observation, memory)
        action, values = np.asarray(action).ravel(), values[self._nodes]
        layout = self._champion.layout
        if layout.action == "discrete":
            controls = np.arange(len(layout.outputs)) + layout.low[0] == action
        elif layout.action == "binary":
            controls = action > 0
        else:
            controls = action
        return Network(title, self.wiring, values, controls, are_buttons=layout.action != "box")


def _thinned(wiring: Wiring) -> tuple[Wiring, np.ndarray]:
    """Return the wiring with each dense ring thinned out, and the nodes that are left. Merged edges add up."""
    count = len(wiring.places)
    dense = [ring for ring in wiring.rings if len(ring.nodes) > _MOST_RAYS]
    stand_in = np.arange(count)
    if not dense:
        return wiring, stand_in
    for ring in dense:
        nearest = np.linspace(0, _THINNED_RAYS - 1, len(ring.nodes)).round().astype(int)
        stand_in[ring.nodes] = ring.nodes[kept_rays(len(ring.nodes))][nearest]
    nodes, renumbered = np.unique(stand_in, return_inverse=True)
    edges, merged = np.unique(renumbered[wiring.targets] * count + renumbered[wiring.sources], return_inverse=True)

    def thinned(ring: Ring) -> Ring:
        kept = kept_rays(len(ring.nodes))
        name = f"{len(ring.nodes):,} {ring.name}" if ring in dense else ring.name
        return Ring(name, renumbered[ring.nodes[kept]], ring.bearings[kept], ring.share)

    labels = list(wiring.input_labels)
    for node in np.concatenate([ring.nodes for ring in dense]):
        labels[node] = _RAY_LABEL.sub(lambda ray: f"{ray[1]} {round(float(ray[2]))}\N{DEGREE SIGN}", labels[node])
    return replace(
        wiring,
        places=wiring.places[nodes],
        column_sizes=wiring.column_sizes[nodes],
        sources=edges % count,
        targets=edges // count,
        weights=np.bincount(merged, wiring.weights),
        rings=tuple(map(thinned, wiring.rings)),
        input_labels=tuple(labels[node] for node in nodes[nodes < len(labels)]),
    ), nodes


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
