"""Networks of any feed-forward shape, as NEAT grows them."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from neurocar_base.errors import InputError
from trainers.archive import State
from trainers.policies.forward import Forward
from trainers.policies.layout import MAX_NEURONS, Layout
from trainers.policies.networks import Graph, KernelFields, Networks, Rows

_EDGE_COST = 8  # an edge's work, in weights of a dense network


@dataclass(frozen=True)
class Graphs(Networks):
    """Feed-forward networks with the same inputs and outputs, and each its own neurons and edges."""

    tag = "graphs"

    layout: Layout
    graphs: tuple[Graph, ...]

    def __len__(self) -> int:
        return len(self.graphs)

    def take(self, rows: Rows) -> "Graphs":
        return Graphs(self.layout, tuple(self.graphs[row] for row in rows))

    def equals(self, other: Networks) -> bool:
        return isinstance(other, Graphs) and all(map(np.array_equal, self._joined().values(), other._joined().values()))

    def graph(self, row: int) -> Graph:
        return self.graphs[row]

    def diversity(self) -> float:
        """As for `Dense`, over what all graphs can share: edges from inputs to outputs, 0 where absent."""
        inputs, outputs = self.layout.inputs, len(self.layout.outputs)
        direct = np.zeros((len(self), outputs, inputs))
        for matrix, graph in zip(direct, self.graphs, strict=True):
            output = graph.targets - (len(graph.biases) - outputs)
            chosen = (graph.sources < inputs) & (output >= 0)
            matrix[output[chosen], graph.sources[chosen]] = graph.weights[chosen]
        return float(direct.std(axis=0).mean())

    def _joined(self) -> dict[str, np.ndarray]:
        joined = {
            name: np.concatenate(parts)
            for name, parts in zip(Graph._fields, zip(*self.graphs, strict=True), strict=True)
        }
        return {**joined, "counts": np.array([(len(graph.biases), len(graph.weights)) for graph in self.graphs])}

    def forward(self, count: int | None = None, *, traced: bool = False) -> Forward:
        return Forward(
            self.layout, count or len(self), self._kernel_fields, _EDGE_COST * self.layout.weight_count, traced
        )

    def _kernel_fields(self, rows: np.ndarray, is_first: bool) -> KernelFields:
        if not is_first:
            return {}
        count = len(rows)
        joined = self._joined()
        neurons, edges = joined["counts"].T
        if neurons.max() + self.layout.inputs > MAX_NEURONS:
            raise InputError(f"a network has grown past the limit of {MAX_NEURONS} inputs and neurons")
        ends = np.cumsum(neurons)
        targets = joined["targets"] + np.repeat(ends - neurons, edges)
        return {
            "first_neuron": np.resize(ends - neurons, count).astype(np.int32),
            "end_neuron": np.resize(ends, count).astype(np.int32),
            "biases": joined["biases"].astype(np.float32),
            "first_edge": np.searchsorted(targets, np.arange(ends[-1] + 1)).astype(np.int32),
            "sources": joined["sources"].astype(np.int32),
            "weights": joined["weights"].astype(np.float32),
        }

    def seat_fields(self) -> KernelFields:
        return self._kernel_fields(np.arange(len(self)), is_first=True)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._joined()

    @classmethod
    def from_arrays(cls, layout: Layout, arrays: State) -> Self:
        neuron_ends, edge_ends = np.cumsum(arrays["counts"], axis=0)[:-1].T
        parts = [np.split(arrays[name], neuron_ends if name == "biases" else edge_ends) for name in Graph._fields]
        graphs = tuple(itertools.starmap(Graph, zip(*parts, strict=True)))
        for biases, sources, targets, weights in graphs:
            hidden = len(biases) - len(layout.outputs)
            shaped = biases.ndim == weights.ndim == 1 and sources.shape == targets.shape == weights.shape
            if not (shaped and hidden >= 0 and sources.dtype.kind == targets.dtype.kind == "i"):
                raise ValueError("a network's arrays do not match")
            feeds_forward = (sources >= 0) & (sources < layout.inputs + np.minimum(targets, hidden))
            if not (feeds_forward & (targets < len(biases)) & (np.diff(targets, prepend=0) >= 0)).all():
                raise ValueError("a network's edges are out of order")
        return cls(layout, graphs)
