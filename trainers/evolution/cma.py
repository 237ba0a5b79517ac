"""CMA-ES, with the parameters and the state of the `cmaes` library."""

import functools
from typing import Any

import cmaes
import numpy as np
from threadpoolctl import ThreadpoolController

from neurocar_base.settings import OrNone, Positive
from trainers.archive import State
from trainers.evolution.cma_update import cap_learning_rate, update
from trainers.evolution.optimiser import Optimiser
from trainers.evolution.population import Population
from trainers.settings.own_options import LearnerSettings

_MOST_WEIGHTS_FOR_FULL = 400
_LEARNT = ("_mean", "_sigma", "_C", "_D", "_B", "_pc", "_p_sigma", "_g")  # the library's fields that change


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _one_blas_thread() -> Any:
    """Results must not depend on the thread count, and small matrices are faster so."""
    return _libraries().limit(limits=1, user_api="blas")


class CMASettings(LearnerSettings):
    """The `[cma]` table."""

    sigma: Positive = 0.5
    diagonal: OrNone[bool] = None  # default: above 400 weights


class CMAES(Optimiser):
    """The population is the distribution's mean, then samples of it."""

    table = "cma"
    settings_class = CMASettings
    settings: CMASettings
    default_population = 96
    least_population = 7

    def _build(self, mean: np.ndarray) -> None:
        diagonal = self.settings.diagonal
        self._diagonal = len(mean) > _MOST_WEIGHTS_FOR_FULL if diagonal is None else diagonal
        kind = cmaes.SepCMA if self._diagonal else cmaes.CMA
        self._search: Any = kind(mean, self.settings.sigma, population_size=self.size - 1)
        cap_learning_rate(self._search)

    def first(self) -> Population:
        self._build(self.starting_weights(1)[0].astype(float))
        return self._sample()

    def _sample(self) -> Population:
        # The library's `ask` gives one sample a call, at the price of a matrix product each.
        noise = self.rng.standard_normal((self.size - 1, self.layout.weight_count))
        with _one_blas_thread():
            shape = self._search._eigen_decomposition()
            steps = noise * shape if self._diagonal else (noise * shape[1]) @ shape[0].T
        self._samples = self._search.mean + self._search._sigma * steps
        return self.unrelated(np.vstack([self._search.mean, self._samples]), centres=1)

    def breed(self, population: Population, fitness: np.ndarray) -> Population:
        with _one_blas_thread():
            update(self._search, self._samples, -fitness[1:])
        return self._sample()

    def get_state(self) -> State:
        state = super().get_state()
        learnt = {name: value for name, value in vars(self._search).items() if name in _LEARNT}
        return {**state, "samples": self._samples, "search": learnt}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._build(state["search"]["_mean"])
        vars(self._search).update({name: state["search"][name] for name in _LEARNT if hasattr(self._search, name)})
        self._samples = np.reshape(state["samples"], (self.size - 1, self.layout.weight_count))
