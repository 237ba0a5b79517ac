"""The ask/tell interface that every evolutionary algorithm has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from neurocar_base.errors import InputError
from trainers.config import TrainConfig
from trainers.evolution.operators import first_weights
from trainers.networks.batches import Dense, Networks, networks_from_data
from trainers.networks.layout import Layout

_MAX_WEIGHTS = 2**29  # in a whole population: 2 GB


@dataclass(frozen=True)
class Population:
    """One generation. Every array has a row for each network."""

    networks: Networks
    ids: np.ndarray  # never reused; a network that is carried over unchanged keeps its own
    parents: np.ndarray  # two ids, or -1 for none; the GA puts the fitter first
    founders: np.ndarray  # the family or species
    hues: np.ndarray  # 0 to 1, inherited
    elite: np.ndarray  # carried over, or the centre of the search

    def __len__(self) -> int:
        return len(self.networks)

    def families(self) -> np.ndarray:
        """A row for each family: its founder, its number of members and their mean hue."""
        founders, family, sizes = np.unique(self.founders, return_inverse=True, return_counts=True)
        sines, cosines = (np.bincount(family, part(2 * np.pi * self.hues)) for part in (np.sin, np.cos))
        return np.column_stack([founders, sizes, np.arctan2(sines, cosines) / (2 * np.pi) % 1])

    def to_data(self) -> dict[str, Any]:
        return {
            **{field.name: getattr(self, field.name) for field in fields(self)},
            "networks": self.networks.to_data(),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        population = cls(**{**data, "networks": networks_from_data(data["networks"])})
        if any(len(getattr(population, field.name)) != len(population) for field in fields(cls)):
            raise ValueError("the population's arrays differ in length")
        return population


class Optimiser(ABC):
    """`ask` for a population, then `tell` each member's fitness. Higher is better, and NaN ranks last.

    A subclass writes `first` and `breed`, and draws only from `self.rng`. What else it remembers between
    generations goes through `get_state` and `set_state`, so that a run resumes exactly.
    """

    default_population: ClassVar[int] = 256
    least_population: ClassVar[int] = 1
    # The settings that may change between generations, by their role.
    adjustable: ClassVar[dict[str, str]] = {}
    # What some episodes start with, one a row. Given before the first `ask`, it balances the first weights.
    first_observations: np.ndarray | None = None

    def __init__(self, layout: Layout, config: TrainConfig | None = None, start: Networks | None = None) -> None:
        self.layout, self.config, self.start = layout, config or TrainConfig(), start
        self.check(self.config)
        self.generation, self._next_id = 1, 0
        self._population: Population | None = None
        self._seed_generator()

    def check(self, config: TrainConfig) -> None:
        """Raise an InputError if this optimiser cannot work with these settings."""
        size = config.population or self.default_population
        if size < self.least_population:
            raise InputError(
                f"population cannot be {size}: {type(self).__name__} needs at least {self.least_population}"
            )
        if size * config.evaluation.scenarios * self.layout.weight_count > _MAX_WEIGHTS:
            raise InputError(f"population x scenarios x weights exceeds the limit of {_MAX_WEIGHTS:,}")

    def _seed_generator(self) -> None:
        # A generator for each generation leaves no random state to save.
        self.rng = np.random.default_rng([self.config.seed, self.generation])

    @property
    def size(self) -> int:
        return self.config.population or self.default_population

    def ask(self) -> Population:
        """The current population. It stays the same until `tell`."""
        if self._population is None:
            self._population = self.first()
        return self._population

    def tell(self, fitness: ArrayLike) -> None:
        if self._population is None:
            raise InputError("call ask() before tell()")
        scores = np.asarray(fitness, float)
        if scores.shape != (len(self._population),):
            raise InputError(f"fitness has shape {scores.shape}; expected ({len(self._population)},)")
        self.generation += 1
        self._seed_generator()
        self._population = self.breed(self._population, np.where(np.isnan(scores), -np.inf, scores))

    @abstractmethod
    def first(self) -> Population: ...

    @abstractmethod
    def breed(self, population: Population, fitness: np.ndarray) -> Population: ...

    def new_ids(self, count: int) -> np.ndarray:
        self._next_id += count
        return np.arange(self._next_id - count, self._next_id)

    def starting_weights(self, count: int) -> np.ndarray:
        """Copies of the network to start from, or else random ones."""
        if self.start is None:
            return first_weights(self.layout, self.config.network, count, self.rng, self.first_observations)
        if not isinstance(self.start, Dense):
            raise InputError("only NEAT can start from a NEAT champion")
        return np.repeat(self.start.weights, count, axis=0)

    def unrelated(self, weights: np.ndarray, centres: int = 0) -> Population:
        """Dense networks with no family tree. The first `centres` stand for the search's centre."""
        count = len(weights)
        hues = (0.55 + 0.08 * self.rng.standard_normal(count)) % 1
        no_parents, one_family = np.full((count, 2), -1), np.zeros(count, int)
        return Population(
            Dense(self.layout, weights), self.new_ids(count), no_parents, one_family, hues, np.arange(count) < centres
        )

    def get_state(self) -> dict[str, Any]:
        return {"generation": self.generation, "next_id": self._next_id, "population": self.ask().to_data()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.generation, self._next_id = int(state["generation"]), int(state["next_id"])
        self._population = Population.from_data(state["population"])
