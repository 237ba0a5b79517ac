"""Sorting genomes into species as neat-python's `DefaultSpeciesSet` does, to the last bit, many at a time."""

from collections.abc import Iterator

import numpy as np
from neat.species import Species

from neurocar_base.simd.kernels import per_step
from trainers.evolution.neat.genes import Genes
from trainers.evolution.neat.genomes import Genome

_VALUE_SHARE = 0.5  # what a difference of 1 in a shared gene adds; a gene that only one has adds 1


class _Distances:
    """From the species' old representatives, or from a member of the population, to other members."""

    def __init__(self, genes: tuple[Genes, Genes], rows: dict[int, int]) -> None:
        self._rows = rows
        self._parts = [(part, *np.unique(part.keys, return_inverse=True)) for part in genes]
        self._kept: dict[int, np.ndarray] = {}

    def __call__(self, genome: Genome, among: np.ndarray, *, keep: bool = False) -> np.ndarray:
        distances = np.zeros(len(self._rows))
        neurons = list(genome.biases), list(genome.biases.values()), [True] * len(genome.biases)
        own = neurons, (genome.links, genome.weights, genome.enabled)
        for (part, known, codes), (keys, values, enabled) in zip(self._parts, own, strict=True):
            if len(known):
                found = np.minimum(np.searchsorted(known, keys), len(known) - 1)
                shared = np.flatnonzero(known[found] == keys)
                slots = np.full(len(known), -1)
                slots[found[shared]] = shared
            else:
                slots = codes
            mine = np.array(values, float), np.array(enabled, bool), np.zeros(len(keys))
            _add_distances(distances, among, part.starts, codes, part.values, part.enabled, slots, *mine)
        # A sum's rounding depends on whose genes lead, and the library keeps the first that it finds for a pair.
        if (row := self._rows.get(genome.key)) is not None:
            for other, kept in self._kept.items():
                if not np.isnan(kept[row]):
                    distances[other] = kept[row]
            if keep:
                self._kept[row] = np.full(len(distances), np.nan)
                self._kept[row][among] = distances[among]
        return distances[among]


def speciate(
    species: dict[int, Species],
    genomes: list[Genome],
    genes: tuple[Genes, Genes],
    threshold: float,
    new_keys: Iterator[int],
    generation: int,
) -> np.ndarray:
    """Give each species its members, and found more where none is near. Returns each genome's species."""
    measure = _Distances(genes, {genome.key: row for row, genome in enumerate(genomes)})
    free = np.argsort([genome.key for genome in genomes])
    leaders = {}
    for key in sorted(species):
        closest = np.argmin(measure(species[key].representative, free, keep=True))
        leaders[key], free = int(free[closest]), np.delete(free, closest)
    labels, nearest = np.full(len(genomes), -1), np.full(len(genomes), threshold)

    def attract(key: int, among: np.ndarray) -> None:
        distances = measure(genomes[leaders[key]], among)
        closer = distances < nearest[among]
        labels[among[closer]], nearest[among[closer]] = key, distances[closer]

    for key in leaders:
        attract(key, free)
    while len(strays := np.flatnonzero(labels[free] < 0)):
        key, first = next(new_keys), strays[0]
        species[key], leaders[key] = Species(key, generation), int(free[first])
        labels[free[first]] = key
        attract(key, free[first + 1 :])
    for key, leader in leaders.items():
        labels[leader] = key
        members = [genomes[row] for row in (leader, *free[labels[free] == key].tolist())]
        species[key].update(members[0], {member.key: member for member in members})
    return labels


@per_step
def _add_distances(
    distances: np.ndarray,
    among: np.ndarray,
    starts: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    enabled: np.ndarray,
    slots: np.ndarray,
    own_values: np.ndarray,
    own_enabled: np.ndarray,
    terms: np.ndarray,
) -> None:
    """`slots` has the place of each code among one genome's own genes, or -1. The sum keeps their order."""
    for row in among:
        size, shared = starts[row + 1] - starts[row], 0
        for gene in range(starts[row], starts[row + 1]):
            slot = slots[codes[gene]]
            if slot >= 0:
                shared += 1
                terms[slot] = abs(own_values[slot] - values[gene]) + (own_enabled[slot] != enabled[gene])
        total = 0.0
        for slot in range(len(terms)):
            total += terms[slot] * _VALUE_SHARE
            terms[slot] = 0.0
        distances[row] += (total + (size + len(terms) - 2 * shared)) / max(size, len(terms), 1)
