"""From each kind of network to a `Program`. It repeats the forward pass of trainers/policies/kernel.py."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from neurocar.exporting import program as p
from neurocar.exporting.program import Program, Vector
from neurocar_base.errors import InputError
from trainers.policies.kernel import MEMORY_RATE
from trainers.policies.kinds.convolutional import Convolutional
from trainers.policies.kinds.dense import Dense
from trainers.policies.kinds.graphs import Graphs
from trainers.policies.layout import UNBOUNDED, Activation, Layout
from trainers.policies.networks import Graph, Networks

_BRIGHTEST = 255  # of a picture's bytes
_PRESSED_ABOVE = 0.5  # a binary action
_NO_EFFECT = {"add": 0, "subtract": 0, "multiply": 1, "maximum": -UNBOUNDED, "minimum": UNBOUNDED}


class _Steps(list[tuple[Vector, p.Operation]]):
    """The steps of a program that is being built. An operation that would change nothing is left out."""

    def add(self, operation: p.Operation, size: int) -> Vector:
        self.append((Vector(f"v{len(self) + 1}", size), operation))
        return self[-1][0]

    def slice(self, source: Vector, start: int, stop: int) -> Vector:
        return source if stop - start == source.size else self.add(p.Slice(source, start, stop), stop - start)

    def join(self, *sources: Vector) -> Vector:
        parts = tuple(source for source in sources if source.size)
        return parts[0] if len(parts) == 1 else self.add(p.Join(parts), sum(part.size for part in parts))

    def arithmetic(self, left: Vector, *operations: tuple[p.Operator, Vector | ArrayLike]) -> Vector:
        for operator, right in operations:
            if not isinstance(right, Vector):
                numbers = np.array(right, np.float32, ndmin=1)
                right = numbers[:1] if (numbers == numbers[0]).all() else numbers
                if (numbers == np.float32(_NO_EFFECT.get(operator, np.nan))).all():
                    continue
            left = self.add(p.Arithmetic(operator, left, right), left.size)
        return left

    def linear(self, source: Vector, weights: np.ndarray, biases: np.ndarray) -> Vector:
        return self.add(p.Linear(source, weights.astype(np.float32), biases.astype(np.float32)), len(biases))

    def activate(self, function: Activation, source: Vector) -> Vector:
        return source if function == "linear" else self.add(p.Activate(function, source), source.size)


def lowered(network: Networks) -> Program:
    """Return the program of one network, or raise an InputError if it is of a user's own kind."""
    if type(network) not in (Dense, Graphs, Convolutional):
        raise InputError(f"only NeuroCar's own kinds of network can be exported, not a {type(network).__name__}")
    steps, layout = _Steps(), network.layout
    pixels = math.prod(layout.picture) if layout.features else 0
    observation = inputs = Vector("observation", pixels + layout.inputs - layout.features)
    memory = next_memory = Vector("memory", layout.memory)
    if isinstance(network, Convolutional):
        inputs = _features(steps, network, steps.slice(observation, 0, pixels))
        if observation.size > pixels:
            inputs = steps.join(inputs, steps.slice(observation, pixels, observation.size))
        network = network.head
    inputs = steps.arithmetic(inputs, ("subtract", layout.shift), ("multiply", layout.scale))
    inputs = steps.arithmetic(inputs, ("maximum", -layout.clip), ("minimum", layout.clip))
    if isinstance(network, Dense):
        first_hidden, sums = _dense_layers(steps, network, steps.join(inputs, memory))
        if memory.size:
            next_memory = steps.arithmetic(
                first_hidden, ("subtract", memory), ("multiply", MEMORY_RATE), ("add", memory)
            )
    else:
        sums = _graph_layers(steps, network.graph(0), layout, inputs)
    action = _action(steps, layout, sums)
    return Program(layout, observation, memory, tuple(steps), action, next_memory)


def _features(steps: _Steps, network: Convolutional, picture: Vector) -> Vector:
    values, shape = steps.arithmetic(picture, ("divide", _BRIGHTEST)), network.layout.picture
    for kernels, biases, stride in network.convolutions:
        convolve = p.Convolve(values, shape, kernels, biases, stride)
        shape = convolve.result_shape
        values = steps.activate("relu", steps.add(convolve, math.prod(shape)))
    return values


def _dense_layers(steps: _Steps, network: Dense, inputs: Vector) -> tuple[Vector, Vector]:
    """Return the first layer's values, and the outputs before their activation."""
    layout, layers, start = network.layout, [inputs], 0
    for depth, (fan_in, size) in enumerate(itertools.pairwise(layout.sizes)):
        rows = network.weights[0, start : start + size * (fan_in + 1)].reshape(size, fan_in + 1)
        start += rows.size
        sums = steps.linear(layers[-1], rows[:, :-1], rows[:, -1])
        layers.append(steps.activate(layout.activation, sums) if depth < len(layout.hidden) else sums)
    return layers[1], layers[-1]


def _graph_layers(steps: _Steps, graph: Graph, layout: Layout, inputs: Vector) -> Vector:
    """Return the outputs before their activation. Neurons of one depth make a layer, which sees all before it."""
    hidden = len(graph.biases) - len(layout.outputs)
    weights = np.zeros((len(graph.biases), inputs.size + hidden))
    np.add.at(weights, (graph.targets, graph.sources), graph.weights)
    depths = np.zeros(inputs.size + hidden, int)
    for neuron in range(hidden):
        depths[inputs.size + neuron] = 1 + depths[weights[neuron] != 0].max(initial=0)
    order, known = np.argsort(depths, kind="stable"), inputs
    for depth in range(1, depths.max() + 1):
        neurons = np.flatnonzero(depths == depth) - inputs.size
        sums = steps.linear(known, weights[np.ix_(neurons, order[: known.size])], graph.biases[neurons])
        known = steps.join(known, steps.activate(layout.activation, sums))
    return steps.linear(known, weights[hidden:, order], graph.biases[hidden:])


def _action(steps: _Steps, layout: Layout, sums: Vector) -> Vector:
    parts, start = [], 0
    for function, alike in itertools.groupby(layout.outputs):
        stop = start + len(list(alike))
        parts.append(steps.activate(function, steps.slice(sums, start, stop)))
        start = stop
    outputs = steps.join(*parts)
    if layout.action == "discrete":
        return steps.arithmetic(steps.add(p.ArgMax(outputs), 1), ("add", layout.low[0]))
    gain, offset, low, high = layout.output_maps().T
    action = steps.arithmetic(outputs, ("multiply", gain), ("add", offset), ("maximum", low), ("minimum", high))
    if layout.action == "binary":
        return steps.activate("threshold", steps.arithmetic(action, ("subtract", _PRESSED_ABOVE)))
    return action
