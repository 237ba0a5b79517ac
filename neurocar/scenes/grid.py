"""Drivers on one grid, in one world. Each keeps its own sensors and controls."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

import neurocar_env
from neurocar.drivers import SENSES, Driver
from neurocar.scenes.fleet import Fleet, only
from neurocar.scenes.frames import Sight
from neurocar.scenes.network import NetworkProbe
from neurocar.scenes.racers import Held, Racer, check_field, has_own_code, line_up
from neurocar.viewer import theme
from neurocar_base.errors import InputError
from neurocar_base.protocols import Info, Options, Policy, Resets
from neurocar_env import Config, Lens, Snapshot, Track
from trainers import TEST_SEED, EnvDescription, labels_of


def options_of(env: EnvDescription) -> Options:
    """Those that were set, as its cars have them."""
    with env.single("test") as built:
        config = Fleet(built).cores[0].config
    return {name: value for name, value in config if name in config.model_fields_set}


def meets_others(options: Options) -> bool:
    """Whether these options ask for a real race."""
    return "contact" in options or bool(options.get("opponents"))


def racers_of(drivers: Sequence[Driver]) -> list[Racer]:
    """On one grid if the first driver's environment has opponents or names a kind of contact, and else as ghosts."""
    check_field(drivers)
    first = drivers[0].env
    options = options_of(first)
    if not meets_others(options) or (has_own_code(first) and len(drivers) == 1):
        return line_up(drivers)
    return Grid(drivers, options).racers


class Grid:
    """One race. The drivers start in their order, behind any opponents.

    Attributes:
        racers: the drivers, and then the opponents.
        now: all cars, in the race's own order.
    """

    def __init__(self, drivers: Sequence[Driver], options: Options) -> None:
        for driver in drivers:
            if has_own_code(driver.env):
                raise InputError(
                    f"{driver.name} needs its own code round its environment, so it races only as a ghost; "
                    "leave out env.contact, and set env.opponents=0"
                )
        shared: dict[str, Any] = {
            name: value for name, value in options.items() if name not in (*SENSES, "sensor_noise")
        }
        configs = [Config.parse(options_of(driver.env)) for driver in drivers]
        has_reverse = any(config.has_reverse_gear for config in configs)
        shared |= {"cars": len(drivers), "reverse_gear": has_reverse}
        self.race = neurocar_env.parallel_env(**shared)
        self.race.reset(seed=TEST_SEED)
        self._take_in({})
        cars = np.argsort(self.now.position[: len(drivers)]).tolist()
        colours = itertools.cycle(theme.RACERS)
        self._entrants = [_Entrant(self, *entry) for entry in zip(cars, colours, drivers, configs, strict=False)]
        opponents = enumerate(range(len(drivers), self.race.config.world_size), 1)
        self.racers: list[Racer] = [
            *self._entrants,
            *(_OnGrid(self, car, next(colours), f"opponent {number}") for number, car in opponents),
        ]
        self.restart()

    def _take_in(self, infos: dict[str, Info]) -> None:
        self.now = self.race.snapshot(with_opponents=True)
        for entrant in self._entrants if infos else ():
            entrant.take_in(infos)

    def restart(self) -> None:
        """Put everyone back on the grid."""
        for entrant in self._entrants:
            entrant.forget()
        self._take_in(self.race.reset(seed=TEST_SEED)[1])

    def step(self) -> None:
        """Let one step of the simulation pass, unless the race is over."""
        if self.race.agents:
            actions = {entrant.agent: entrant.controls() for entrant in self._entrants if entrant.running}
            self._take_in(self.race.step(actions)[-1])


class _OnGrid(Racer):
    """A car of the race. Whoever is first among the grid's racers lets time pass for all."""

    shares_the_road = True

    def __init__(self, grid: Grid, car: int, colour: theme.Colour, name: str) -> None:
        self.name = name
        self.colour = colour
        self.info: Info = {}
        self._grid = grid
        self._car = car
        self._probe = None

    @property
    def running(self) -> bool:  # type: ignore[override]
        """Opponents stop with the last driver."""
        return bool(self._grid.now.running[self._car] and self._grid.race.agents)

    @property
    def track(self) -> Track:
        """The race's."""
        return self._grid.race.track

    @property
    def crashed(self) -> bool:
        """Whether it is out, and has not finished."""
        return bool(self.info.get("crashed", not (self._grid.now.running | self._grid.now.finished)[self._car]))

    def restart(self) -> None:
        """See the class."""
        if self is self._grid.racers[0]:
            self._grid.restart()

    def step(self) -> None:
        """See the class."""
        if self is self._grid.racers[0]:
            self._grid.step()

    def snapshot(self) -> Snapshot:
        """Of its car."""
        return only(self._grid.now, self._car)

    def status(self, now: Snapshot) -> str:
        """While it races, its gap to the leader."""
        everyone = self._grid.now
        if now.position[0] == 1 or not now.running[0]:
            return super().status(now) if not now.running[0] else f"{max(now.distance[0], 0):.0f} m"
        return f"+{everyone.distance[everyone.position.argmin()] - now.distance[0]:.0f} m"

    def ray_ends(self) -> np.ndarray | None:
        """An opponent has no rays."""
        return None

    def sight(self) -> Sight | None:
        """An opponent sees no picture."""
        return None

    def close(self) -> None:
        """Close the race."""
        self._grid.race.close()


class _Entrant(_OnGrid):
    def __init__(self, grid: Grid, car: int, colour: theme.Colour, driver: Driver, own: Config) -> None:
        super().__init__(grid, car, colour, driver.name)
        self.agent = grid.race.possible_agents[car]
        self._lens = Lens(grid.race, {name: getattr(own, name) for name in (*SENSES, "sensor_noise")})
        self.env = self._lens.env  # type: ignore[assignment]
        self.fleet = Fleet(self._lens.env)
        policy = driver.policy_for(self.env)
        own_row: Policy = policy if driver.policy else lambda observation: policy(observation)[car]
        self._policy = Held(own_row, own.action_repeat)
        champion = driver.champion
        self._probe = NetworkProbe(champion, labels_of(self.env)) if champion and not champion.layout.picture else None

    def forget(self) -> None:
        if isinstance(self._policy, Resets):
            self._policy.reset()

    def take_in(self, infos: dict[str, Info]) -> None:
        if self.agent in infos:
            self.info = infos[self.agent]
            self._observation = self._lens.observe(self._car)

    def controls(self) -> np.ndarray:
        return self._lens.controls(self._policy(self._observation))

    def ray_ends(self) -> np.ndarray | None:
        return self.fleet.ray_ends(np.array([self._car]))

    def sight(self) -> Sight | None:
        pixels = self.fleet.picture(self._car)
        return None if pixels is None else Sight(f"WHAT {self.name} SEES", pixels)
