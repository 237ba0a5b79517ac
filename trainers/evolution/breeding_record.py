"""A record of how the GA made a generation."""

from dataclasses import dataclass

import numpy as np

from trainers.evolution.operators import GASettings
from trainers.evolution.population import Population


@dataclass(frozen=True, eq=False)
class Breeding:
    """How the GA bred one generation, for the viewer to show. The arrays are the GA's own: do not write to them."""

    generation: int  # of the parents
    settings: GASettings
    parents: Population
    parent_genes: np.ndarray
    fitness: np.ndarray
    order: np.ndarray  # the parents' rows, from the fittest
    elite_count: int
    # A row for each child.
    children: np.ndarray  # its row in the new population
    entrants: np.ndarray  # (children, 2, entrants): the ranks drawn for each parent, of which the best wins
    single: np.ndarray  # whether it has one parent, the first drawn
    crossed: np.ndarray  # its genes before mutation
    child_genes: np.ndarray
