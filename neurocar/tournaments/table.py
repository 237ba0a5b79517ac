"""Turns the outcomes of a tournament's races into points, ratings and ranks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from openskill.models import PlackettLuce

from neurocar.tournaments.entries import Entry
from neurocar.tournaments.heats import Outcome, Start
from neurocar.tournaments.rules import Rules
from neurocar.tournaments.schedule import Contest

MOST_POINTS, LEAST_POINTS = 10, 1  # for a finisher who beats all the others, and none
_DIGITS = 3  # of the table's figures


@dataclass(frozen=True)
class Placing:
    """One entry's row in a tournament's table.

    Attributes:
        name: what the entry is called.
        rank: 1 for the best. Entries with equal results share a rank.
        points: up to 10 for each track in each round. Only finishers score.
        rating: the estimate of its skill in openskill's Plackett-Luce model, which starts at 25.
        uncertainty: the standard deviation of that estimate, which starts at 8.33.
        races: how many races it started.
        finishes: how many of those it finished.
        wins: how many of those it finished with nobody ahead.
        time: the mean seconds of the races that it finished; None if there are none.
        distance: the mean metres that it covered in a race.
        note: what was left out of the entry, such as a car of its own; otherwise empty.
    """

    name: str
    rank: int
    points: float
    rating: float
    uncertainty: float
    races: int
    finishes: int
    wins: int
    time: float | None
    distance: float
    note: str


@dataclass
class _Tally:
    points: Fraction = Fraction(0)  # exact, so that equal results tie
    wins: int = 0
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def times(self) -> list[float]:
        return [outcome.time for outcome in self.outcomes if outcome.finished]

    @property
    def time(self) -> float | None:
        return _mean(self.times) if self.times else None

    @property
    def distance(self) -> float:
        return _mean([outcome.distance for outcome in self.outcomes])

    @property
    def order(self) -> tuple[Fraction | float, ...]:
        """What the table is sorted by: points, the share of finishes, time, and distance."""
        return -self.points, -len(self.times) / len(self.outcomes), self.time or 0.0, -self.distance


def _mean(values: Sequence[float]) -> float:
    return round(math.fsum(values) / len(values), _DIGITS)


def _result(outcome: Outcome, rules: Rules) -> tuple[bool, float]:
    """Return a value that is less for a better result. In a heat all non-finishers tie, so a touch gains nothing."""
    if rules.mode == "race":
        return not outcome.finished, outcome.position * outcome.finished
    return not outcome.finished, outcome.time if outcome.finished else -outcome.distance


def _points(ahead: int, behind: int, others: int) -> Fraction:
    """Return a finisher's points, by the share of the others that it has beaten. A tie counts as half."""
    share = Fraction(others + behind - ahead, 2 * others) if others else Fraction(1)
    return LEAST_POINTS + (MOST_POINTS - LEAST_POINTS) * share


def rank_entries(
    entries: Sequence[Entry], contests: Sequence[Contest], outcomes: Mapping[Start, Sequence[Outcome]], rules: Rules
) -> list[tuple[Entry, Placing]]:
    """Return a row for each name of each entry, the best first."""
    model = PlackettLuce(tau=0.0)  # an entry's skill does not drift
    ratings = {entry: model.rating() for entry in entries}
    tallies = {entry: _Tally() for entry in entries}
    rated: set[object] = set()
    for contest in contests:
        for race in contest.races:
            cars = {entry: outcome for it in race for entry, outcome in zip(it.entries, outcomes[it], strict=True)}
            results = [_result(outcome, rules) for outcome in cars.values()]
            ahead = [sum(other < result for other in results) for result in results]
            for (entry, outcome), result, better in zip(cars.items(), results, ahead, strict=True):
                tallies[entry].outcomes.append(outcome)
                if outcome.finished:
                    behind = sum(other > result for other in results)
                    tallies[entry].points += _points(better, behind, len(cars) - 1) / len(contest.races)
                    tallies[entry].wins += not better
            # A race that repeats another exactly is no new evidence, and nor is one in which all tie.
            if (record := (contest.track, *cars.items())) not in rated and any(ahead):
                rated.add(record)
                teams = model.rate([[ratings[entry]] for entry in cars], ranks=[float(count) for count in ahead])
                ratings.update((entry, team[0]) for entry, team in zip(cars, teams, strict=True))
    orders = {entry: tally.order for entry, tally in tallies.items()}
    rows = []
    for entry in sorted(entries, key=orders.__getitem__):
        tally, rating = tallies[entry], ratings[entry]
        rank = 1 + sum(len(other.notes) for other in entries if orders[other] < orders[entry])
        figures = (round(float(figure), _DIGITS) for figure in (tally.points, rating.mu, rating.sigma))
        points, skill, uncertainty = figures
        counts = len(tally.outcomes), len(tally.times), tally.wins
        rows += [
            (entry, Placing(name, rank, points, skill, uncertainty, *counts, tally.time, tally.distance, note))
            for name, note in sorted(entry.notes.items())
        ]
    return rows
