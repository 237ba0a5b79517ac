"""The compiled forward pass: sixteen networks at a time, each with its own weights."""

from fractions import Fraction

import numpy as np
from numpy.polynomial import polynomial as series

from neurocar_base.simd.kernels import call_kernel, clip, inlined, per_step, polynomial, range_kernel, transpose_into
from neurocar_base.simd.lanes import ALL_LANES, WIDTH, Lanes, fma, load, mask_of, maximum, splat, store, where
from neurocar_base.simd.structs import Floats32, Ints32, Struct, advanced, data_of, on_stack, pointer_at
from trainers.policies.layout import ACTIVATIONS, MAX_NEURONS

_TANH, _RELU, _SIGMOID, _THRESHOLD = (ACTIVATIONS.index(name) for name in ("tanh", "relu", "sigmoid", "threshold"))
ACTION_KINDS = ("box", "discrete", "binary")
_DISCRETE, _BINARY = map(ACTION_KINDS.index, ("discrete", "binary"))
# Memory fades over about a second. Fed back whole, the last values make mutants chaotic, and laps slower.
MEMORY_RATE = np.float32(1 / 32)
_SCRATCH = MAX_NEURONS * WIDTH


class Pass(Struct):
    """Everything that one forward pass reads and writes."""

    count: int
    rows: Ints32  # the `count` rows that need an action; the last is repeated to fill its pack
    in_pack: int  # whether it serves one `Pack`, whose observations have a row a value, and results a row a lane
    observations: Floats32
    inputs: int
    shift: Floats32
    scale: Floats32
    clip: float
    memory_size: int  # rows after the inputs: running averages of the first hidden layer
    memories: Floats32  # pack by pack, each value for all sixteen
    hidden_activation: int
    outputs: int
    output_activations: Ints32
    output_maps: Floats32  # gain, offset, low and high of each
    action_kind: int  # index into ACTION_KINDS
    first_choice: float  # of a discrete action
    results: Floats32
    trace: Floats32  # if `traced`, receives the first row's inputs and neurons
    traced: int
    weights: Floats32  # dense: pack by pack, each weight for all sixteen; graphs: one for each edge
    # Dense networks.
    layers: int  # 0 for graphs
    sizes: Ints32
    pack_weights: int  # 0 if every pack has the same network
    all_weights: Floats32  # for `load_network`: network by network
    weight_count: int  # of each; 0 for graphs
    # Graphs: each row's range of neurons, outputs last, and each neuron's range of edges.
    first_neuron: Ints32
    end_neuron: Ints32
    biases: Floats32
    first_edge: Ints32
    sources: Ints32


_PASS = Pass.pointer


def _lambert_fraction(depth: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return tanh(x) / x = 1 / (1 + x^2 / (3 + x^2 / (5 + ...))) as a ratio of two polynomials in x^2."""
    above, below = [Fraction(0)], [Fraction(1)]
    for odd in range(2 * depth - 1, 0, -2):
        above, below = below, list(series.polyadd([odd * term for term in below], [0, *above]))
    return tuple(float(term / below[0]) for term in above[::-1]), tuple(float(term / below[0]) for term in below[::-1])


_TANH_ABOVE, _TANH_BELOW = _lambert_fraction(13)  # deep enough for an error below 1e-6
_TANH_SATURATES = 8.0  # beyond this, tanh is within 3e-7 of 1


@inlined
def _tanh(x: Lanes) -> Lanes:
    """Return tanh within 1e-6. The C library's does not vectorise."""
    x = clip(x, -_TANH_SATURATES, _TANH_SATURATES)
    square = x * x
    return clip(x * polynomial(square, _TANH_ABOVE) / polynomial(square, _TANH_BELOW), -1.0, 1.0)


@inlined
def _activate(kind: int, total: Lanes) -> Lanes:
    if kind == _TANH:
        return _tanh(total)
    if kind == _RELU:
        return maximum(total, 0.0)
    if kind == _SIGMOID:
        return fma(_tanh(0.5 * total), 0.5, 0.5)
    if kind == _THRESHOLD:
        return where(total > 0.0, np.float32(1), 0.0)
    return total


@inlined
def load_network(job: Pass, lane: int, row: int) -> None:
    """Put network `row` in this lane of a pass that is `in_pack`."""
    job.rows[lane] = row
    weights, own = job.weights, advanced(job.all_weights, row * job.weight_count)
    for index in range(job.weight_count):
        weights[index * WIDTH + lane] = own[index]


@inlined
def clear_memory(job: Pass, lanes: int) -> None:
    """Clear the memory of these lanes of a pass that is `in_pack`."""
    for row in range(job.memory_size):
        store(job.memories, row * WIDTH, where(mask_of(lanes), np.float32(0), load(job.memories, row * WIDTH)), WIDTH)


@inlined
def _copy_rows(source: Floats32, target: Floats32, count: int) -> None:
    for row in range(count):
        store(target, row * WIDTH, load(source, row * WIDTH), WIDTH)


@inlined
def _remember(hidden: Floats32, memory: Floats32, count: int) -> None:
    for row in range(count):
        old = load(memory, row * WIDTH)
        store(memory, row * WIDTH, old + (load(hidden, row * WIDTH) - old) * MEMORY_RATE, WIDTH)


@inlined
def _gather_observations(job: Pass, first: int, values: Floats32) -> None:
    inputs, observations, rows = job.inputs, job.observations, job.rows
    for lane in range(WIDTH):
        start = rows[first + lane] * inputs
        index = 0
        while index + 1 < inputs:  # in this form the compiler does not build a vector loop for a few values
            values[index * WIDTH + lane] = observations[start + index]
            values[(index + 1) * WIDTH + lane] = observations[start + index + 1]
            index += 2
        values[(inputs - 1) * WIDTH + lane] = observations[start + inputs - 1]


@inlined
def _read_inputs(job: Pass, first: int, values: Floats32) -> None:
    if not job.in_pack:
        _gather_observations(job, first, values)
    observed = job.observations if job.in_pack else values
    for row in range(job.inputs):
        scaled = (load(observed, row * WIDTH) - job.shift[row]) * job.scale[row]
        store(values, row * WIDTH, clip(scaled, -job.clip, job.clip), WIDTH)


@inlined
def _run_dense(job: Pass, pack: int, values: Floats32) -> int:
    """Compute a pack of dense networks. Return the row of `values` at which the outputs start."""
    weights, weight = job.weights, pack * job.pack_weights
    source, row = 0, job.sizes[0]
    for layer in range(job.layers):
        fan_in, size = job.sizes[layer], job.sizes[layer + 1]
        for neuron in range(size):
            # Two sums halve the wait for each multiplication's result.
            total, other = load(weights, weight + fan_in * WIDTH), splat(np.float32(0))
            index = 0
            while index + 1 < fan_in:
                total = fma(load(weights, weight + index * WIDTH), load(values, (source + index) * WIDTH), total)
                other = fma(
                    load(weights, weight + (index + 1) * WIDTH), load(values, (source + index + 1) * WIDTH), other
                )
                index += 2
            if index < fan_in:
                total = fma(load(weights, weight + index * WIDTH), load(values, (source + index) * WIDTH), total)
            weight += (fan_in + 1) * WIDTH
            store(values, (row + neuron) * WIDTH, total + other, WIDTH)
        for neuron in range(size):
            kind = job.output_activations[neuron] if layer == job.layers - 1 else job.hidden_activation
            store(values, (row + neuron) * WIDTH, _activate(kind, load(values, (row + neuron) * WIDTH)), WIDTH)
        source, row = row, row + size
    return source


@inlined
def _run_graphs(job: Pass, first: int, values: Floats32) -> int:
    """As `_run_dense`, for graphs. Neuron by neuron, each lane sums its own edges, and then all activate together."""
    most_hidden, lanes = 0, min(WIDTH, job.count - first)
    for lane in range(lanes):
        row = job.rows[first + lane]
        most_hidden = max(most_hidden, job.end_neuron[row] - job.first_neuron[row] - job.outputs)
    for position in range(most_hidden + job.outputs):
        output, slot = position - most_hidden, (job.inputs + position) * WIDTH
        store(values, slot, splat(np.float32(0)), WIDTH)
        for lane in range(lanes):
            row = job.rows[first + lane]
            first_output = job.end_neuron[row] - job.outputs
            neuron = first_output + output if output >= 0 else job.first_neuron[row] + position
            if output >= 0 or neuron < first_output:
                total = job.biases[neuron]
                for edge in range(job.first_edge[neuron], job.first_edge[neuron + 1]):
                    total += job.weights[edge] * values[job.sources[edge] * WIDTH + lane]
                values[slot + lane] = total
        kind = job.output_activations[output] if output >= 0 else job.hidden_activation
        store(values, slot, _activate(kind, load(values, slot)), WIDTH)
    return job.inputs + most_hidden


@inlined
def _decide(job: Pass, values: Floats32, row: int) -> int:
    """Turn the outputs, from this row on, into actions in the first rows. Returns how many those are."""
    maps = job.output_maps
    highest, choice = splat(np.float32(-np.inf)), splat(np.float32(job.first_choice))
    for output in range(job.outputs):
        action = fma(load(values, (row + output) * WIDTH), maps[4 * output], maps[4 * output + 1])
        action = clip(action, maps[4 * output + 2], maps[4 * output + 3])
        if job.action_kind == _DISCRETE:
            choice = where(action > highest, job.first_choice + output, choice)
            highest = maximum(action, highest)
        else:
            pressed = where(action > 0.5, np.float32(1), 0.0)
            store(values, output * WIDTH, pressed if job.action_kind == _BINARY else action, WIDTH)
    if job.action_kind != _DISCRETE:
        return job.outputs
    store(values, 0, choice, WIDTH)
    return 1


@range_kernel
def forward_kernel(address: int, first_pack: int, last_pack: int) -> None:
    """Compute the actions of these packs of rows, for the `Pass` at `address`."""
    job = pointer_at(_PASS, address)
    values = on_stack(np.float32(0), _SCRATCH)  # a row for each input and neuron, a lane for each network
    for pack in range(first_pack, last_pack):
        first = pack * WIDTH
        _read_inputs(job, first, values)
        memory = advanced(job.memories, first * job.memory_size)
        _copy_rows(memory, advanced(values, job.inputs * WIDTH), job.memory_size)
        row = _run_dense(job, pack, values) if job.layers else _run_graphs(job, first, values)
        _remember(advanced(values, job.sizes[0] * WIDTH), memory, job.memory_size)
        if job.traced and pack == 0:
            for index in range(row + job.outputs):
                job.trace[index] = values[index * WIDTH]
        size, results, rows = _decide(job, values, row), job.results, job.rows
        if job.in_pack:
            transpose_into(results, 0, values, size, ALL_LANES)
            continue
        for index in range(size):
            for lane in range(min(WIDTH, job.count - first)):
                results[rows[first + lane] * size + index] = values[index * WIDTH + lane]


@per_step
def forward(address: int, kernel: int, observations: np.ndarray) -> None:
    """Give the `Pass` at `address` these observations, and run `kernel` on it unless that is 0."""
    job = pointer_at(_PASS, address)
    job.observations = data_of(observations)
    if kernel:
        call_kernel(kernel, address, 0, (job.count + WIDTH - 1) // WIDTH)
