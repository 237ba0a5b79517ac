"""Fully connected networks."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import aligned_zeros
from trainers.archive import State
from trainers.policies.forward import Forward
from trainers.policies.layout import Layout
from trainers.policies.networks import Graph, KernelFields, Networks, Rows


@dataclass(frozen=True)
class Dense(Networks):
    """Fully connected networks of one layout.

    Args:
        layout: their shape.
        weights: (networks, layout.weight_count), or one network's as a flat array. Layer by layer, each neuron has
            its input weights and then its bias.
    """

    tag = "dense"

    layout: Layout
    weights: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", np.array(self.weights, np.float32, copy=None, ndmin=2))
        if self.weights.shape[1:] != (self.layout.weight_count,):
            raise InputError(
                f"weights have shape {self.weights.shape}; the layout needs (n, {self.layout.weight_count})"
            )

    @classmethod
    def from_layers(cls, layout: Layout, layers: list[tuple[np.ndarray, np.ndarray]]) -> Self:
        """Return one network, from each layer's (outputs, inputs) matrix and its biases."""
        return cls(layout, np.concatenate([np.column_stack(layer).ravel() for layer in layers]))

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Rows) -> "Dense":
        return Dense(self.layout, self.weights[rows])

    def equals(self, other: Networks) -> bool:
        return isinstance(other, Dense) and np.array_equal(self.weights, other.weights)

    def graph(self, row: int) -> Graph:
        sources, targets, start = [], [], 0
        for fan_in, size in itertools.pairwise(self.layout.sizes):
            sources.append(np.tile(np.append(start + np.arange(fan_in), -1), size))
            targets.append(np.repeat(start + fan_in - self.layout.sizes[0] + np.arange(size), fan_in + 1))
            start += fan_in
        source, target, weights = np.concatenate(sources), np.concatenate(targets), self.weights[row]
        return Graph(weights[source < 0], source[source >= 0], target[source >= 0], weights[source >= 0])

    def diversity(self) -> float:
        """Return the standard deviation of a weight across the networks, averaged over the weights."""
        return float(self.weights.std(axis=0).mean())

    def forward(self, count: int | None = None, *, traced: bool = False) -> Forward:
        size, layers = self.layout.weight_count, len(self.layout.hidden) + 1
        fields: KernelFields = {"layers": layers, "pack_weights": size * WIDTH * (len(self) > 1)}
        return Forward(self.layout, count or len(self), fields, size, traced, self._packed)

    def rollout_fields(self) -> KernelFields:
        return {
            "all_weights": np.ascontiguousarray(self.weights),
            "weight_count": self.weights.shape[1],
            "layers": len(self.layout.hidden) + 1,
        }

    def _packed(self, rows: np.ndarray) -> np.ndarray:
        """Return the weights for whole packs of rows, as the kernel reads them."""
        weights = self.weights[rows if len(self) > 1 else np.zeros(WIDTH, int)]
        packed = aligned_zeros(weights.size, np.float32)
        packed.reshape(-1, weights.shape[1], WIDTH)[:] = weights.reshape(-1, WIDTH, weights.shape[1]).transpose(0, 2, 1)
        return packed

    def arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights}

    @classmethod
    def from_arrays(cls, layout: Layout, arrays: State) -> Self:
        return cls(layout, arrays["weights"])
