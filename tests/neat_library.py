"""neat-python's own genomes under our settings: the oracle for ours."""

from types import SimpleNamespace

import neat

from trainers.evolution.neat.genomes import Genome


def library_config(layout, settings, network):
    """What `neat.Config` would read from a file. Activations are the layout's, so the library's are unused."""
    genome = {
        "num_inputs": layout.inputs,
        "num_outputs": len(layout.outputs),
        "num_hidden": 0,
        "feed_forward": True,
        "initial_connection": "full_direct",
        "single_structural_mutation": False,
        "compatibility_disjoint_coefficient": 1.0,
        "compatibility_weight_coefficient": 0.5,
        "node_add_prob": settings.add_node_rate,
        "node_delete_prob": settings.delete_node_rate,
        "conn_add_prob": settings.add_edge_rate,
        "conn_delete_prob": settings.delete_edge_rate,
        "enabled_default": True,
        "enabled_mutate_rate": 0.01,
    }
    for name, value in (("activation", "tanh"), ("aggregation", "sum")):
        genome |= {f"{name}_default": value, f"{name}_options": value, f"{name}_mutate_rate": 0}
    spreads = {"weight": network.init_scale, "bias": network.init_scale * network.init_bias, "response": 0}
    for name, spread in spreads.items():
        evolves = name != "response"
        values = {
            "init_mean": 0 if evolves else 1,
            "init_stdev": spread,
            "mutate_rate": settings.mutation_rate * evolves,
            "mutate_power": settings.mutation_strength,
            "replace_rate": 0.02 * evolves,
            "min_value": -30,
            "max_value": 30,
        }
        genome |= {f"{name}_{key}": value for key, value in values.items()}
    return SimpleNamespace(
        genome_type=neat.DefaultGenome,
        genome_config=neat.DefaultGenome.parse_config({key: str(value) for key, value in genome.items()}),
        reproduction_config=SimpleNamespace(
            elitism=settings.elites, survival_threshold=settings.parent_share, min_species_size=1
        ),
        stagnation_config=SimpleNamespace(
            species_fitness_func="max", max_stagnation=settings.max_stagnation, species_elitism=2
        ),
    )


def as_ours(genome):
    """The same genes, in the same order."""
    nodes = [(key, gene.bias) for key, gene in genome.nodes.items()]
    edges = [(*key, gene.weight, gene.enabled, gene.innovation) for key, gene in genome.connections.items()]
    return Genome.from_data({"key": genome.key, "nodes": nodes, "edges": edges})
