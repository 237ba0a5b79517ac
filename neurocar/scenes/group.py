"""Turns one group of a generation into a stage."""

from collections.abc import Callable

import numpy as np

from neurocar.racing.env_cars import EnvCars, rewind_cars, select_cars
from neurocar.scenes import colours, words
from neurocar.scenes.frames import CarReport, Cars, Dots, Network, Rays, Roster, Sight, Stage
from neurocar.scenes.marks import RoadMarks
from neurocar.scenes.network import NetworkProbe, kept_rays
from neurocar.scenes.scene import View
from neurocar_base.colours import hue_colours
from neurocar_base.protocols import Options
from trainers import Champion, GroupView, Population, labels_of

# Limits that keep frames quick and small in a large population
_MOST_DRAWN = 3000
_MOST_ON_MAP = 300
_MOST_IN_ROSTER = 1024
_MOST_ROSTER_VALUES = 2**17  # observed by its cars; each frame of a recording keeps them
_MOST_PARKED = 20
_MOST_SKIDDING = 12  # more would paint the bends black


class GroupDisplay:
    """Follows a group from the start of its episodes. A row is one of its sub-environments.

    Attributes:
        group: the trainer's view of it, as of the last `update`.
        now: a snapshot of its cars at that moment.
        shown: the row of each playing member's first scenario.
        config: the options of its environment.
        goal: what counts as a success there.
    """

    def __init__(self, group: GroupView, population: Population) -> None:
        self._cars = EnvCars(group.env)
        self._population = population
        self._colours = hue_colours(population.hues)[group.members]
        self._elite = population.elite[group.members]
        self._is_frozen = np.zeros(len(group.members), bool)
        self._labels = labels_of(group.env)
        self._probes: dict[int, NetworkProbe] = {}  # by row
        self._names: dict[int, tuple[str, colours.Colour]] = {}  # by row
        self._marks = RoadMarks()
        first_rows = np.sort(np.unique(group.members, return_index=True)[1])
        self._resting = first_rows[~group.wanted[first_rows]]
        self.shown = first_rows[group.wanted[first_rows]]
        self.group = group
        self.now = self._cars.snapshot()
        self.config, self.goal = self._cars.cores[0].config, self._cars.cores[0].goal
        self._rays = kept_rays(len(self.config.rays))  # in a roster
        self._ray_angles = tuple(self.config.rays[ray] for ray in self._rays)

    def update(self, group: GroupView, keeps_marks: bool) -> None:
        """Take in the steps since the last update.

        A car drives on when a vector wrapper ends its episode, and starts again if its environment resets itself.
        Neither counts, so the car is frozen where it was last seen.
        """
        now = self._cars.snapshot()
        drove_on = ~self.group.running & (now.seconds != self.now.seconds)
        started_again = ~group.running & (now.seconds < self.now.seconds)
        self._is_frozen |= drove_on | started_again
        self.now = rewind_cars(now, self._is_frozen, self.now) if self._is_frozen.any() else now
        self.group = group
        if keeps_marks:
            self._marks.update(self.now, self.shown[np.argsort(-self.now.distance[self.shown])[:_MOST_SKIDDING]])

    @property
    def running(self) -> np.ndarray:
        """Which rows still drive. In self-play, the episode of a car that is out lasts until its race ends."""
        return self.group.running & self.now.running

    @property
    def lead(self) -> int:
        """The row of the farthest car that still drives, or else of the farthest."""
        running = self.shown[self.running[self.shown]]
        contenders = running if len(running) else self.shown
        return int(contenders[np.argmax(self.now.distance[contenders])]) if len(contenders) else 0

    def caption(self, options: Options, resting: dict[int, float]) -> str:
        """Return which group this is by its own `options`, and how it is doing. `resting` has the elites' scores."""
        name = ", ".join(f"{key} = {value}" for key, value in options.items() if key != "track")
        name = self.now.track_of(0).name if options.keys() <= {"mirror", "reverse", "track"} else name
        alive = f"{self.running[self.shown].sum()} of {len(self.shown)} alive"
        parts = [alive, f"top score {self.group.returns.max():.0f}"]
        if scores := [resting[member] for member in set(self.group.members.tolist()) & resting.keys()]:
            elites = "1 elite rests" if len(scores) == 1 else f"{len(scores)} elites rest"
            parts.append(f"{elites} by the start, with up to {max(scores):.0f}")
        return f"{name}: {', '.join(parts)}"

    def _race_of(self, row: int) -> np.ndarray:
        """Return the rows that share a world with this one."""
        return row - row % self.group.players + np.arange(self.group.players)

    def stage(self, view: View, chosen: int | None, caption: str, biography: Callable[[int], str]) -> Stage:
        """Return the group's stage. The camera follows the `chosen` member if it plays here, or else the lead."""
        now, members, lead = self.now, self.group.members, self.lead
        clicked = np.flatnonzero(members == chosen)
        followed = int(clicked[0]) if len(clicked) else lead
        if view.rosters:
            roster = self._roster(biography) if len(self.shown) else None
            return Stage(select_cars(now, followed), caption=caption, roster=roster)
        drawn = self.shown[:_MOST_DRAWN]
        if self.group.players > 1:  # only one race is drawn, since cars of different ones do not meet
            drawn = self._race_of(followed)
            lead = int(drawn[now.position[drawn].argmin()])
        intact = (self.running | now.finished)[drawn]
        going, wrecked = drawn[intact], drawn[~intact]

        def cars(rows: np.ndarray, outline: colours.Colour | None, translucent: bool = False) -> Cars:
            return Cars(now.car, members[rows], now.pose[rows], self._colours[rows], outline, translucent)

        faded = (0.25 * self._colours[wrecked] + 0.6 * np.array(colours.WRECK)).astype(int)
        # On a highway all drive over each other and over the traffic, which would hide the one that matters.
        # Only its boxes are drawn, so cars that have other boxes fade too.
        is_swarm = bool(now.track_of(followed).lanes or (now.obstacles[drawn] != now.obstacles[followed]).any())
        on_map = going[:_MOST_ON_MAP]
        looking = {"off": going[:0], "leader": np.array([followed]), "all": going}[view.rays]
        looking = looking[~self._is_frozen[looking]]  # a frozen car's rays are somewhere else
        return Stage(
            followed=select_cars(now, followed),
            cars=(
                *self._parked_elites(),
                cars(going[~self._elite[going]], None, is_swarm),
                cars(going[self._elite[going]], colours.ELITE),
                cars(np.array([followed]), colours.FOLLOWED),
                cars(np.array([lead]), colours.LEADER),
            ),
            dots=Dots(now.pose[np.append(on_map, lead)], np.vstack([self._colours[on_map], colours.LEADER])),
            rays=(Rays(now.pose[looking], self._cars.ray_ends(looking), self.config.rays),) if len(looking) else (),
            wrecks=Cars(now.car, members[wrecked], now.pose[wrecked], faded, None, is_swarm) if view.wrecks else None,
            skids=self._marks.skids,
            trails=self._marks.trails({row: tuple(self._colours[row].tolist()) for row in (followed, lead)}),
            caption=caption,
        )

    def _parked_elites(self) -> tuple[Cars, ...]:
        """Elites that keep their score without playing stand in a row beside the start line."""
        rows = self._resting[:_MOST_PARKED]
        if not len(rows):
            return ()
        track, car = self.now.track_of(rows[0]), self.now.car
        heading = track.headings[0]
        beside = 2 * car.length * np.arange(len(rows)) - 1j * (track.sides[0, 0] + 1.6 * car.length)
        places = track.centerline[0] @ [1, 1j] + beside * np.exp(1j * heading)
        poses = np.column_stack([places.real, places.imag, np.full(len(rows), heading + np.pi / 2)])
        return (Cars(car, self.group.members[rows], poses, self._colours[rows], colours.ELITE),)

    def _name_and_colour(self, row: int) -> tuple[str, colours.Colour]:
        if row not in self._names:
            number = self._population.ids[self.group.members[row]] + 1
            self._names[row] = f"Car {number}", tuple(self._colours[row].tolist())
        return self._names[row]

    def _probe(self, row: int) -> NetworkProbe:
        if row not in self._probes:
            network = self._population.networks.take([int(self.group.members[row])])
            self._probes[row] = NetworkProbe(Champion(network), self._labels)
        return self._probes[row]

    def inside(self, member: int, is_leader: bool) -> Network | Sight:
        """Return a member's network at work, or its picture if it observes pixels."""
        row, name = int(np.argmax(self.group.members == member)), f"CAR {self._population.ids[member] + 1}"
        if (pixels := self._cars.picture(row)) is not None:
            return Sight(f"WHAT {'THE LEADER' if is_leader else name} SEES", pixels)
        title = "LEADER'S NETWORK" if is_leader else f"NETWORK OF {name}"
        return self._probe(row).look(self.group.observations[row], title, self.group.memories[row])

    def _roster(self, biography: Callable[[int], str]) -> Roster:
        """Copy what the reports need, so that they can be made later and only for the cars that are wanted."""
        group, players = self.group, self.group.players
        has_inputs = not self.config.has_pixels and group.observations.ndim == 2
        inputs = group.observations.shape[1] if has_inputs else 1
        rows = self.shown[: min(_MOST_IN_ROSTER, _MOST_ROSTER_VALUES // inputs + 1)]
        if players > 1:  # whole races, of which only the best car's is listed
            rows = np.arange(self._race_of(rows[-1])[-1] + 1)
        now = self.now if len(rows) == len(group.members) else select_cars(self.now, rows)
        running, ray_ends = self.running[rows], self._cars.ray_ends(rows, self._rays)
        observations = group.observations[rows] if has_inputs else None
        memories = group.memories[rows]
        ranking = np.argsort(-group.returns[rows], kind="stable")
        if players > 1:
            ranking = ranking[np.isin(ranking, self._race_of(ranking[0]))]

        def report(car: int) -> CarReport:
            row = int(rows[car])
            name, colour = self._name_and_colour(row)
            first_opponent = players - 1 - row % players  # a car's rivals begin with the one after it
            return CarReport(
                name=name,
                colour=colour,
                pose=now.pose[car],
                speed=now.speed[car],
                ending="" if running[car] else words.ending(now, car, now.crashed[car]),
                opponents=now.rivals[car, first_opponent : first_opponent + self.config.opponents],
                obstacles=now.obstacles[car],
                rays=Rays(now.pose[car, None], ray_ends[car, None], self._ray_angles),
                network=None if observations is None else self._probe(row).look(observations[car], name, memories[car]),
            )

        return Roster(ranking.tolist(), report, lambda car: biography(int(group.members[rows[car]])), len(self.shown))
