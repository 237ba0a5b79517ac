"""A network that sees a picture: convolutions, and then dense layers. It acts with NumPy alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neurocar_base.protocols import Observation
from trainers.archive import State
from trainers.policies.kinds.dense import Dense
from trainers.policies.layout import PICTURE_KEY, VECTOR_KEY, Layout
from trainers.policies.networks import Graph, Networks, Rows


class Convolution(NamedTuple):
    """A layer with no padding, followed by ReLU."""

    kernels: np.ndarray  # rows, columns, channels in, channels out
    biases: np.ndarray
    stride: int

    def apply(self, picture: np.ndarray) -> np.ndarray:
        """Return the layer's output for one picture of rows, columns and channels."""
        windows = sliding_window_view(picture, self.kernels.shape[:3])[:: self.stride, :: self.stride, 0]
        return np.maximum(np.tensordot(windows, self.kernels, 3) + self.biases, 0)


@dataclass(frozen=True)
class Convolutional(Networks):
    """`copies` of one convolutional network. Its last convolution covers its whole input, and gives the features."""

    tag = "convolutional"

    convolutions: tuple[Convolution, ...]
    head: Dense
    copies: int = 1

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        """The layout of the dense layers."""
        return self.head.layout

    def __len__(self) -> int:
        return self.copies

    def take(self, rows: Rows) -> "Convolutional":
        return Convolutional(self.convolutions, self.head, len(rows))

    def equals(self, other: Networks) -> bool:
        mine, theirs = self.arrays(), other.arrays()
        return mine.keys() == theirs.keys() and all(np.array_equal(mine[name], theirs[name]) for name in mine)

    def graph(self, row: int) -> Graph:
        return self.head.graph(0)

    def diversity(self) -> float:
        return 0.0

    def features(self, picture: np.ndarray) -> np.ndarray:
        """Return the features of one picture of bytes. In a batch, rounding would depend on the batch's size."""
        values = picture.astype(np.float32) / 255
        for convolution in self.convolutions:
            values = convolution.apply(values)
        return values.ravel()

    def forward(self, count: int | None = None, *, traced: bool = False) -> "_Forward":
        return _Forward(self, count or self.copies, traced)

    def arrays(self) -> dict[str, np.ndarray]:
        layers = {
            f"{name}_{index}": np.asarray(values)
            for index, convolution in enumerate(self.convolutions)
            for name, values in convolution._asdict().items()
        }
        return {"weights": self.head.weights, **layers}

    @classmethod
    def from_arrays(cls, layout: Layout, arrays: State) -> Self:
        convolutions = []
        height, width, channels = layout.picture
        for index in range(len(arrays) // len(Convolution._fields)):
            kernels, biases, stride = (arrays[f"{name}_{index}"] for name in Convolution._fields)
            rows, columns, taken, given = kernels.shape
            if not (
                rows <= height and columns <= width and taken == channels and biases.shape == (given,) and stride > 0
            ):
                raise ValueError("its convolutions do not fit each other")
            height, width, channels = (height - rows) // stride + 1, (width - columns) // stride + 1, given
            convolutions.append(Convolution(kernels.astype(np.float32), biases.astype(np.float32), int(stride)))
        if math.prod((height, width, channels)) != layout.features:
            raise ValueError("its convolutions do not fit its dense layers")
        return cls(tuple(convolutions), Dense(layout, arrays["weights"]))


class _Forward:
    def __init__(self, network: Convolutional, count: int, traced: bool) -> None:
        self.count = count
        self._network = network
        self._head = network.head.forward(count, traced=traced)
        self.trace = self._head.trace
        self.memories = self._head.memories
        self._inputs = np.zeros((count, network.layout.inputs), np.float32)
        self._rows = np.arange(count)

    def narrow(self, rows: np.ndarray) -> None:
        self._rows = rows

    def __call__(self, observations: Observation) -> np.ndarray:
        features = self._network.layout.features
        if isinstance(observations, dict):
            self._inputs[:, features:] = observations[VECTOR_KEY]
            observations = observations[PICTURE_KEY]
        for row in self._rows.tolist():
            self._inputs[row, :features] = self._network.features(observations[row])
        return self._head(self._inputs)
