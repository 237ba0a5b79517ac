"""NEAT's genomes: their settings, their crossover and mutation, and their form as plain data.

Inputs are numbered -1, -2, ..., outputs from 0, and hidden neurons after the outputs.

A seed gives the genomes that neat-python 2.0 breeds from it, and stored runs repeat only while that holds.
So every random draw must stay in its place, even one that is discarded, and so must the order of each set.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Annotated, Self

from pydantic import Field

from neurocar_base.settings import Count, NotNegative, Share
from trainers.archive import State
from trainers.policies.layout import Layout
from trainers.policies.networks import Graph
from trainers.settings.config import NetworkConfig
from trainers.settings.own_options import LearnerSettings

SPAN = 2**32  # an edge's link is source * SPAN + target: one number is quick to compare and to put in an array

_LIMIT = 30.0  # of weights and biases
_REPLACE_RATE = 0.02  # the chance that a weight or bias is drawn afresh
_TOGGLE_RATE = 0.01  # the chance that an edge is enabled or disabled at random
_STAYS_DISABLED = 0.75  # the chance for an edge that is disabled in either parent
_DRAW_BITS = 64  # what one `random()` uses up. Discarded draws stand for traits of a neuron that never vary here


class NEATSettings(LearnerSettings):
    """The `[neat]` table of config.toml."""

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


@dataclass
class Counters:
    """The numbers that a run has given out."""

    node: int  # the next neuron's
    genome: int = 1  # the next genome's
    species: int = 1  # the next species'
    innovation: int = 0  # the latest edge's


def _normals(rng: Random) -> Iterator[float]:
    """Yield the values of `rng.gauss(0, 1)`, at half its cost."""
    random = rng.random
    while True:
        angle, radius = random() * math.tau, math.sqrt(-2.0 * math.log(1.0 - random()))
        yield math.cos(angle) * radius
        yield math.sin(angle) * radius


class Breeder:
    """What the making of one generation's genomes shares: settings, a random generator, and the run's counters."""

    def __init__(
        self, layout: Layout, settings: NEATSettings, network: NetworkConfig, counters: Counters, rng: Random
    ) -> None:
        self.settings, self.counters, self.rng = settings, counters, rng
        self.inputs, self.outputs = range(-1, -layout.inputs - 1, -1), range(len(layout.outputs))
        self.input_set, self.output_set = set(self.inputs), set(self.outputs)
        self.weight_spread, self.bias_spread = network.init_scale, network.init_scale * network.init_bias
        self.change_rate = _REPLACE_RATE + settings.mutation_rate
        self._nudge_rate, self._strength = settings.mutation_rate, settings.mutation_strength
        self._normals = _normals(rng)
        self._innovations: dict[tuple[int, int, str], int] = {}

    def new_key(self) -> int:
        """Return a key that no genome has had."""
        self.counters.genome += 1
        return self.counters.genome - 1

    def innovation(self, source: int, target: int, cause: str) -> int:
        """Return a new edge's innovation number. Within a generation, the same mutation gets the same number."""
        if (source, target, cause) not in self._innovations:
            self.counters.innovation += 1
            self._innovations[source, target, cause] = self.counters.innovation
        return self._innovations[source, target, cause]

    def fresh(self, spread: float) -> float:
        """Draw a new weight or bias."""
        return self.changed(0.0, spread, math.inf)

    def fresh_bias(self) -> float:
        """Draw a new neuron's bias."""
        bias = self.fresh(self.bias_spread)
        next(self._normals), next(self._normals)  # discarded
        return bias

    def changed(self, value: float, spread: float, chance: float) -> float:
        """Return a weight or bias that is nudged if `chance` is below the mutation rate, and otherwise replaced."""
        if chance < self._nudge_rate:
            value += next(self._normals) * self._strength
        else:
            value = 0.0 + next(self._normals) * spread
        return value if -_LIMIT <= value <= _LIMIT else math.copysign(_LIMIT, value)


class Genome:
    """One network's genes: a bias for each neuron, and its edges as four parallel lists."""

    def __init__(self, key: int) -> None:
        self.key = key
        self.fitness = 0.0
        self.biases: dict[int, float] = {}
        self.links: list[int] = []
        self.weights: list[float] = []
        self.enabled: list[bool] = []
        self.innovations: list[int] = []

    @classmethod
    def minimal(cls, breeder: Breeder) -> Self:
        """Return a random genome that joins every input to every output, and has no hidden neuron."""
        genome = cls(breeder.new_key())
        genome.biases = {key: breeder.fresh_bias() for key in breeder.outputs}
        for source, target in itertools.product(breeder.inputs, breeder.outputs):
            genome._connect(breeder, source, target, "first")
        return genome

    @functools.cached_property
    def _heritage(self) -> tuple[dict[int, tuple[int, float, bool]], set[int]]:
        """The edges by their innovation number, and those numbers. A parent no longer changes, so they are kept."""
        edges = zip(self.links, self.weights, self.enabled, strict=True)
        return dict(zip(self.innovations, edges, strict=True)), set(self.innovations)

    def crossed(self, mate: "Genome", breeder: Breeder) -> "Genome":
        """Return a child with the fitter parent's shape, so with no cycle, and each shared gene from either parent."""
        fitter, other = (self, mate) if self.fitness > mate.fitness else (mate, self)
        (edges, numbers), (other_edges, other_numbers) = fitter._heritage, other._heritage
        if fitter is other:  # a set's union with itself takes a short cut, which leaves another order
            other_numbers = numbers.copy()
        child, random = Genome(breeder.new_key()), breeder.rng.random
        links, weights, enabled = child.links, child.weights, child.enabled
        child.innovations = [number for number in numbers | other_numbers if number in edges]
        for number in child.innovations:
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
        child.biases = fitter.biases.copy()
        for key in fitter.biases:
            if key in other.biases:
                if random() <= 0.5:
                    child.biases[key] = other.biases[key]
                breeder.rng.getrandbits(4 * _DRAW_BITS)
        return child

    def mutate(self, breeder: Breeder) -> None:
        """Change the shape, the weights and the biases in place, each at its rate."""
        settings, random = breeder.settings, breeder.rng.random
        if random() < settings.add_node_rate and self.links:
            self._split_edge(breeder)
        if random() < settings.delete_node_rate:
            self._delete_node(breeder)
        if random() < settings.add_edge_rate:
            self._try_new_edge(breeder)
        if random() < settings.delete_edge_rate and self.links:
            self._delete_edge(breeder.rng.randrange(len(self.links)))
        weights, rate, spread = self.weights, breeder.change_rate, breeder.weight_spread
        for index in range(len(weights)):
            if (chance := random()) < rate:
                weights[index] = breeder.changed(weights[index], spread, chance)
            if random() < _TOGGLE_RATE:
                self.enabled[index] = random() < 0.5
        for key, bias in self.biases.items():
            if (chance := random()) < rate:
                self.biases[key] = breeder.changed(bias, breeder.bias_spread, chance)
            breeder.rng.getrandbits(2 * _DRAW_BITS)

    def _add_edge(self, source: int, target: int, weight: float, enabled: bool, innovation: int) -> None:
        self.links.append(source * SPAN + target)
        self.weights.append(weight)
        self.enabled.append(enabled)
        self.innovations.append(innovation)

    def _connect(self, breeder: Breeder, source: int, target: int, cause: str) -> None:
        weight = breeder.fresh(breeder.weight_spread)
        self._add_edge(source, target, weight, True, breeder.innovation(source, target, cause))

    def _split_edge(self, breeder: Breeder) -> None:
        index, node = breeder.rng.randrange(len(self.links)), breeder.counters.node
        breeder.counters.node += 1
        source, target = divmod(self.links[index], SPAN)
        breeder.fresh_bias()  # discarded, as are the two new weights
        self._connect(breeder, source, node, "split")
        self._connect(breeder, node, target, "split")
        self.biases[node], self.weights[-2:], self.enabled[index] = 0.0, (1.0, self.weights[index]), False

    def _delete_node(self, breeder: Breeder) -> None:
        if hidden := [key for key in self.biases if key not in breeder.output_set]:
            node = breeder.rng.choice(hidden)
            del self.biases[node]
            for index in reversed(range(len(self.links))):
                if node in divmod(self.links[index], SPAN):
                    self._delete_edge(index)

    def _try_new_edge(self, breeder: Breeder) -> None:
        target = breeder.rng.choice(list(self.biases))
        source = breeder.rng.choice(list((set(self.biases) - breeder.output_set) | breeder.input_set))
        if source * SPAN + target not in self.links and (source < 0 or not self._has_path(target, source)):
            self._connect(breeder, source, target, "added")

    def _has_path(self, start: int, end: int) -> bool:
        """Return whether edges lead from one neuron to another, disabled edges included."""
        inner = [divmod(link, SPAN) for link in self.links if link >= 0]
        reached = {start}
        while more := {target for source, target in inner if source in reached} - reached:
            reached |= more
        return end in reached

    def _delete_edge(self, index: int) -> None:
        del self.links[index], self.weights[index], self.enabled[index], self.innovations[index]

    def to_data(self) -> State:
        """Return the genome as plain data."""
        edges = zip(self.links, self.weights, self.enabled, self.innovations, strict=True)
        return {
            "key": self.key,
            "nodes": list(self.biases.items()),
            "edges": [(link // SPAN, link % SPAN, weight, enabled, number) for link, weight, enabled, number in edges],
        }

    @classmethod
    def from_data(cls, data: State) -> Self:
        """Return the genome that `to_data` described."""
        genome = cls(int(data["key"]))
        genome.biases = {int(key): float(bias) for key, bias in data["nodes"]}
        for source, target, weight, enabled, innovation in data["edges"]:
            genome._add_edge(int(source), int(target), float(weight), bool(enabled), int(innovation))
        return genome


def graph_to_data(graph: Graph, layout: Layout) -> State:
    """Return the "nodes" and "edges" of any feed-forward network, as `Genome.from_data` takes them."""
    inputs, outputs = layout.inputs, len(layout.outputs)
    keys = [*range(-1, -inputs - 1, -1), *range(outputs, len(graph.biases)), *range(outputs)]
    edges = zip(graph.sources.tolist(), graph.targets.tolist(), graph.weights.tolist(), strict=True)
    return {
        "nodes": list(zip(keys[inputs:], graph.biases.tolist(), strict=True)),
        "edges": [
            (keys[source], keys[inputs + target], weight, True, number)
            for number, (source, target, weight) in enumerate(edges, 1)
        ],
    }
