"""NEAT's genomes: their settings, their crossover and mutation, and their form as plain data.

They breed as neat-python's `DefaultGenome` does, draw for draw, but keep no object for each gene.
Stored runs repeat only while the draws, and the order of the sets that they choose from, stay the library's.
Inputs are numbered -1, -2, ..., outputs from 0, and hidden neurons after them.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from random import choice, getrandbits, random, randrange
from typing import Annotated

from neat.innovation import InnovationTracker
from pydantic import Field

from neurocar_base.settings import Count, NotNegative, Share
from trainers.archive import State
from trainers.policies.layout import Layout
from trainers.policies.networks import Graph
from trainers.settings.config import NetworkConfig
from trainers.settings.own_options import LearnerSettings

SPAN = 2**32  # an edge's link is source * SPAN + target: one number is quick to compare and to put in an array

_LIMIT = 30.0  # of weights and biases
_REPLACE_RATE = 0.02
_TOGGLE_RATE = 0.01
_STAYS_DISABLED = 0.75
_DRAW_BITS = 64  # what one `random()` uses up. The library draws for traits of a neuron that never vary here


class NEATSettings(LearnerSettings):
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


def _normals() -> Iterator[float]:
    """The values of `random.gauss`, at half its cost."""
    while True:
        angle, radius = random() * math.tau, math.sqrt(-2.0 * math.log(1.0 - random()))
        yield math.cos(angle) * radius
        yield math.sin(angle) * radius


class BreedingRules:
    """What the genomes of one generation share: the library's `genome_config`."""

    def __init__(
        self, layout: Layout, settings: NEATSettings, network: NetworkConfig, next_node: int, tracker: InnovationTracker
    ) -> None:
        self.settings = settings
        self.inputs, self.outputs = range(-1, -layout.inputs - 1, -1), range(len(layout.outputs))
        self.input_set, self.output_set = set(self.inputs), set(self.outputs)
        self.node_keys = itertools.count(next_node)
        self.innovation_tracker = tracker
        self.weight_spread, self.bias_spread = network.init_scale, network.init_scale * network.init_bias
        self.change_rate = _REPLACE_RATE + settings.mutation_rate
        self._nudge_rate, self._strength = settings.mutation_rate, settings.mutation_strength
        self._normals = _normals()

    def fresh(self, spread: float) -> float:
        """A new weight or bias."""
        return self.changed(0.0, spread, math.inf)

    def fresh_bias(self) -> float:
        """A new neuron's bias."""
        bias = self.fresh(self.bias_spread)
        next(self._normals), next(self._normals)  # the library's response and time constant
        return bias

    def changed(self, value: float, spread: float, chance: float) -> float:
        """A weight or bias, nudged if `chance` is below the mutation rate, and otherwise replaced."""
        if chance < self._nudge_rate:
            value += next(self._normals) * self._strength
        else:
            value = 0.0 + next(self._normals) * spread
        return value if -_LIMIT <= value <= _LIMIT else math.copysign(_LIMIT, value)


class Genome:
    """A network's genes, with the methods that the library's reproduction calls. Edges are four parallel lists."""

    def __init__(self, key: int) -> None:
        self.key = key
        self.fitness = 0.0
        self.biases: dict[int, float] = {}
        self.links: list[int] = []
        self.weights: list[float] = []
        self.enabled: list[bool] = []
        self.innovations: list[int] = []

    def add_edge(self, source: int, target: int, weight: float, enabled: bool, innovation: int) -> None:
        """Append an edge."""
        self.links.append(source * SPAN + target)
        self.weights.append(weight)
        self.enabled.append(enabled)
        self.innovations.append(innovation)

    def configure_new(self, rules: BreedingRules) -> None:
        """Join every input to every output."""
        self.biases = {key: rules.fresh_bias() for key in rules.outputs}
        for source, target in itertools.product(rules.inputs, rules.outputs):
            self._connect(rules, source, target, "initial_connection")

    @functools.cached_property
    def _heritage(self) -> tuple[dict[int, tuple[int, float, bool]], set[int]]:
        """Edges by their innovation, and the innovations. A parent no longer changes, and has many children."""
        edges = zip(self.links, self.weights, self.enabled, strict=True)
        return dict(zip(self.innovations, edges, strict=True)), set(self.innovations)

    def configure_crossover(self, first: "Genome", second: "Genome", rules: BreedingRules) -> None:
        """Take the fitter parent's shape, so no cycle can arise, and each shared gene's values from either."""
        fitter, other = (first, second) if first.fitness > second.fitness else (second, first)
        (edges, numbers), (other_edges, other_numbers) = fitter._heritage, other._heritage
        if fitter is other:  # a set's union with itself takes a short cut, which leaves another order
            other_numbers = numbers.copy()
        links, weights, enabled = self.links, self.weights, self.enabled
        self.innovations = [number for number in numbers | other_numbers if number in edges]
        for number in self.innovations:
            link, weight, is_on = edges[number]
            if number in other_edges:
                _, other_weight, other_is_on = other_edges[number]
                if random() <= 0.5:
                    weight = other_weight
                inherited = is_on if random() > 0.5 else other_is_on
                if not (is_on and other_is_on):
                    is_on = random() >= _STAYS_DISABLED and inherited
            links.append(link)
            weights.append(weight)
            enabled.append(is_on)
        self.biases = fitter.biases.copy()
        for key in fitter.biases:
            if key in other.biases:
                if random() <= 0.5:
                    self.biases[key] = other.biases[key]
                getrandbits(4 * _DRAW_BITS)

    def mutate(self, rules: BreedingRules) -> None:
        """Perhaps change the shape, then the weights and biases."""
        settings = rules.settings
        if random() < settings.add_node_rate and self.links:
            self._split_edge(rules)
        if random() < settings.delete_node_rate:
            self._delete_node(rules)
        if random() < settings.add_edge_rate:
            self._try_new_edge(rules)
        if random() < settings.delete_edge_rate and self.links:
            self._delete_edge(randrange(len(self.links)))
        weights, rate, spread = self.weights, rules.change_rate, rules.weight_spread
        for index in range(len(weights)):
            if (chance := random()) < rate:
                weights[index] = rules.changed(weights[index], spread, chance)
            if random() < _TOGGLE_RATE:
                self.enabled[index] = random() < 0.5
        for key, bias in self.biases.items():
            if (chance := random()) < rate:
                self.biases[key] = rules.changed(bias, rules.bias_spread, chance)
            getrandbits(2 * _DRAW_BITS)

    def _connect(self, rules: BreedingRules, source: int, target: int, cause: str) -> None:
        innovation = rules.innovation_tracker.get_innovation_number(source, target, cause)
        self.add_edge(source, target, rules.fresh(rules.weight_spread), True, innovation)

    def _split_edge(self, rules: BreedingRules) -> None:
        index, node = randrange(len(self.links)), next(rules.node_keys)
        source, target = divmod(self.links[index], SPAN)
        rules.fresh_bias()  # the library draws these values, and then overwrites them
        self._connect(rules, source, node, "add_node_in")
        self._connect(rules, node, target, "add_node_out")
        self.biases[node], self.weights[-2:], self.enabled[index] = 0.0, (1.0, self.weights[index]), False

    def _delete_node(self, rules: BreedingRules) -> None:
        if hidden := [key for key in self.biases if key not in rules.output_set]:
            node = choice(hidden)
            del self.biases[node]
            for index in reversed(range(len(self.links))):
                if node in divmod(self.links[index], SPAN):
                    self._delete_edge(index)

    def _try_new_edge(self, rules: BreedingRules) -> None:
        target = choice(list(self.biases))
        source = choice(list((set(self.biases) - rules.output_set) | rules.input_set))
        if source * SPAN + target not in self.links and (source < 0 or not self._leads(target, source)):
            self._connect(rules, source, target, "add_connection")

    def _leads(self, start: int, end: int) -> bool:
        """Whether a path joins two neurons, disabled edges included."""
        inner = [divmod(link, SPAN) for link in self.links if link >= 0]
        reached = {start}
        while more := {target for source, target in inner if source in reached} - reached:
            reached |= more
        return end in reached

    def _delete_edge(self, index: int) -> None:
        del self.links[index], self.weights[index], self.enabled[index], self.innovations[index]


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


def genome_to_data(genome: Genome) -> State:
    """A genome as plain data."""
    edges = zip(genome.links, genome.weights, genome.enabled, genome.innovations, strict=True)
    return {
        "key": genome.key,
        "nodes": list(genome.biases.items()),
        "edges": [(link // SPAN, link % SPAN, weight, enabled, number) for link, weight, enabled, number in edges],
    }


def genome_from_data(data: State) -> Genome:
    """The inverse of `genome_to_data`."""
    genome = Genome(int(data["key"]))
    genome.biases = {int(key): float(bias) for key, bias in data["nodes"]}
    for source, target, weight, enabled, innovation in data["edges"]:
        genome.add_edge(int(source), int(target), float(weight), bool(enabled), int(innovation))
    return genome
