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
    """Neurons in the order of evaluation, outputs last. Sources count the inputs and memory first, then the neurons."""

    biases: np.ndarray
    sources: np.ndarray  # one for each edge, sorted by target
    targets: np.ndarray  # index into `biases`
    weights: np.ndarray


class ForwardPass(Protocol):
    """Networks made ready to act."""

    count: int  # of rows
    trace: np.ndarray  # if asked for: the first row's inputs and neurons in the last call
    memories: np.ndarray  # a row for each: what a recurrent network keeps between calls

    def __call__(self, observations: Observation) -> np.ndarray:
        """A row of actions for each row of observations. The next call may overwrite them."""

    def narrow(self, rows: np.ndarray) -> None:
        """Only these rows matter from now on."""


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
        """These of them, in this order; a row may come twice."""

    @abstractmethod
    def equals(self, other: "Networks") -> bool:
        """Whether they have the same weights."""

    @abstractmethod
    def graph(self, row: int) -> Graph:
        """One network's neurons and edges."""

    @abstractmethod
    def diversity(self) -> float:
        """How much they differ: 0 if all are the same."""

    @abstractmethod
    def forward(self, count: int | None = None, *, traced: bool = False) -> ForwardPass:
        """A pass with a row for each network, or with `count` rows for a single one."""

    def seat_fields(self) -> KernelFields:
        """For the compiled rollout. A kind that does not define this itself is played through `forward`."""
        raise NotImplementedError

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """What is stored beside the tag and the layout."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, layout: Layout, arrays: State) -> Self:
        """The inverse of `arrays`. Compiled code trusts the result, so raise ValueError for anything amiss."""

    def to_data(self) -> State:
        """As plain data and arrays."""
        return {"tag": self.tag, "layout": self.layout.model_dump(), **self.arrays()}


def networks_from_data(data: State) -> Networks:
    """The inverse of `Networks.to_data`."""
    tag = data.get("tag") or ("graphs" if "counts" in data else "dense")  # format 1 has no tag
    if tag not in _KINDS:
        for module in pkgutil.iter_modules(kinds.__path__):
            importlib.import_module(f"{kinds.__name__}.{module.name}")
    if tag not in _KINDS:
        raise ValueError(f"its kind of network, {tag!r}, is unknown")
    arrays = {name: value for name, value in data.items() if name not in ("tag", "layout")}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("a weight is not finite")
    return _KINDS[tag].from_arrays(Layout.parse(data["layout"]), arrays)
