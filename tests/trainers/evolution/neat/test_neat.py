"""NEAT's genomes and species, against neat-python's own."""

import itertools
import random
from types import SimpleNamespace

import neat
import numpy as np
import pytest
from gymnasium import spaces
from neat.reporting import ReporterSet
from neat_library import as_ours, library_config

from trainers import Layout, TrainConfig
from trainers.evolution.neat.genes import gather, to_graphs
from trainers.evolution.neat.genomes import BreedingRules, Genome, NEATSettings, genome_to_data
from trainers.evolution.neat.species import speciate
from trainers.policies.kinds.graphs import Graphs

LAYOUT = Layout.for_spaces(spaces.Box(-1, 1, (4,)), spaces.Box(-1, 1, (2,)), hidden=())
NETWORK = TrainConfig().network
SIZE, THRESHOLD = 40, 1.5


def generations(settings, count, *, ours):
    """Each generation's genomes, and its species' members."""
    config = library_config(LAYOUT, settings, NETWORK)
    stagnation = neat.DefaultStagnation(config.stagnation_config, ReporterSet())
    breeder = neat.DefaultReproduction(config.reproduction_config, ReporterSet(), stagnation)
    breeder._adjust_spawn_exact = lambda amounts, *_: amounts
    species = neat.DefaultSpeciesSet(SimpleNamespace(compatibility_threshold=THRESHOLD), ReporterSet())
    config.genome_config.node_indexer = itertools.count(len(LAYOUT.outputs))
    if ours:
        rules = BreedingRules(LAYOUT, settings, NETWORK, len(LAYOUT.outputs), breeder.innovation_tracker)
        config = SimpleNamespace(genome_type=Genome, genome_config=rules)
    random.seed(0)
    rng = np.random.default_rng(0)
    genomes = breeder.create_new(config.genome_type, config.genome_config, SIZE)
    for generation in range(count):
        members = list(genomes.values())
        if ours:
            speciate(species.species, members, gather(members), THRESHOLD, species.indexer, generation)
        else:
            species.speciate(config, genomes, generation)
        families = {key: list(one.members) for key, one in species.species.items()}
        yield members if ours else list(map(as_ours, members)), families
        for genome in members:
            genome.fitness = round(rng.normal(), 1)  # with ties
        genomes = breeder.reproduce(config, species, SIZE, generation)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"add_node_rate": 0.6, "add_edge_rate": 0.9, "delete_node_rate": 0.2, "elites": 1},
        {"mutation_strength": 30, "elites": 0},
        {"delete_edge_rate": 1, "add_edge_rate": 0, "add_node_rate": 0, "mutation_rate": 0, "elites": 0},
    ],
    ids=["default", "growing", "clamped", "withering"],
)
def test_they_breed_and_form_species_as_the_librarys_do(changes):
    ours, theirs = (
        [
            (list(map(genome_to_data, genomes)), families)
            for genomes, families in generations(NEATSettings(**changes), 40, ours=flag)
        ]
        for flag in (True, False)
    )
    assert ours == theirs


def test_networks_taken_from_a_population_are_those_of_their_genomes():
    *_, (genomes, _) = generations(NEATSettings(add_node_rate=0.6, add_edge_rate=0.9), 20, ours=True)
    networks, rows = to_graphs(LAYOUT, *gather(genomes)), [7, 0, 7, -1]
    alone = Graphs(LAYOUT, [to_graphs(LAYOUT, *gather([genomes[row]])).graph(0) for row in rows])
    assert networks.take(rows).equals(alone) and len(networks.take([])) == len(Graphs(LAYOUT, ())) == 0
    assert Graphs.from_arrays(LAYOUT, networks.arrays()).equals(networks)
