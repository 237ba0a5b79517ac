"""An ask/tell optimiser. From this folder: neurocar train --algo my_optimiser:CrossEntropy"""

import numpy as np

import trainers


class CrossEntropy(trainers.Optimiser):
    """Samples each generation from a normal distribution fitted to the best twentieth of the last.

    It remembers nothing but its population, so resuming, Ray and the viewer need no more code.
    """

    def first(self):
        return self.unrelated(self.starting_weights(self.size))

    def breed(self, population, fitness):
        best = population.networks.weights[np.argsort(-fitness)[: max(self.size // 20, 2)]]
        noise = self.rng.normal(size=(self.size, self.layout.weight_count))
        return self.unrelated(best.mean(axis=0) + (best.std(axis=0) + 0.02) * noise)
