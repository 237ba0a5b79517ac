"""Drives many heats side by side on the batch engine. A time trial is a heat of one car."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurocar.tournaments.entries import CheckedPolicy, Entry, require_finite
from neurocar.tournaments.rules import Rules
from neurocar_base.digests import digest
from neurocar_base.observations import copy_of
from neurocar_base.protocols import Observation, Options
from neurocar_env import DrivingVectorEnv, Lens, RuleBasedDriver

_MOST_CARS = 2048  # in one batch
_MOST_CARS_WITH_PIXELS = 64  # since a lens draws a picture for every car of its batch
# Drivers look through lenses, so the road's own sensors are the cheapest.
_ROAD_SENSES: Options = {"rays": [0], "observe": ["speed"]}


@dataclass(frozen=True)
class Start:
    """One race of one heat.

    Attributes:
        seed: chooses the track, and each car's place on the grid.
        entries: the driver of each car.
    """

    seed: int
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class Outcome:
    """How one car's race ended. The fields mean what those of `neurocar.racing.Standing` do."""

    position: int
    finished: bool
    time: float
    distance: float


def drive(starts: Sequence[Start], rules: Rules) -> dict[Start, tuple[Outcome, ...]]:
    """Return the outcome of each car in each start. A policy that fails gets a `fault`, and its races are void."""
    batches: dict[object, list[Start]] = collections.defaultdict(list)
    for start in dict.fromkeys(starts):
        batches[_batch_key(start)].append(start)
    outcomes: dict[Start, tuple[Outcome, ...]] = {}
    for alike in batches.values():
        most_cars = _MOST_CARS_WITH_PIXELS if _has_pixels(alike[0]) else _MOST_CARS
        count = most_cars // len(alike[0].entries)
        for first in range(0, len(alike), count):
            batch = alike[first : first + count]
            outcomes.update(zip(batch, _drive_batch(batch, rules), strict=True))
    return outcomes


def _has_pixels(start: Start) -> bool:
    return any("pixels" in str(entry.senses["observe"]) for entry in start.entries)


def _batch_key(start: Start) -> object:
    """Return what the starts of one batch have in common."""
    if len(start.entries) == 1:
        return digest(start.entries[0].senses)  # then one lens serves the whole batch
    # Whether a car holds a target speed is the same in every world of a batch.
    return _has_pixels(start), tuple(entry.senses["actions"] == "speed" for entry in start.entries)


def harmless_action(env: DrivingVectorEnv) -> np.ndarray:
    """Return an action that is valid for one car of `env`, whatever its scheme."""
    return np.zeros(env.single_action_space.shape or ())


class _Team:
    """The cars of a batch that one entry drives."""

    def __init__(self, entry: Entry, rows: list[int], lens: Lens) -> None:
        self.entry, self.rows = entry, np.array(rows)
        policy = entry.driver.policy
        if champion := entry.driver.champion:
            self._network = champion.network.forward(len(rows))
        elif policy is None:
            self._rule_based = RuleBasedDriver(lens.env)
        else:
            checked = CheckedPolicy(entry, policy, harmless_action(lens.env))
            self._policies = [checked.for_another_car() for _ in rows]
            for copied in self._policies:
                copied.reset()

    def act(self, observations: Observation, running: np.ndarray, actions: np.ndarray) -> None:
        """Write the actions of this entry's cars. All three arguments have a row for each car of the batch."""
        driver, rows = self.entry.driver, self.rows
        if driver.champion:
            chosen = self._network(copy_of(observations, rows))
            require_finite(chosen[running[rows]])
            actions[rows[running[rows]]] = chosen[running[rows]]
        elif driver.policy is None:
            actions[rows[running[rows]]] = self._rule_based()[rows[running[rows]]]
        else:
            for row, policy in zip(rows.tolist(), self._policies, strict=True):
                if running[row]:
                    actions[row] = policy(copy_of(observations, row))


class _Viewpoint:
    """The teams of a batch that have the same sensors and actions, and so look through one lens."""

    def __init__(self, road: DrivingVectorEnv, rows: dict[Entry, list[int]]) -> None:
        senses = next(iter(rows)).senses
        self._lens = Lens(road, senses)
        self._teams = [_Team(entry, own, self._lens) for entry, own in rows.items()]
        self._rows = np.concatenate([team.rows for team in self._teams])
        self._repeat = self._lens.env.config.action_repeat
        self._blank = np.zeros((road.num_envs, *harmless_action(self._lens.env).shape))

    def steer(self, step: int, running: np.ndarray, controls: np.ndarray) -> None:
        """Update the teams' rows of `controls`, unless their last actions are still held."""
        if step % self._repeat or not running[self._rows].any():
            return
        observations, actions = self._lens.observe_rows(np.arange(len(running))), self._blank.copy()
        for team in self._teams:
            if not team.entry.fault and running[team.rows].any():
                with team.entry.noting_faults():
                    team.act(observations, running, actions)
                    if not team.entry.driver.champion:  # code may give what its scheme lacks, such as button 0.5
                        self._check(team, actions)
        controls[self._rows] = self._lens.controls_for_rows(actions[self._rows], self._rows)

    def _check(self, team: _Team, actions: np.ndarray) -> None:
        if self._lens.env.config.actions in ("buttons", "discrete"):
            chosen, actions[team.rows] = actions[team.rows], 0
            self._lens.controls_for_rows(chosen, team.rows)
            actions[team.rows] = chosen


def _drive_batch(starts: Sequence[Start], rules: Rules) -> list[tuple[Outcome, ...]]:
    size = len(starts[0].entries)
    drivers = [entry for start in starts for entry in start.entries]
    road = rules.batch(_ROAD_SENSES, len(starts), size)
    road.reset(seed=[start.seed for start in starts for _ in range(size)])
    rows: dict[str, dict[Entry, list[int]]] = collections.defaultdict(lambda: collections.defaultdict(list))
    senses = {entry: digest(entry.senses) for entry in set(drivers)}
    for row, entry in enumerate(drivers):
        rows[senses[entry]][entry].append(row)
    viewpoints = [_Viewpoint(road, alike) for alike in rows.values()]
    controls, step = np.zeros((len(drivers), 2), np.float32), 0
    while (now := road.snapshot()).running.any():
        for viewpoint in viewpoints:
            viewpoint.steer(step, now.running, controls)
        road.step(controls)
        step += 1
    columns = (now.position, now.finished, now.seconds, now.distance)
    outcomes = [Outcome(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    return [tuple(outcomes[first : first + size]) for first in range(0, len(outcomes), size)]
