"""The ask/tell interface that every evolutionary algorithm has."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from neurocar_base.errors import InputError
from neurocar_base.settings import Settings
from trainers.archive import State
from trainers.evolution.breeding_record import Breeding
from trainers.evolution.operators import first_weights
from trainers.evolution.population import NO_PARENTS, Population
from trainers.policies.kinds.dense import Dense
from trainers.policies.layout import Layout
from trainers.policies.networks import Networks
from trainers.settings.config import TrainConfig

_MAX_WEIGHTS = 2**29  # in a whole population: 2 GB
_UNRELATED_HUE, _UNRELATED_HUE_SPREAD = 0.55, 0.08  # shades of blue


class Optimiser(ABC):
    """The base of every evolutionary algorithm: `ask` for a population, then `tell` each member's fitness.

    Higher fitness is better, and NaN ranks last.
    A subclass writes `first` and `breed`, and draws only from `self.rng`. What else it remembers between
    generations goes through `get_state` and `set_state`, so that a run resumes exactly.

    Args:
        layout: the shape of the networks.
        config: the run's settings; the defaults if None.
        start: a network to breed the first generation from.

    Attributes:
        settings: its own table of `config`, as a `settings_class`.
        last_infos: in `breed`, if it `wants_info`: each value of the episodes' last `info`, as an array of
            (members, scenarios).
        first_observations: what some episodes start with, one a row. Given before the first `ask`, it balances the
            first weights.
    """

    # The name of its own table of config.toml, and the class that checks it. Subclasses inherit both.
    table: ClassVar[str | None] = None
    settings_class: ClassVar[type[Settings]] = Settings
    # The general settings that it does not act on, as dotted keys.
    unused: ClassVar[frozenset[str]] = frozenset()
    # The dotted keys that may change between generations, by their role.
    adjustable: ClassVar[dict[str, str]] = {}
    default_population: ClassVar[int] = 256
    least_population: ClassVar[int] = 1
    wants_info: ClassVar[bool] = False
    # What it calls one of its `Population.founders`, and several.
    family_words: ClassVar[tuple[str, str]] = ("family", "families")

    first_observations: np.ndarray | None = None
    last_breeding: Breeding | None = None  # of a GA

    def __init__(self, layout: Layout, config: TrainConfig | None = None, start: Networks | None = None) -> None:
        self.layout = layout
        self.config = config or TrainConfig()
        self.start = start
        self.check(self.config)
        self.generation = 1
        self.last_infos: dict[str, np.ndarray] = {}
        self._next_id = 0
        self._population: Population | None = None
        self.reseed()

    @property
    def config(self) -> TrainConfig:
        """The run's settings. Assigning to it changes `settings` too."""
        return self._config

    @config.setter
    def config(self, config: TrainConfig) -> None:
        self._config = config
        if self.table:
            self.settings = config.table(self.table, self.settings_class)

    @property
    def rests_elites(self) -> bool:
        """Whether elites skip their episodes where those would give the same score again."""
        return False

    def check(self, config: TrainConfig) -> None:
        """Raise an InputError if this optimiser cannot work with these settings."""
        if self.table:
            config.table(self.table, self.settings_class)
        size = config.population or self.default_population
        if size < self.least_population:
            raise InputError(
                f"population cannot be {size}: {type(self).__name__} needs at least {self.least_population}"
            )
        if size * config.evaluation.scenarios * self.layout.weight_count > _MAX_WEIGHTS:
            raise InputError(f"population x scenarios x weights exceeds the limit of {_MAX_WEIGHTS:,}")

    def reseed(self, offset: int = 0) -> None:
        """Start `rng` from the run's seed plus `offset`. Each generation has its own, so no random state is saved."""
        self.seed_offset = offset
        self.rng = np.random.default_rng([self.config.seed + offset, self.generation])

    @property
    def size(self) -> int:
        """How many members the next population should have."""
        return self.config.population or self.default_population

    def ask(self) -> Population:
        """Return the current population. It stays the same until `tell`."""
        if self._population is None:
            self._population = self.first()
        return self._population

    def tell(self, fitness: ArrayLike, last_infos: dict[str, np.ndarray] | None = None) -> None:
        """Breed the next population from a score for each member of this one."""
        if self._population is None:
            raise InputError("call ask() before tell()")
        scores = np.asarray(fitness, float)
        if scores.shape != (len(self._population),):
            raise InputError(f"fitness has shape {scores.shape}; expected ({len(self._population)},)")
        self.generation += 1
        self.last_infos = last_infos or {}
        self.reseed(self.seed_offset)
        self._population = self.breed(self._population, np.where(np.isnan(scores), -np.inf, scores))

    @abstractmethod
    def first(self) -> Population:
        """Return the first population, of `self.size` members."""

    @abstractmethod
    def breed(self, population: Population, fitness: np.ndarray) -> Population:
        """Return the next population. `fitness` has a score for each member of this one, and no NaN."""

    def new_ids(self, count: int) -> np.ndarray:
        """Return `count` ids that no member has had."""
        self._next_id += count
        return np.arange(self._next_id - count, self._next_id)

    def starting_weights(self, count: int) -> np.ndarray:
        """Return the weights of `count` networks: copies of the network to start from, or else random ones."""
        if self.start is None:
            return first_weights(self.layout, self.config.network, count, self.rng, self.first_observations)
        if self.layout.features:
            raise InputError("evolution cannot start from a champion with convolutions")
        if not isinstance(self.start, Dense):
            raise InputError("only NEAT can start from a NEAT champion")
        return np.repeat(self.start.weights, count, axis=0)

    def unrelated(self, weights: np.ndarray, centres: int = 0) -> Population:
        """Return a population of dense networks with no parents. The first `centres` stand for the search's centre."""
        count = len(weights)
        hues = (_UNRELATED_HUE + _UNRELATED_HUE_SPREAD * self.rng.standard_normal(count)) % 1
        no_parents, one_family = np.full((count, 2), NO_PARENTS), np.zeros(count, int)
        return Population(
            Dense(self.layout, weights), self.new_ids(count), no_parents, one_family, hues, np.arange(count) < centres
        )

    def get_state(self) -> State:
        """Return everything that the optimiser remembers, as plain data and arrays."""
        return {"generation": self.generation, "next_id": self._next_id, "population": self.ask().to_data()}

    def set_state(self, state: State) -> None:
        """Carry on from what `get_state` returned."""
        self.generation, self._next_id = int(state["generation"]), int(state["next_id"])
        self._population = Population.from_data(state["population"])
