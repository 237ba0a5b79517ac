"""`Race`, and building one from the drivers that a user names."""

import functools
import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurocar.drivers import Driver, DriverLike, load_field, run_folder_of
from neurocar.experiments import EnvChoice
from neurocar.racing.differences import differences_of_ghosts, differences_on_one_road
from neurocar.racing.env_cars import require_cars, select_cars
from neurocar.racing.racers import Ending, Racer, Standing
from neurocar.racing.rules import asks_for_contact, options_of, under_rules_of
from neurocar.racing.worlds import OwnWorld, SharedWorld, World
from neurocar_base.errors import InputError
from neurocar_base.protocols import Options, Resets
from neurocar_env import Snapshot, Track
from trainers import TEST_SEED

MOST_DRIVERS = 40  # a large school class

_log = logging.getLogger("neurocar")


class Race:
    """Drivers on the first one's track, under its rules. A new race is already reset.

    On a shared road the cars can touch, and all are the first driver's model. Ghosts each drive in an environment of
    their own, with their own car, control rate and wrappers. Either way, each driver keeps its sensors and actions.

    Args:
        drivers: see `neurocar.load_driver`.
        shared: whether several drivers share the road. By default they do if the first one's environment has
            opponents or sets `contact`.
        in_order: whether the drivers take their places on a shared grid in their order. Otherwise the seed decides.
        rules: options for all drivers. If they are given, ghosts take over nothing else from the first driver.

    Attributes:
        racers: the drivers in their order, and then the opponents that they share the road with.
        core: the first driver's unwrapped environment, with the race's `config`.
        shared: whether the racers are in one world, where they can meet.
        steps_per_second: the calls of `step` in a simulated second, which is the highest rate of any driver.
        note: names the drivers that a shared road has put into another car than their own; otherwise empty.
        differences: a phrase for each thing that differs between the drivers' cars, such as a ghost's grip.
        seed: that of the last `reset`.

    Raises:
        InputError: the drivers cannot race together, or the grid is too small.
    """

    def __init__(
        self,
        drivers: Sequence[Driver],
        *,
        shared: bool | None = None,
        in_order: bool = True,
        rules: Options | None = None,
    ) -> None:
        _check_drivers(drivers)
        if shared is None:
            shared = len(drivers) > 1 and asks_for_contact({**options_of(drivers[0].env), **(rules or {})})
        self._worlds: Sequence[World] = (
            [SharedWorld(drivers, rules or {}, in_order)] if shared else _ghost_worlds(drivers, rules)
        )
        self.core = self._worlds[0].core
        self.steps_per_second = max(world.core.config.steps_per_second for world in self._worlds)
        strangers = ", ".join(dict.fromkeys([*self._worlds[0].strangers, *self.core.opponents_in_other_cars]))
        self.note = strangers and f"{strangers}: driving the car of {drivers[0].name}, as all do on a shared road"
        self.racers = [racer for world in self._worlds for racer in world.racers]
        opponents = range(len(drivers), self.core.config.world_size if len(self._worlds) == 1 else 0)
        env = self.racers[0].env
        self._opponents = [
            Racer(f"opponent {number}" + (f" ({name})" if name else ""), None, env, car)
            for number, (car, name) in enumerate(zip(opponents, self.core.opponent_names, strict=False), 1)
        ]
        self.racers += self._opponents
        self.shared = len(self._worlds) == 1 and len(self.racers) > 1
        names, envs = [driver.name for driver in drivers], [driver.env for driver in drivers]
        cores = [world.core for world in self._worlds]
        self.differences = tuple(
            differences_on_one_road(self.core.config) if self.shared else differences_of_ghosts(names, envs, cores)
        )
        self.reset()

    @property
    def track(self) -> Track:
        """The track of the present race."""
        return self.core.track

    @property
    def over(self) -> bool:
        """Whether every driver's episode has ended. Opponents do not race on alone."""
        return not any(racer.running for world in self._worlds for racer in world.racers)

    def reset(self, seed: int = TEST_SEED, options: Options | None = None) -> None:
        """Put everyone back at the start.

        Args:
            seed: chooses the scenario. The default is the first one that `evaluate` plays.
            options: may give a `pose` and a `speed`, each with a row for each driver.
        """
        for index, world in enumerate(self._worlds):
            rows = slice(index, index + len(world.racers))
            world.reset(seed, {name: np.asarray(values)[rows] for name, values in (options or {}).items()})
            if world.core.track != self.track:
                raise InputError(
                    f"{world.racers[0].name} cannot race on {self.track.name}: its environment's code chooses "
                    f"{world.core.track.name}; name it first, and the others will go there"
                )
        self.seed = seed
        self._steps = 0
        self._note_change()

    def step(self) -> None:
        """Let one simulation step pass. A driver with `action_repeat` holds each action for that many steps.

        A ghost with fewer steps a second moves only when the race's clock has reached the end of its next step.
        """
        self._steps += 1
        for world in self._worlds:
            for racer in world.racers:
                racer.reward = 0.0
            rate = world.core.config.steps_per_second
            is_due = self._steps * rate % self.steps_per_second < rate
            if is_due and any(racer.running for racer in world.racers):
                world.step()
        self._note_change()

    def _note_change(self) -> None:
        self._snapshots: list[Snapshot] | None = None
        if self._opponents:
            running, is_over = self.core.snapshot(with_opponents=True).running, self.over
            for opponent in self._opponents:
                opponent.running = bool(running[opponent.car]) and not is_over

    @property
    def snapshots(self) -> list[Snapshot]:
        """A snapshot of one car for each of `racers`."""
        if self._snapshots is None:
            worlds = [world.core.snapshot(with_opponents=self.shared) for world in self._worlds]
            self._snapshots = [select_cars(worlds[0], racer.car) for racer in self.racers] if self.shared else worlds
        return self._snapshots

    @property
    def poses(self) -> np.ndarray:
        """x, y and heading, with a row for each of `racers`."""
        return np.vstack([now.pose for now in self.snapshots])

    @property
    def standings(self) -> tuple[Standing, ...]:
        """Every racer's result so far, the leader first.

        A shared road ranks as `info["position"]` does. Ghosts that finish rank by time, and the others by distance.
        """
        snapshots = self.snapshots

        def rank(index: int) -> tuple[float, ...]:
            now = snapshots[index]
            if self.shared:
                return (now.position[0],)
            return now.seconds[0] if now.finished[0] else math.inf, -now.distance[0]

        order = sorted(range(len(snapshots)), key=rank)
        return tuple(_standing(self.racers[i], snapshots[i], position, i) for position, i in enumerate(order, 1))

    def close(self) -> None:
        """Close the race's environments."""
        for world in self._worlds:
            world.env.close()


def _standing(racer: Racer, now: Snapshot, position: int, index: int) -> Standing:
    finished, time, distance = bool(now.finished[0]), float(now.seconds[0]), float(now.distance[0])
    return Standing(racer.name, position, finished, time, distance, _ending(racer, now), index)


def _ending(racer: Racer, now: Snapshot) -> Ending:
    if now.finished[0]:
        return "finished"
    if racer.running:
        return "racing"
    if racer.info.get("crashed", now.crashed[0]):
        return "crashed"
    return "survived" if racer.truncated and racer.info.get("is_success") else "stopped"


def _ghost_worlds(drivers: Sequence[Driver], rules: Options | None) -> list[OwnWorld]:
    if rules is not None:
        return [OwnWorld(replace(driver, env=driver.env.changed(rules))) for driver in drivers]
    host = OwnWorld(drivers[0])
    adapt = functools.partial(under_rules_of, drivers[0].env, host.core.config)
    return [host, *(OwnWorld(replace(driver, env=adapt(driver))) for driver in drivers[1:])]


def _check_drivers(drivers: Sequence[Driver]) -> None:
    if not 1 <= len(drivers) <= MOST_DRIVERS:
        raise InputError(f"a race takes at least one driver and at most {MOST_DRIVERS} drivers, not {len(drivers)}")
    for driver in drivers:
        require_cars(driver.env)
    for one, other in itertools.combinations(drivers, 2):
        remembers = one.champion.layout.recurrent if one.champion else isinstance(one.policy, Resets)
        if one.policy is other.policy and remembers:
            raise InputError(f"{one.name} and {other.name} would share one memory; give each a policy of its own")


def as_entrants(drivers: "DriverLike | Sequence[DriverLike] | None") -> list[DriverLike]:
    """Return the `drivers` argument of a public function, which may be none, one or several, as a list."""
    if drivers is None:
        return []
    return list(drivers) if isinstance(drivers, Sequence) and not isinstance(drivers, str) else [drivers]


def whole_number(name: str, value: object, least: int, most: int) -> int:
    """Return a public function's argument as an int, or raise an InputError unless it is one within these limits."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{name} cannot be {value!r:.60}: it should be a whole number from {least} to {most:,}")
    return int(value)


def load_race(entrants: Sequence[DriverLike], choice: EnvChoice) -> Race:
    """Return the race of the drivers that a user names. One run alone stands for its hall of fame."""
    drivers = load_field(entrants, choice)
    return hall_of_fame_race(drivers) if len(entrants) == 1 and run_folder_of(entrants[0]) else Race(drivers)


def hall_of_fame_race(champions: Sequence[Driver]) -> Race:
    """Return the race of a run's champions.

    They race as ghosts, each against opponents of its own, if they need wrappers or the grid cannot hold them all.
    """
    try:
        return Race(champions)
    except InputError:
        race = Race(champions, shared=False)
    _log.warning("These champions cannot share one grid, so each drives its own copy of the race, as a ghost.")
    return race
