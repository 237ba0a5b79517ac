"""CMA-ES as an optimiser of dense networks."""

import dataclasses

import numpy as np

from neurocar_base.settings import OrNone, Positive
from trainers.archive import State
from trainers.evolution.cma_search import Search
from trainers.evolution.optimiser import Optimiser
from trainers.evolution.population import Population
from trainers.settings.own_options import LearnerSettings

_MOST_WEIGHTS_FOR_FULL = 400  # the time to decompose a full covariance grows with the cube of this


class CMASettings(LearnerSettings):
    """The `[cma]` table of config.toml."""

    sigma: Positive = 0.5
    diagonal: OrNone[bool] = None  # default: above 400 weights


class CMAES(Optimiser):
    """Covariance matrix adaptation. The first member is the distribution's mean, and the others are samples."""

    table = "cma"
    settings_class = CMASettings
    settings: CMASettings
    default_population = 96
    least_population = 7

    def first(self) -> Population:
        mean, diagonal = self.starting_weights(1)[0].astype(float), self.settings.diagonal
        if diagonal is None:
            diagonal = len(mean) > _MOST_WEIGHTS_FOR_FULL
        self._search = Search.around(mean, self.settings.sigma, diagonal)
        return self._sample()

    def _sample(self) -> Population:
        self._samples = self._search.sample(self.rng.standard_normal((self.size - 1, self.layout.weight_count)))
        return self.unrelated(np.vstack([self._search.mean, self._samples]), centres=1)

    def breed(self, population: Population, fitness: np.ndarray) -> Population:
        self._search.update(self._samples, -fitness[1:])
        return self._sample()

    def get_state(self) -> State:
        state = super().get_state()  # this starts the search, if need be
        return {**state, "samples": self._samples, "search": dataclasses.asdict(self._search)}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._search = Search(**state["search"])
        self._samples = np.reshape(state["samples"], (self.size - 1, self.layout.weight_count))
