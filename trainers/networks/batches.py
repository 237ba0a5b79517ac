"""Any number of networks with one layout: fully connected, or each with its own graph."""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import aligned_zeros
from trainers.networks.layout import MAX_NEURONS, Layout


class Graph(NamedTuple):
    """Neurons in the order of evaluation, outputs last. Sources count the inputs first, then the neurons."""

    biases: np.ndarray
    sources: np.ndarray  # one for each edge, sorted by target
    targets: np.ndarray  # index into `biases`
    weights: np.ndarray


@dataclass(frozen=True)
class Dense:
    layout: Layout
    weights: np.ndarray  # (networks, layout.weight_count)

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", np.array(self.weights, np.float32, copy=None, ndmin=2))
        if self.weights.shape[1:] != (self.layout.weight_count,):
            raise InputError(
                f"weights have shape {self.weights.shape}; the layout needs (n, {self.layout.weight_count})"
            )

    @classmethod
    def from_layers(cls, layout: Layout, layers: list[tuple[np.ndarray, np.ndarray]]) -> Self:
        """One network, from each layer's (outputs, inputs) matrix and its biases."""
        return cls(layout, np.concatenate([np.column_stack(layer).ravel() for layer in layers]))

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Any) -> "Dense":
        return Dense(self.layout, self.weights[rows])

    def equals(self, other: "Networks") -> bool:
        return isinstance(other, Dense) and np.array_equal(self.weights, other.weights)

    def graph(self, row: int) -> Graph:
        sources, targets, start = [], [], 0
        for fan_in, size in itertools.pairwise(self.layout.sizes):
            sources.append(np.tile(np.append(start + np.arange(fan_in), -1), size))
            targets.append(np.repeat(start + fan_in - self.layout.inputs + np.arange(size), fan_in + 1))
            start += fan_in
        source, target, weights = np.concatenate(sources), np.concatenate(targets), self.weights[row]
        return Graph(weights[source < 0], source[source >= 0], target[source >= 0], weights[source >= 0])

    def diversity(self) -> float:
        """The standard deviation of a weight across the networks, averaged over the weights."""
        return float(self.weights.std(axis=0).mean())

    def kernel_fields(self, count: int) -> dict[str, Any]:
        sizes, stride = np.array(self.layout.sizes, np.int32), self.layout.weight_count * WIDTH
        return {"layers": len(sizes) - 1, "sizes": sizes, "pack_weights": stride * (len(self) > 1)}

    def packed(self, rows: np.ndarray) -> np.ndarray:
        """The weights for whole packs of rows, as the kernel reads them."""
        weights = self.weights[rows if len(self) > 1 else np.zeros(WIDTH, int)]
        packed = aligned_zeros(weights.size, np.float32)
        packed.reshape(-1, weights.shape[1], WIDTH)[:] = weights.reshape(-1, WIDTH, weights.shape[1]).transpose(0, 2, 1)
        return packed

    def to_data(self) -> dict[str, Any]:
        return {"layout": self.layout.model_dump(), "weights": self.weights}


@dataclass(frozen=True)
class Graphs:
    layout: Layout
    graphs: tuple[Graph, ...]

    def __len__(self) -> int:
        return len(self.graphs)

    def take(self, rows: Any) -> "Graphs":
        return Graphs(self.layout, tuple(self.graphs[row] for row in rows))

    def equals(self, other: "Networks") -> bool:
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

    def kernel_fields(self, count: int) -> dict[str, Any]:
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

    def to_data(self) -> dict[str, Any]:
        return {"layout": self.layout.model_dump(), **self._joined()}


Networks: TypeAlias = Dense | Graphs


def networks_from_data(data: dict[str, Any]) -> Networks:
    """The inverse of `to_data`. Compiled code trusts what this returns, so everything is checked."""
    layout = Layout.parse(data["layout"])
    if not (np.isfinite(data["weights"]).all() and np.isfinite(data.get("biases", 0)).all()):
        raise ValueError("a weight is not finite")
    if "counts" not in data:
        return Dense(layout, data["weights"])
    neuron_ends, edge_ends = np.cumsum(data["counts"], axis=0)[:-1].T
    parts = [np.split(data[name], neuron_ends if name == "biases" else edge_ends) for name in Graph._fields]
    graphs = tuple(itertools.starmap(Graph, zip(*parts, strict=True)))
    for biases, sources, targets, weights in graphs:
        hidden = len(biases) - len(layout.outputs)
        shaped = biases.ndim == weights.ndim == 1 and sources.shape == targets.shape == weights.shape
        if not (shaped and hidden >= 0 and sources.dtype.kind == targets.dtype.kind == "i"):
            raise ValueError("a network's arrays do not match")
        feeds_forward = (sources >= 0) & (sources < layout.inputs + np.minimum(targets, hidden))
        if not (feeds_forward & (targets < len(biases)) & (np.diff(targets, prepend=0) >= 0)).all():
            raise ValueError("a network's edges are out of order")
    return Graphs(layout, graphs)
