"""The scores of elites that need not play again."""

import numpy as np

from trainers.evolution.generation import Generation, Scores
from trainers.evolution.population import Population

Row = tuple[int, int, float, float]  # id, group, return, success


class EliteScores:
    """The return and success rate of each elite. A score holds for one network in one group."""

    def __init__(self, rows: list[Row] | None = None) -> None:
        self._scores = {(key, group): (score, success) for key, group, score, success in rows or ()}

    @classmethod
    def of(cls, played: Generation, scores: Scores, bred: Population) -> "EliteScores":
        """Return the scores of the members of `played` that go on as elites of `bred`."""
        ids = played.population.ids
        rows = np.flatnonzero(np.isin(ids, bred.ids[bred.elite])).tolist()
        return cls(
            [(int(ids[row]), row % played.group_count, scores.returns[row], scores.successes[row]) for row in rows]
        )

    def _known(self, generation: Generation) -> dict[int, tuple[float, float]]:
        ids = generation.population.ids.tolist() if self._scores else []
        places = {row: (key, row % generation.group_count) for row, key in enumerate(ids)}
        return {row: self._scores[place] for row, place in places.items() if place in self._scores}

    def resting(self, generation: Generation) -> dict[int, float]:
        """Return the known return of each member that need not play, by its row."""
        return {row: score for row, (score, _) in self._known(generation).items()}

    def fill_in(self, generation: Generation, scores: Scores) -> None:
        """Write the known scores of the members that did not play into `scores`."""
        for row, known in self._known(generation).items():
            scores.returns[row], scores.successes[row] = known

    def rows(self) -> list[Row]:
        """Return the scores as plain data, in the form that the constructor takes."""
        return [(*place, *scores) for place, scores in self._scores.items()]
