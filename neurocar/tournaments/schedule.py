"""Decides who races whom. The draw depends on the seed and the entries' content, and on nothing else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurocar.tournaments.entries import Entry
from neurocar.tournaments.heats import Start
from neurocar.tournaments.rules import Rules
from neurocar_base.errors import InputError

MOST_DRIVES = 100_000  # cars times races, in one tournament
_USUAL_HEAT = 4  # cars, as in NeuroCar-Race-v1
_MOST_IN_ONE_HEAT = 6  # a field this small is not split, so that all meet the same opponents


@dataclass(frozen=True)
class Contest:
    """Entries that are compared with each other on one track, for one round's points.

    Attributes:
        track: its index in the rules' tracks.
        races: a heat's races, one for each rotation of its grid, each with one start. A time trial is one race, with
            a start for each entry.
    """

    track: int
    races: tuple[tuple[Start, ...], ...]


def heat_sizes(count: int, rules: Rules) -> list[int]:
    """Return the sizes of the heats that `count` entries are split into, the largest first. Nobody gets a bye."""
    most = rules.heat_size or (count if count <= _MOST_IN_ONE_HEAT else _USUAL_HEAT)
    heats = max(min(math.ceil(count / most), count // 2), 1)
    return [count // heats + (heat < count % heats) for heat in range(heats)]


def check_size(count: int, rounds: int, rules: Rules) -> None:
    """Raise an InputError if a tournament of `count` entries would be too large."""
    each_round = sum(size**2 for size in heat_sizes(count, rules)) if rules.mode == "race" else count
    if (drives := each_round * rounds * len(rules.tracks)) > MOST_DRIVES:
        raise InputError(
            f"a tournament takes at most {MOST_DRIVES:,} drives (cars times races), and this one has {drives:,}; "
            "use fewer rounds or tracks"
        )


def schedule(entries: Sequence[Entry], rounds: int, rules: Rules) -> list[Contest]:
    """Return the contests of all rounds, in order."""
    generator = np.random.default_rng(rules.seed)
    meetings = np.zeros((len(entries), len(entries)), int)
    contests = []
    for round_index, track in np.ndindex(rounds, len(rules.tracks)):
        seed = rules.scenario(round_index, track)
        if rules.mode == "time-trial":
            contests.append(Contest(track, (tuple(Start(seed, (entry,)) for entry in entries),)))
            continue
        for heat in _draw(heat_sizes(len(entries), rules), meetings, generator):
            # With one seed, each car keeps its place on the grid. So each driver has every place once.
            grid = tuple(entries[index] for index in heat)
            contests.append(Contest(track, tuple((Start(seed, grid[i:] + grid[:i]),) for i in range(len(grid)))))
    return contests


def _draw(sizes: list[int], meetings: np.ndarray, generator: np.random.Generator) -> list[list[int]]:
    """Fill each heat with those who have met its members least, and add the new heats to `meetings`."""
    waiting = generator.permutation(len(meetings)).tolist()
    heats = []
    for size in sizes:
        heat = [waiting.pop()]
        while len(heat) < size:
            heat.append(waiting.pop(int(meetings[np.ix_(waiting, heat)].sum(axis=1).argmin())))
        meetings[np.ix_(heat, heat)] += 1
        heats.append(heat)
    return heats
