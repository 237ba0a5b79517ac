"""MAP-Elites from pyribs as an algorithm. Needs the `examples` extra.

From this folder: neurocar train --algo map_elites:MapElites
In traffic:       neurocar train --algo map_elites:MapElites --env NeuroCar-Highway-v0 \\
                      --set elites.measure=cars_passed --set elites.most=20
"""

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter

import trainers


class EliteSettings(trainers.Settings):
    measure: str = "lap_time"  # a key of the last `info`; the archive's other axis is progress
    most: float = 60.0
    cells: int = 20  # along each axis
    sigma: float = 0.1


class MapElites(trainers.Optimiser):
    """Keeps the best driver of each kind, and breeds from all of them alike."""

    table = "elites"
    settings_class = EliteSettings
    wants_info = True
    elites = None  # the archive's content, as arrays

    def first(self):
        return self.unrelated(self.starting_weights(self.size))

    def breed(self, population, fitness):
        weights, settings = population.networks.weights, self.settings
        # pyribs keeps generators of its own. Made anew from `self.rng`, they leave nothing more to save.
        archive_seed, emitter_seed = self.rng.integers(2**31, size=2).tolist()
        ranges = [(0, 1), (0, settings.most)]
        archive = GridArchive(
            solution_dim=weights.shape[1], dims=[settings.cells] * 2, ranges=ranges, seed=archive_seed
        )
        if self.elites is not None:
            archive.add(**self.elites)
        measures = np.column_stack([self.last_infos[key].mean(axis=1) for key in ("progress", settings.measure)])
        archive.add(weights, np.nan_to_num(fitness), measures)
        self.elites = archive.data(["solution", "objective", "measures"])
        emitter = IsoLineEmitter(
            archive, iso_sigma=settings.sigma, x0=weights[0], batch_size=self.size, seed=emitter_seed
        )
        return self.unrelated(emitter.ask())

    def get_state(self):
        return {**super().get_state(), "elites": self.elites}

    def set_state(self, state):
        super().set_state(state)
        self.elites = state["elites"]
