"""The genes of a whole population as arrays, and the networks that they describe."""

import functools
import graphlib
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from trainers.evolution.neat.genomes import SPAN, Genome
from trainers.policies.kinds.graphs import Graphs
from trainers.policies.layout import Layout
from trainers.policies.networks import Graph


class Genes(NamedTuple):
    """The neurons, or the edges, of many genomes, end to end."""

    starts: np.ndarray  # where each genome's genes start, and then where the last one's end
    keys: np.ndarray  # a neuron's number, or an edge's link
    values: np.ndarray
    enabled: np.ndarray

    def owners(self) -> np.ndarray:
        """Return the row of the genome that each gene belongs to."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def gather(genomes: Sequence[Genome]) -> tuple[Genes, Genes]:
    """Return the neurons and the edges of these genomes."""
    biases, links = [genome.biases for genome in genomes], [genome.links for genome in genomes]
    keys = _flat(biases, np.int64)
    neurons = Genes(
        np.cumsum([0, *map(len, biases)]), keys, _flat(map(dict.values, biases), float), np.ones(len(keys), bool)
    )
    weights, enabled = (genome.weights for genome in genomes), (genome.enabled for genome in genomes)
    edges = Genes(np.cumsum([0, *map(len, links)]), _flat(links, np.int64), _flat(weights, float), _flat(enabled, bool))
    return neurons, edges


def _flat(parts: Iterable[Iterable[float]], dtype: type) -> np.ndarray:
    return np.fromiter(itertools.chain.from_iterable(parts), dtype)


def to_graphs(layout: Layout, neurons: Genes, edges: Genes) -> Graphs:
    """Return a network for each genome, without its disabled edges."""
    owners, edge_owners = neurons.owners(), edges.owners()[edges.enabled]
    links = edges.keys[edges.enabled]
    sources, targets = links // SPAN, links % SPAN
    inner = np.flatnonzero(sources >= 0)
    # From here on a neuron is known by its place in `neurons`.
    names = owners * SPAN + neurons.keys
    by_name = np.argsort(names, kind="stable")
    names = names[by_name]
    feeders = by_name[np.searchsorted(names, edge_owners[inner] * SPAN + sources[inner])]
    targets = by_name[np.searchsorted(names, edge_owners * SPAN + targets)]

    order = _evaluation_order(neurons, len(layout.outputs), feeders, targets[inner])
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    positions = places - neurons.starts[owners]
    sources = -sources - 1
    sources[inner] = layout.inputs + positions[feeders]
    by_target = np.argsort(places[targets], kind="stable")
    joined = Graph(
        neurons.values[order].astype(np.float32),
        sources[by_target].astype(np.int32),
        positions[targets[by_target]].astype(np.int32),
        edges.values[edges.enabled][by_target].astype(np.float32),
    )
    sizes = np.diff(neurons.starts)
    return Graphs(layout, joined, np.column_stack([sizes, np.bincount(edge_owners, minlength=len(sizes))]))


def _evaluation_order(neurons: Genes, outputs: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Order each genome's neurons: the hidden ones, each after those that feed it, and then the outputs."""
    owners, hidden = neurons.owners(), neurons.keys >= outputs
    order = np.argsort(owners * (outputs + 1) + np.where(hidden, 0, neurons.keys + 1), kind="stable")
    # Only an edge between two hidden neurons can upset that order.
    ranks = np.argsort(order) - neurons.starts[owners]
    sources, targets = sources[hidden[targets]], targets[hidden[targets]]
    pairs = list(zip(ranks[sources].tolist(), ranks[targets].tolist(), strict=True))
    deep, firsts = np.unique(owners[targets], return_index=True)
    starts, sizes = neurons.starts[deep].tolist(), (np.diff(neurons.starts)[deep] - outputs).tolist()
    moved = order.tolist()
    for start, size, (first, end) in zip(
        starts, sizes, itertools.pairwise([*firsts.tolist(), len(pairs)]), strict=True
    ):
        moved[start : start + size] = [moved[start + rank] for rank in _sorted(size, tuple(pairs[first:end]))]
    return np.array(moved)


@functools.lru_cache(maxsize=4096)  # relatives share their shapes
def _sorted(size: int, edges: tuple[tuple[int, int], ...]) -> tuple[int, ...]:
    feeders: dict[int, list[int]] = {neuron: [] for neuron in range(size)}
    for source, target in edges:
        feeders[target].append(source)
    return tuple(graphlib.TopologicalSorter(feeders).static_order())
