"""NEAT, against neat-python."""

import itertools
import random
from types import SimpleNamespace

import neat
import numpy as np
import pytest
from gymnasium import spaces
from neat.reporting import ReporterSet
from neat_library import as_ours, library_config
from support import sized

from trainers import NEAT, Layout, TrainConfig
from trainers.evolution.neat.genes import gather, to_graphs
from trainers.evolution.neat.genomes import Breeder, Counters, Genome, NEATSettings
from trainers.evolution.neat.reproduction import next_sizes, offspring, survivors
from trainers.evolution.neat.species import Species, speciate
from trainers.policies.kinds.graphs import Graphs

LAYOUT = Layout.for_spaces(spaces.Box(-1, 1, (4,)), spaces.Box(-1, 1, (2,)), hidden=())
NETWORK = TrainConfig().network
SIZE, THRESHOLD = 40, 1.5


def score(genomes, generation):
    for genome, fitness in zip(genomes, np.random.default_rng(generation).normal(size=SIZE), strict=True):
        genome.fitness = round(float(fitness), 1)  # with ties


def ours(settings):
    """Yield each generation's genomes, its species' members, and the sizes that the species were given."""
    counters, species, sizes = Counters(node=len(LAYOUT.outputs)), [], None
    for generation in itertools.count():
        breeder = Breeder(LAYOUT, settings, NETWORK, counters, random.Random(generation))
        if generation:
            species = survivors(species, SIZE, generation, settings.max_stagnation)
            sizes = next_sizes(species, SIZE, max(settings.elites, 1))
            pairs = zip(species, sizes, strict=True)
            genomes = [genome for one, size in pairs for genome in offspring(one, size, settings.elites, breeder)]
        else:
            genomes = [Genome.minimal(breeder) for _ in range(SIZE)]
        speciate(species, genomes, gather(genomes), THRESHOLD, counters, generation)
        yield genomes, {one.key: [member.key for member in one.members] for one in species}, sizes
        score(genomes, generation)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"max_stagnation": 2},
        {"add_node_rate": 0.6, "add_edge_rate": 0.9, "delete_node_rate": 0.2, "elites": 1},
        {"mutation_strength": 30, "elites": 0},
        {"delete_edge_rate": 1, "add_edge_rate": 0, "add_node_rate": 0, "mutation_rate": 0, "elites": 0},
    ],
    ids=["default", "stagnating", "growing", "clamped", "withering"],
)
def test_genomes_and_species_are_the_librarys(changes):
    settings = NEATSettings(**changes)
    config = library_config(LAYOUT, settings, NETWORK)
    config.genome_config.node_indexer = itertools.count(len(LAYOUT.outputs))
    stagnation = neat.DefaultStagnation(config.stagnation_config, ReporterSet())
    breeder = neat.DefaultReproduction(config.reproduction_config, ReporterSet(), stagnation)
    species = neat.DefaultSpeciesSet(SimpleNamespace(compatibility_threshold=THRESHOLD), ReporterSet())
    for generation, (genomes, members, sizes) in zip(range(sized(20, 40, 100)), ours(settings), strict=False):

        def compute_spawn(*arguments, sizes=sizes):
            """The library evens out the total in another way, so only that step is taken from ours."""
            rounded = neat.DefaultReproduction.compute_spawn(*arguments)
            assert np.abs(np.subtract(sizes, rounded)).sum() == abs(SIZE - sum(rounded))
            return sizes

        breeder.compute_spawn = compute_spawn
        random.seed(generation)
        if generation:
            theirs = breeder.reproduce(config, species, SIZE, generation)
        else:
            theirs = breeder.create_new(config.genome_type, config.genome_config, SIZE)
        species.speciate(config, theirs, generation)
        assert [genome.to_data() for genome in genomes] == [as_ours(genome).to_data() for genome in theirs.values()]
        assert members == {key: list(one.members) for key, one in species.species.items()}
        score(theirs.values(), generation)


def test_the_weakest_species_make_room():
    species = [Species(key, 0, None, genome := Genome(key), [genome]) for key in range(4)]
    for one, fitness in zip(species, [2, 0, 3, 1], strict=True):
        one.leader.fitness = fitness
    assert [one.key for one in survivors(species, 3, 1, 20)] == [3, 0, 2]


def test_an_elite_keeps_its_id_and_its_parents():
    optimiser = NEAT(LAYOUT, TrainConfig(population=SIZE))
    for _ in range(4):
        before = optimiser.ask()
        optimiser.tell(before.ids)
        after = optimiser.ask()
        assert np.array_equal(after.elite, np.isin(after.ids, before.ids)) and after.elite.any()
        assert np.isin(after.parents[~after.elite], before.ids).all()
        for key, parents in zip(after.ids[after.elite], after.parents[after.elite], strict=True):
            assert (before.parents[before.ids == key] == parents).all()


def test_networks_taken_from_a_population_are_those_of_their_genomes():
    genomes, *_ = next(itertools.islice(ours(NEATSettings(add_node_rate=0.6, add_edge_rate=0.9)), 20, None))
    networks, rows = to_graphs(LAYOUT, *gather(genomes)), [7, 0, 7, -1]
    alone = to_graphs(LAYOUT, *gather([genomes[row] for row in rows]))
    assert networks.take(rows).equals(alone) and len(networks.take([])) == 0
    assert Graphs.from_arrays(LAYOUT, networks.arrays()).equals(networks)
