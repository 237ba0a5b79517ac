"""NEAT's species, and sorting genomes into them by the distance between their genes."""

from dataclasses import dataclass

import numpy as np

from neurocar_base.simd.kernels import per_step
from trainers.evolution.neat.genes import Genes
from trainers.evolution.neat.genomes import Counters, Genome

_VALUE_SHARE = 0.5  # what a difference of 1 in a shared gene adds to a distance; a gene that only one has adds 1


@dataclass
class Species:
    """Genomes that resemble their leader, and compete only with each other."""

    key: int
    last_improved: int  # the generation in which `best_fitness` last rose
    best_fitness: float | None  # of any member so far
    leader: Genome
    members: list[Genome]  # the leader first


class _Distances:
    """Measures from any genome, such as a species' last leader, to the members in some rows of a population."""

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
        # A sum's rounding depends on whose genes lead, so a pair keeps the distance that was measured first.
        if (row := self._rows.get(genome.key)) is not None:
            for other, kept in self._kept.items():
                if not np.isnan(kept[row]):
                    distances[other] = kept[row]
            if keep:
                self._kept[row] = np.full(len(distances), np.nan)
                self._kept[row][among] = distances[among]
        return distances[among]


def speciate(
    species: list[Species],
    genomes: list[Genome],
    genes: tuple[Genes, Genes],
    threshold: float,
    counters: Counters,
    generation: int,
) -> np.ndarray:
    """Give each species a new leader and new members, and return the key of each genome's species.

    The new leader is the genome nearest to the last one.
    Every other genome joins the nearest leader within `threshold`, or else founds a species, which is appended.
    """
    measure = _Distances(genes, {genome.key: row for row, genome in enumerate(genomes)})
    free = np.argsort([genome.key for genome in genomes])
    species.sort(key=lambda one: one.key)
    leaders = {}
    for one in species:
        closest = np.argmin(measure(one.leader, free, keep=True))
        leaders[one.key], free = int(free[closest]), np.delete(free, closest)
    labels, nearest = np.full(len(genomes), -1), np.full(len(genomes), threshold)

    def attract(key: int, among: np.ndarray) -> None:
        distances = measure(genomes[leaders[key]], among)
        closer = distances < nearest[among]
        labels[among[closer]], nearest[among[closer]] = key, distances[closer]

    for key in leaders:
        attract(key, free)
    while len(strays := np.flatnonzero(labels[free] < 0)):
        key, founder = counters.species, int(free[strays[0]])
        counters.species += 1
        species.append(Species(key, generation, None, genomes[founder], []))
        leaders[key], labels[founder] = founder, key
        attract(key, free[strays[0] + 1 :])
    for one in species:
        row = leaders[one.key]
        labels[row], one.leader = one.key, genomes[row]
        one.members = [
            one.leader,
            *(genomes[other] for other in free[labels[free] == one.key].tolist() if other != row),
        ]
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
    """Add the distance from one genome's own genes to those of each row in `among`.

    `slots` has the place of each code among the own genes, or -1. The sum keeps their order. `terms` is scratch space.
    """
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
