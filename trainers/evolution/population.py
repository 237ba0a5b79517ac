"""The networks of one generation, and their family tree."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from trainers.archive import State
from trainers.policies.networks import Networks, networks_from_data

NO_PARENTS = -1  # in `Population.parents`


@dataclass(frozen=True)
class Population:
    """The members of one generation. Every array has a row for each network."""

    networks: Networks
    ids: np.ndarray  # never reused; a network that is carried over unchanged keeps its own
    parents: np.ndarray  # two ids, or -1 for none; the GA puts the fitter first
    founders: np.ndarray  # the family or species
    hues: np.ndarray  # its colour in the viewer, from 0 to 1; children inherit it
    elite: np.ndarray  # whether it was carried over unchanged, or is the centre of the search

    def __len__(self) -> int:
        return len(self.networks)

    def families(self) -> np.ndarray:
        """Return a row for each family: its founder, its number of members and their mean hue."""
        founders, family, sizes = np.unique(self.founders, return_inverse=True, return_counts=True)
        sines, cosines = (np.bincount(family, part(2 * np.pi * self.hues)) for part in (np.sin, np.cos))
        return np.column_stack([founders, sizes, np.arctan2(sines, cosines) / (2 * np.pi) % 1])

    def to_data(self) -> State:
        """Return the population as plain data and arrays."""
        return {
            **{field.name: getattr(self, field.name) for field in fields(self)},
            "networks": self.networks.to_data(),
        }

    @classmethod
    def from_data(cls, data: State) -> Self:
        """Return the population that `to_data` described."""
        population = cls(**{**data, "networks": networks_from_data(data["networks"])})
        if any(len(getattr(population, field.name)) != len(population) for field in fields(cls)):
            raise ValueError("the population's arrays differ in length")
        return population
