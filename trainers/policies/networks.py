"""What every kind of network can do, and finding a stored network's kind by its tag."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from neurocar_base.protocols import Observation
from trainers.archive import State
from trainers.policies import kinds
from trainers.policies.layout import Layout

Rows: TypeAlias = Sequence[int] | np.ndarray
KernelFields: TypeAlias = dict[str, float | np.ndarray]  # of `kernel.Pass`

_KINDS: dict[str, type["Networks"]] = {}


class Graph(NamedTuple):
    """One network as neurons and edges. The neurons are in the order of evaluation, with the outputs last."""

    biases: np.ndarray
    sources: np.ndarray  # of each edge, sorted by target; they count the inputs and memory first, then the neurons
    targets: np.ndarray  # index into `biases`
    weights: np.ndarray


class ForwardPass(Protocol):
    """Networks that are ready to turn a batch of observations into actions."""

    count: int  # of rows
    trace: np.ndarray  # if asked for: the first row's inputs and neurons in the last call
    memories: np.ndarray  # a row for each: what a recurrent network keeps between calls

    def __call__(self, observations: Observation) -> np.ndarray:
        """Return a row of actions for each row of observations. The next call may overwrite them."""

    def narrow(self, rows: np.ndarray) -> None:
        """Compute only these rows from now on."""


class Networks(ABC):
    """Any number of networks of one kind and layout. A subclass with a `tag` of its own is a kind."""

    tag: ClassVar[str]
    layout: Layout

    def __init_subclass__(cls) -> None:
        if "tag" in vars(cls):
            _KINDS[cls.tag] = cls

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> "Networks":
        """Return the networks in these rows, in this order. A row may come twice."""

    @abstractmethod
    def equals(self, other: "Networks") -> bool:
        """Return whether both hold the same networks, weight for weight."""

    @abstractmethod
    def graph(self, row: int) -> Graph:
        """Return one network's neurons and edges."""

    @abstractmethod
    def diversity(self) -> float:
        """Return how much the networks differ: 0 if all are the same."""

    @abstractmethod
    def forward(self, count: int | None = None, *, traced: bool = False) -> ForwardPass:
        """Return a forward pass with a row for each network, or with `count` rows for a single one."""

    def rollout_fields(self) -> KernelFields:
        """Return the fields of `kernel.Pass` for the compiled rollout. A kind that lacks its own uses `forward`."""
        raise NotImplementedError

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that are stored beside the tag and the layout."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, layout: Layout, arrays: State) -> Self:
        """Return the networks that `arrays` gave. Compiled code trusts them, so raise ValueError for any fault."""

    def to_data(self) -> State:
        """Return the networks as plain data and arrays."""
        return {"tag": self.tag, "layout": self.layout.model_dump(), **self.arrays()}


def networks_from_data(data: State) -> Networks:
    """Return the networks that `Networks.to_data` described."""
    tag = data["tag"]
    if tag not in _KINDS:
        for module in pkgutil.iter_modules(kinds.__path__):
            importlib.import_module(f"{kinds.__name__}.{module.name}")
    if tag not in _KINDS:
        raise ValueError(f"its kind of network, {tag!r}, is unknown")
    arrays = {name: value for name, value in data.items() if name not in ("tag", "layout")}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("a weight is not finite")
    return _KINDS[tag].from_arrays(Layout.parse(data["layout"]), arrays)
