"""A genetic algorithm over the weights of a fixed network."""

from typing import ClassVar

import numpy as np

from trainers.evolution.breeding_record import Breeding
from trainers.evolution.operators import GASettings, cross, draw_entrants, mutate, ranking, winners
from trainers.evolution.optimiser import Optimiser
from trainers.evolution.population import NO_PARENTS, Population
from trainers.policies.kinds.dense import Dense

_HUE_DRIFT = 0.008  # from parent to child: small enough for a family to keep its colour


class GA(Optimiser):
    """A genetic algorithm. Elites go on unchanged, and the rest come from selection, crossover and mutation."""

    table = "ga"
    settings_class = GASettings
    settings: GASettings
    adjustable: ClassVar[dict[str, str]] = {
        "population": "population",
        "elites": "ga.elites",
        "mutation_rate": "ga.mutation_rate",
        "mutation_strength": "ga.mutation_strength",
    }

    @property
    def rests_elites(self) -> bool:
        return not self.settings.rerun_elites

    def first(self) -> Population:
        weights, ids = self.starting_weights(self.size), self.new_ids(self.size)
        elite = np.zeros(self.size, bool)
        if self.start is not None:
            weights[1:], elite[0] = mutate(weights[1:], self.settings, self.rng), True
        parents = np.full((self.size, 2), NO_PARENTS)
        return Population(Dense(self.layout, weights), ids, parents, ids, self.rng.random(self.size), elite)

    def breed(self, population: Population, fitness: np.ndarray) -> Population:
        assert isinstance(population.networks, Dense)
        config = self.settings
        size = self.size
        rng = self.rng
        old = population.networks.weights
        order = ranking(fitness)
        wanted = config.elites if isinstance(config.elites, int) else round(config.elites * size)
        elites = order[: min(wanted, size)]
        # An elite keeps its place if it can, and with it its group and the score that it earned there.
        places = elites if size >= len(population) else np.arange(len(elites))
        elite = np.zeros(size, bool)
        elite[places] = True
        children = np.flatnonzero(~elite)

        entrants = draw_entrants(config, len(population), len(children), rng)
        ranks = winners(entrants)
        single = rng.permutation(len(children)) >= round(config.crossover_share * size)
        ranks[single, 1] = ranks[single, 0]
        fitter, other = order[np.sort(ranks, axis=1)].T

        source = np.empty(size, int)
        source[places], source[children] = elites, fitter
        weights = old[source]
        ids = population.ids[source]
        parents = population.parents[source]
        hues = population.hues[source]
        crossed = (
            cross(old[fitter], old[other], config.fitter_parent_bias, rng) if config.crossover_share else old[fitter]
        )
        weights[children] = mutated = mutate(crossed, config, rng)
        self.last_breeding = Breeding(
            generation=self.generation - 1,
            settings=config,
            parents=population,
            parent_genes=old,
            fitness=fitness,
            order=order,
            elite_count=len(elites),
            children=children,
            entrants=entrants,
            single=single,
            crossed=crossed,
            child_genes=mutated,
        )
        ids[children] = self.new_ids(len(children))
        parents[children, 0] = population.ids[fitter]
        parents[children, 1] = np.where(single, NO_PARENTS, population.ids[other])
        hues[children] = (hues[children] + _HUE_DRIFT * rng.standard_normal(len(children))) % 1
        return Population(Dense(self.layout, weights), ids, parents, population.founders[source], hues, elite)
