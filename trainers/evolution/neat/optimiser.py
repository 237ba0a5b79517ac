"""NEAT, from neat-python: species of networks whose topology grows."""

import contextlib
import gc
import itertools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import ClassVar

import neat
import numpy as np
from neat.reporting import ReporterSet
from neat.species import Species

from neurocar_base.errors import InputError
from trainers.archive import State
from trainers.evolution.neat.genes import gather, to_graphs
from trainers.evolution.neat.genomes import (
    BreedingRules,
    Genome,
    NEATSettings,
    genome_from_data,
    genome_to_data,
    graph_to_data,
)
from trainers.evolution.neat.species import speciate
from trainers.evolution.optimiser import Optimiser
from trainers.evolution.population import Population
from trainers.global_random import borrowed_generators
from trainers.policies.layout import Layout
from trainers.policies.networks import Networks
from trainers.settings.config import TrainConfig

_THRESHOLD_STEP = 1.06
_GOLDEN = 0.618033988749895


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Genomes hold no cycles, yet making thousands sets off searches for them that take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Reproduction(neat.DefaultReproduction):
    def _adjust_spawn_exact(self, spawn_amounts: list[int], pop_size: int, min_species_size: int) -> list[int]:
        """Even out the total. The library's own raises when one pass over the species is not enough."""
        amounts = list(spawn_amounts)
        while surplus := sum(amounts) - pop_size:
            amounts[amounts.index(max(amounts))] -= 1 if surplus > 0 else -1
        return amounts


class NEAT(Optimiser):
    """Networks start with no hidden neuron and grow, and compete within their species."""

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
        super().__init__(layout.model_copy(update={"hidden": ()}), config, start)
        self._shape = layout.inputs, len(layout.outputs)
        self._species = SimpleNamespace(species={})  # all that the library's reproduction needs of a species set
        self._genomes: dict[int, Genome] = {}
        # The library's counters, kept here as plain numbers between generations.
        self._counters = {"genome": 1, "node": len(layout.outputs), "species": 1, "innovation": 0}
        self._threshold = 1.9 * self.config.network.init_scale

    def first(self) -> Population:
        return self._advance(previous=None)

    def breed(self, population: Population, fitness: np.ndarray) -> Population:
        finite = fitness[np.isfinite(fitness)] if np.isfinite(fitness).any() else np.zeros(1)
        scores = np.clip(fitness, finite.min() - 1, finite.max() + 1).astype(float)
        for genome, score in zip(self._genomes.values(), scores.tolist(), strict=True):
            genome.fitness = score
        surplus = len(self._species.species) - min(self.settings.species, self.size // 4)
        self._threshold *= _THRESHOLD_STEP ** float(np.sign(surplus))
        return self._advance(population)

    @_collector_paused()
    def _advance(self, previous: Population | None) -> Population:
        settings, counters = self.settings, self._counters
        if previous is None and self.start is not None:
            seed = graph_to_data(self.start.graph(0), *self._shape)
            counters.update(node=len(seed["nodes"]), innovation=len(seed["edges"]))
        elites = min(settings.elites, self.size - 1)
        patience = SimpleNamespace(
            species_fitness_func="max", max_stagnation=settings.max_stagnation, species_elitism=2
        )
        shares = SimpleNamespace(elitism=elites, survival_threshold=settings.parent_share, min_species_size=1)
        breeder = _Reproduction(shares, ReporterSet(), neat.DefaultStagnation(patience, ReporterSet()))
        breeder.genome_indexer = itertools.count(counters["genome"])
        breeder.innovation_tracker.global_counter = counters["innovation"]
        rules = BreedingRules(self.layout, settings, self.config.network, counters["node"], breeder.innovation_tracker)
        with borrowed_generators(int(self.rng.integers(2**63))):
            if previous is not None:
                self._make_room(elites)
                library = SimpleNamespace(genome_type=Genome, genome_config=rules)
                self._genomes = breeder.reproduce(library, self._species, self.size, self.generation)
            elif self.start is None:
                self._genomes = breeder.create_new(Genome, rules, self.size)
            else:
                keys = itertools.islice(breeder.genome_indexer, self.size)
                self._genomes = {key: genome_from_data({**seed, "key": key}) for key in keys}
                for genome in list(self._genomes.values())[1:]:
                    genome.mutate(rules)
        genomes, species_keys = list(self._genomes.values()), itertools.count(counters["species"])
        genes = gather(genomes)
        species = speciate(self._species.species, genomes, genes, self._threshold, species_keys, self.generation)
        counters.update(
            genome=next(breeder.genome_indexer),
            node=next(rules.node_keys),
            species=next(species_keys),
            innovation=breeder.innovation_tracker.global_counter,
        )
        return self._as_population(to_graphs(self.layout, *genes), species, breeder.ancestors, previous)

    def _make_room(self, elites: int) -> None:
        """Every species that stays needs room for its elites and a child, so the weakest may have to go."""
        by_fitness = sorted(
            self._species.species.values(), key=lambda species: (-max(species.get_fitnesses()), species.key)
        )
        for species in by_fitness[self.size // (elites + 1) :]:
            del self._species.species[species.key]

    def _as_population(
        self,
        networks: Networks,
        species: np.ndarray,
        ancestors: dict[int, tuple[int, ...]],
        previous: Population | None,
    ) -> Population:
        ids = np.array(list(self._genomes))
        parents = np.array([ancestors.get(key) or (-1, -1) for key in self._genomes])
        elites = np.zeros(len(ids), bool)
        if previous is not None:
            _, rows, earlier = np.intersect1d(ids, previous.ids, assume_unique=True, return_indices=True)
            parents[rows], elites[rows] = previous.parents[earlier], True
        return Population(networks, ids, parents, species, species * _GOLDEN % 1, elites)

    def get_state(self) -> State:
        state = super().get_state()
        species = [
            (
                one.key,
                one.last_improved,
                max(one.fitness_history, default=None),
                one.representative.key,
                list(one.members),
            )
            for one in self._species.species.values()
        ]
        genomes = [genome_to_data(genome) for genome in self._genomes.values()]
        return {
            **state,
            "genomes": genomes,
            "species": species,
            "counters": self._counters,
            "threshold": self._threshold,
        }

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._genomes = {genome.key: genome for genome in map(genome_from_data, state["genomes"])}
        self._counters = {name: int(state["counters"][name]) for name in self._counters}
        self._threshold, self._species.species = float(state["threshold"]), {}
        for key, last_improved, best, representative, members in state["species"]:
            species = self._species.species[key] = Species(key, last_improved)
            species.update(self._genomes[representative], {member: self._genomes[member] for member in members})
            species.fitness_history = [] if best is None else [best]
