"""An evolution strategy: mirrored samples, ranks for fitness, and Adam steps along the estimated gradient."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from neurocar_base.settings import Positive, Share
from trainers.archive import State
from trainers.evolution.optimiser import Optimiser
from trainers.evolution.population import Population
from trainers.policies.kinds.dense import Dense
from trainers.settings.own_options import LearnerSettings

_BETAS = np.array([[0.9], [0.999]])  # Adam's usual decay rates, of the gradient and of its square


def centred_ranks(fitness: np.ndarray) -> np.ndarray:
    """Return ranks scaled to [-0.5, 0.5]. Equal values share a rank, so they give no gradient."""
    _, level, counts = np.unique(fitness, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + 1) / 2)[level] / max(len(fitness) - 1, 1) - 0.5


class ESSettings(LearnerSettings):
    """The `[es]` table of config.toml."""

    sigma: Positive = 0.3
    learning_rate: Positive = 0.1
    weight_decay: Share = 0.0
    decay: Annotated[float, Field(gt=0, le=1)] = 1.0  # of sigma and learning rate, each generation


class ES(Optimiser):
    """An evolution strategy. The population is its centre (twice, if the size is even), then mirrored pairs."""

    table = "es"
    settings_class = ESSettings
    settings: ESSettings
    default_population = 128
    least_population = 3
    adjustable: ClassVar[dict[str, str]] = {"population": "population", "mutation_strength": "es.sigma"}

    def first(self) -> Population:
        self._moments = np.zeros((2, self.layout.weight_count))
        return self._around(self.starting_weights(1)[0])

    def _decay(self) -> float:
        return self.settings.decay ** (self.generation - 1)

    def _around(self, centre: np.ndarray) -> Population:
        pairs = (self.size - 1) // 2
        noise = self.settings.sigma * self._decay() * self.rng.standard_normal((pairs, len(centre)), np.float32)
        centres = np.tile(centre, (self.size - 2 * pairs, 1))
        return self.unrelated(np.vstack([centres, centre + noise, centre - noise]), centres=len(centres))

    def breed(self, population: Population, fitness: np.ndarray) -> Population:
        assert isinstance(population.networks, Dense)
        config = self.settings
        weights = population.networks.weights
        samples = ~population.elite
        centre = weights[0].astype(float)
        # Adam ignores the gradient's scale. einsum, unlike BLAS, sums alike on any number of threads.
        gradient = np.einsum("i,ij->j", centred_ranks(fitness[samples]), weights[samples] - centre)
        gradient /= config.sigma * self._decay() * samples.sum() + 1e-300
        self._moments = _BETAS * self._moments + (1 - _BETAS) * np.stack([gradient, gradient**2])
        mean, square = self._moments / (1 - _BETAS ** (self.generation - 1))
        step = mean / (np.sqrt(square) + 1e-8) - config.weight_decay * centre
        return self._around((centre + config.learning_rate * self._decay() * step).astype(np.float32))

    def get_state(self) -> State:
        return {**super().get_state(), "moments": self._moments}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._moments = np.reshape(state["moments"], (2, self.layout.weight_count))
