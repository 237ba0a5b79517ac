"""A network as a list of plain operations on flat vectors, which every export format can spell."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from trainers.policies.layout import Activation, Layout

Operator: TypeAlias = Literal["add", "subtract", "multiply", "divide", "maximum", "minimum"]


@dataclass(frozen=True)
class Vector:
    """An input of a program, or the result of one of its operations. Its name is an identifier in every format."""

    name: str
    size: int


@dataclass(frozen=True)
class Slice:
    """The values of `source` from `start` up to, but not including, `stop`."""

    source: Vector
    start: int
    stop: int


@dataclass(frozen=True)
class Join:
    """The `sources`, end to end."""

    sources: tuple[Vector, ...]


@dataclass(frozen=True)
class Arithmetic:
    """An operator, value by value. An array on the right has one number for all values, or one for each."""

    operator: Operator
    left: Vector
    right: Vector | np.ndarray


@dataclass(frozen=True)
class Linear:
    """`weights @ source + biases`."""

    source: Vector
    weights: np.ndarray
    biases: np.ndarray


@dataclass(frozen=True)
class Convolve:
    """A convolution with no padding. Its source and its result are flattened rows, columns and channels."""

    source: Vector
    shape: tuple[int, ...]  # of the source
    kernels: np.ndarray  # rows, columns, channels in, channels out
    biases: np.ndarray
    stride: int

    @property
    def result_shape(self) -> tuple[int, ...]:
        """The rows, columns and channels of the result."""
        rows, columns, _, channels = self.kernels.shape
        return (self.shape[0] - rows) // self.stride + 1, (self.shape[1] - columns) // self.stride + 1, channels


@dataclass(frozen=True)
class Activate:
    """An activation function other than "linear", value by value."""

    function: Activation
    source: Vector


@dataclass(frozen=True)
class ArgMax:
    """The index of the first of the largest values of `source`."""

    source: Vector


Operation: TypeAlias = Slice | Join | Arithmetic | Linear | Convolve | Activate | ArgMax


@dataclass(frozen=True)
class Program:
    """One step of a policy, from a flat observation and a memory to an action and the next memory.

    Attributes:
        layout: the network's layout, which gives the action's kind and shape.
        steps: each operation in order, after the vector that it gives.
        memory, next_memory: of size 0 unless the network is recurrent.
    """

    layout: Layout
    observation: Vector
    memory: Vector
    steps: tuple[tuple[Vector, Operation], ...]
    action: Vector
    next_memory: Vector


def decimals(values: np.ndarray) -> list[str]:
    """Return each value as the shortest text that reads back as the same float32. Each has a point or an exponent."""
    return np.asarray(values, np.float32).ravel().astype(str).tolist()
