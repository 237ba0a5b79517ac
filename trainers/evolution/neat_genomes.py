"""neat-python's genomes: their settings, and their conversion to graphs and to plain data."""

import graphlib
from types import SimpleNamespace
from typing import Annotated, Any

import neat
import numpy as np
from neat.genes import DefaultConnectionGene, DefaultNodeGene
from pydantic import Field

from neurocar_base.settings import Count, NotNegative, Settings, Share
from trainers.archive import State
from trainers.policies.layout import Layout
from trainers.policies.networks import Graph
from trainers.run.config import NetworkConfig


class NEATSettings(Settings):
    """The `[neat]` table."""

    species: Count = 8  # the compatibility threshold adapts toward this many
    elites: Annotated[int, Field(ge=0)] = 2  # in each species
    parent_share: Annotated[float, Field(gt=0, le=1)] = 0.2
    max_stagnation: Count = 20
    add_node_rate: Share = 0.1
    add_edge_rate: Share = 0.3
    delete_node_rate: Share = 0.03
    delete_edge_rate: Share = 0.1
    mutation_rate: Share = 0.5
    mutation_strength: NotNegative = 0.5


def library_config(layout: Layout, settings: NEATSettings, network: NetworkConfig) -> Any:
    """What `neat.Config` would read from a file. Activations are the layout's, so the library's are unused."""
    genome: dict[str, Any] = {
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


def to_graph(genome: Any, inputs: int, outputs: int) -> Graph:
    """The library numbers inputs -1, -2, ..., outputs from 0, and hidden neurons after them."""
    incoming: dict[int, list[tuple[int, float]]] = {key: [] for key in genome.nodes}
    for (source, target), gene in genome.connections.items():
        if gene.enabled:
            incoming[target].append((source, gene.weight))
    hidden = {key: [source for source, _ in edges if source >= 0] for key, edges in incoming.items() if key >= outputs}
    order = [*(graphlib.TopologicalSorter(hidden).static_order() if hidden else ()), *range(outputs)]
    position = {key: inputs + index for index, key in enumerate(order)}
    edges = [
        (position.get(source, -source - 1), index, weight)
        for index, key in enumerate(order)
        for source, weight in incoming[key]
    ]
    table = np.array(edges, float).reshape(-1, 3)
    biases = np.array([genome.nodes[key].bias for key in order], np.float32)
    return Graph(biases, table[:, 0].astype(np.int32), table[:, 1].astype(np.int32), table[:, 2].astype(np.float32))


def graph_to_data(graph: Graph, inputs: int, outputs: int) -> State:
    """Any feed-forward network, in the form that `genome_from_data` takes."""
    hidden = len(graph.biases) - outputs
    keys = [*range(-1, -inputs - 1, -1), *range(outputs, outputs + hidden), *range(outputs)]
    edges = zip(graph.sources.tolist(), graph.targets.tolist(), graph.weights.tolist(), strict=True)
    return {
        "nodes": list(zip(keys[inputs:], graph.biases.tolist(), strict=True)),
        "edges": [
            (keys[source], keys[inputs + target], weight, True, number)
            for number, (source, target, weight) in enumerate(edges, 1)
        ],
    }


def genome_to_data(genome: Any) -> State:
    """A genome as plain data."""
    return {
        "key": genome.key,
        "nodes": [(key, gene.bias) for key, gene in genome.nodes.items()],
        "edges": [(*key, gene.weight, gene.enabled, gene.innovation) for key, gene in genome.connections.items()],
    }


def genome_from_data(data: State) -> Any:
    """The inverse of `genome_to_data`."""
    genome = neat.DefaultGenome(int(data["key"]))
    for key, bias in data["nodes"]:
        node = genome.nodes[key] = DefaultNodeGene(int(key))
        vars(node).update(bias=float(bias), response=1.0, activation="tanh", aggregation="sum", time_constant=1.0)
    for source, target, weight, enabled, innovation in data["edges"]:
        edge = genome.connections[source, target] = DefaultConnectionGene((source, target), int(innovation))
        edge.weight, edge.enabled = float(weight), bool(enabled)
    return genome
