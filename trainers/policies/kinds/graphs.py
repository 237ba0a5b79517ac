"""Networks of any feed-forward shape, as NEAT grows them."""

from typing import Self

import numpy as np

from neurocar_base.errors import InputError
from trainers.archive import State
from trainers.policies.forward import Forward
from trainers.policies.layout import MAX_NEURONS, Layout
from trainers.policies.networks import Graph, KernelFields, Networks, Rows

_EDGE_COST = 8  # an edge's work, in weights of a dense network


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return `range(start, start + count)` for each pair, end to end."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


class Graphs(Networks):
    """Feed-forward networks with the same inputs and outputs, and each its own neurons and edges.

    Args:
        layout: their inputs and outputs.
        joined: the arrays of all their graphs, end to end. Nothing is checked.
        counts: for each network, its number of neurons and of edges.
    """

    tag = "graphs"

    def __init__(self, layout: Layout, joined: Graph, counts: np.ndarray) -> None:
        self.layout, self._all, self._counts = layout, joined, counts
        self._starts = np.cumsum(counts, axis=0) - counts

    def __len__(self) -> int:
        return len(self._counts)

    def take(self, rows: Rows) -> "Graphs":
        rows = np.asarray(rows, int)
        starts, counts = self._starts[rows], self._counts[rows]
        neurons, edges = map(_ranges, starts.T, counts.T)
        return Graphs(self.layout, self._part(neurons, edges), counts)

    def _part(self, neurons: np.ndarray | slice, edges: np.ndarray | slice) -> Graph:
        biases, sources, targets, weights = self._all
        return Graph(biases[neurons], sources[edges], targets[edges], weights[edges])

    def equals(self, other: Networks) -> bool:
        return isinstance(other, Graphs) and all(map(np.array_equal, self.arrays().values(), other.arrays().values()))

    def graph(self, row: int) -> Graph:
        return self._part(*map(slice, self._starts[row], self._starts[row] + self._counts[row]))

    def diversity(self) -> float:
        """Return the mean standard deviation of the weights from inputs to outputs. An absent edge counts as 0."""
        inputs, outputs = self.layout.inputs, len(self.layout.outputs)
        direct = np.zeros((len(self), outputs, inputs))
        _, sources, targets, weights = self._all
        rows = np.repeat(np.arange(len(self)), self._counts[:, 1])
        output = targets - (self._counts[rows, 0] - outputs)
        chosen = (sources < inputs) & (output >= 0)
        direct[rows[chosen], output[chosen], sources[chosen]] = weights[chosen]
        return float(direct.std(axis=0).mean())

    def forward(self, count: int | None = None, *, traced: bool = False) -> Forward:
        count = count or len(self)
        return Forward(self.layout, count, self._fields(count), _EDGE_COST * self.layout.weight_count, traced)

    def rollout_fields(self) -> KernelFields:
        return self._fields(len(self))

    def _fields(self, count: int) -> KernelFields:
        biases, sources, targets, weights = self._all
        neurons, edges = self._counts.T
        if neurons.max() + self.layout.inputs > MAX_NEURONS:
            raise InputError(f"a network has grown past the limit of {MAX_NEURONS} inputs and neurons")
        firsts = self._starts[:, 0]
        overall_targets = targets + np.repeat(firsts, edges)
        return {
            "first_neuron": np.resize(firsts, count).astype(np.int32),
            "end_neuron": np.resize(firsts + neurons, count).astype(np.int32),
            "biases": biases.astype(np.float32),
            "first_edge": np.searchsorted(overall_targets, np.arange(len(biases) + 1)).astype(np.int32),
            "sources": sources.astype(np.int32),
            "weights": weights.astype(np.float32),
        }

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self._all._asdict(), "counts": self._counts}

    @classmethod
    def from_arrays(cls, layout: Layout, arrays: State) -> Self:
        if layout.recurrent:
            raise ValueError("a NEAT network has no memory")
        _, sources, targets, _ = joined = Graph(*(arrays[name] for name in Graph._fields))
        counts = arrays["counts"].reshape(-1, 2)
        hidden, edges = counts[:, 0] - len(layout.outputs), counts[:, 1]
        shaped = [part.shape for part in joined] == [(counts[:, 0].sum(),)] + 3 * [(edges.sum(),)]
        are_integers = counts.dtype.kind == sources.dtype.kind == targets.dtype.kind == "i"
        if not (shaped and are_integers and min(hidden.min(), edges.min()) >= 0):
            raise ValueError("a network's arrays do not match")
        owners = np.repeat(np.arange(len(counts)), edges)
        feeds_forward = (sources >= 0) & (sources < layout.inputs + np.minimum(targets, hidden[owners]))
        ascending = (np.diff(targets, prepend=0) >= 0) | (np.diff(owners, prepend=0) > 0)
        if not (feeds_forward & ascending & (targets >= 0) & (targets < counts[owners, 0])).all():
            raise ValueError("a network's edges are out of order")
        return cls(layout, joined, counts)
