"""NEAT as an optimiser: the state of a run, and the order of a generation's stages."""

import contextlib
import dataclasses
import gc
from collections.abc import Iterator
from random import Random
from typing import ClassVar

import numpy as np

from neurocar_base.errors import InputError
from trainers.archive import State
from trainers.evolution.neat.genes import gather, to_graphs
from trainers.evolution.neat.genomes import Breeder, Counters, Genome, NEATSettings, graph_to_data
from trainers.evolution.neat.reproduction import next_sizes, offspring, survivors
from trainers.evolution.neat.species import Species, speciate
from trainers.evolution.optimiser import Optimiser
from trainers.evolution.population import NO_PARENTS, Population
from trainers.policies.layout import Layout
from trainers.policies.networks import Networks
from trainers.settings.config import TrainConfig

_FIRST_THRESHOLD = 1.9  # of the distance within a species, as a multiple of network.init_scale
_THRESHOLD_STEP = 1.06  # the factor by which it moves each generation, toward the wanted number of species
_MEMBERS_A_SPECIES = 4  # a small population aims at fewer species, so that each has about this many members
_HUE_STEP = 0.618033988749895  # the golden ratio keeps the hues of consecutive species far apart


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Genomes hold no reference cycles, yet making thousands sets off searches that take a third of the time."""
    with contextlib.ExitStack() as stack:
        if gc.isenabled():  # otherwise the program or another thread has paused it, and decides when it goes on
            stack.callback(gc.enable)
            gc.disable()
        yield


class NEAT(Optimiser):
    """NeuroEvolution of Augmenting Topologies: networks grow from no hidden neuron, and compete within species."""

    table = "neat"
    settings_class = NEATSettings
    settings: NEATSettings
    unused = frozenset({"network.hidden", "network.init", "network.recurrent"})
    family_words = ("species", "species")
    default_population = 150
    least_population = 2
    adjustable: ClassVar[dict[str, str]] = {
        "population": "population",
        "elites": "neat.elites",
        "mutation_rate": "neat.mutation_rate",
        "mutation_strength": "neat.mutation_strength",
    }

    def __init__(self, layout: Layout, config: TrainConfig | None = None, start: Networks | None = None) -> None:
        if layout.recurrent or layout.features:
            raise InputError("NEAT cannot start from a network with memory or convolutions")
        super().__init__(layout.replaced(hidden=()), config, start)
        self._genomes: list[Genome] = []
        self._species: list[Species] = []
        self._counters = Counters(node=len(layout.outputs))
        self._threshold = _FIRST_THRESHOLD * self.config.network.init_scale

    def _breeder(self) -> Breeder:
        rng = Random(int(self.rng.integers(2**63)))
        return Breeder(self.layout, self.settings, self.config.network, self._counters, rng)

    @_collector_paused()
    def first(self) -> Population:
        breeder = self._breeder()
        if self.start is None:
            genomes = [Genome.minimal(breeder) for _ in range(self.size)]
        else:
            start = graph_to_data(self.start.graph(0), self.layout)
            self._counters.node, self._counters.innovation = len(start["nodes"]), len(start["edges"])
            genomes = [Genome.from_data({**start, "key": breeder.new_key()}) for _ in range(self.size)]
            for genome in genomes[1:]:
                genome.mutate(breeder)
        return self._take(genomes, np.full((self.size, 2), NO_PARENTS), np.zeros(self.size, bool))

    @_collector_paused()
    def breed(self, population: Population, fitness: np.ndarray) -> Population:
        finite = fitness[np.isfinite(fitness)] if np.isfinite(fitness).any() else np.zeros(1)
        scores = np.clip(fitness, finite.min() - 1, finite.max() + 1).astype(float)
        for genome, score in zip(self._genomes, scores.tolist(), strict=True):
            genome.fitness = score
        surplus = len(self._species) - min(self.settings.species, self.size // _MEMBERS_A_SPECIES)
        self._threshold *= _THRESHOLD_STEP ** float(np.sign(surplus))

        elites, breeder = min(self.settings.elites, self.size - 1), self._breeder()
        room = self.size // (elites + 1)  # each species needs places for its elites and a child
        self._species = survivors(self._species, room, self.generation, self.settings.max_stagnation)
        bred: dict[Genome, tuple[int, int] | None] = {}
        for species, size in zip(self._species, next_sizes(self._species, self.size, max(elites, 1)), strict=True):
            bred |= offspring(species, size, elites, breeder)

        earlier = dict(zip(self._genomes, population.parents.tolist(), strict=True))
        parents = np.array([keys or earlier[genome] for genome, keys in bred.items()])
        return self._take(list(bred), parents, np.array([keys is None for keys in bred.values()]))

    def _take(self, genomes: list[Genome], parents: np.ndarray, elite: np.ndarray) -> Population:
        """Make these the present genomes, sort them into species, and return them as networks."""
        self._genomes, genes = genomes, gather(genomes)
        labels = speciate(self._species, genomes, genes, self._threshold, self._counters, self.generation)
        ids = np.array([genome.key for genome in genomes])
        return Population(to_graphs(self.layout, *genes), ids, parents, labels, labels * _HUE_STEP % 1, elite)

    def get_state(self) -> State:
        return {
            **super().get_state(),
            "genomes": [genome.to_data() for genome in self._genomes],
            "species": [
                (one.key, one.last_improved, one.best_fitness, one.leader.key, [member.key for member in one.members])
                for one in self._species
            ],
            "counters": dataclasses.asdict(self._counters),
            "threshold": self._threshold,
        }

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._genomes = [Genome.from_data(data) for data in state["genomes"]]
        by_key = {genome.key: genome for genome in self._genomes}
        self._species = [
            Species(key, last_improved, best, by_key[leader], [by_key[member] for member in members])
            for key, last_improved, best, leader, members in state["species"]
        ]
        self._counters = Counters(**{name: int(count) for name, count in state["counters"].items()})
        self._threshold = float(state["threshold"])
