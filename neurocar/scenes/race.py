"""Turns a `Race` into frames."""

import itertools
from collections.abc import Sequence

import numpy as np

from neurocar.racing import Race, Racer, Standing
from neurocar.racing.env_cars import EnvCars, join_snapshots
from neurocar.scenes import colours, words
from neurocar.scenes.frames import CarReport, Cars, Dots, Frame, NameTag, Network, Rays, Roster, Sight, Stage, TableRow
from neurocar.scenes.marks import RoadMarks
from neurocar.scenes.network import NetworkProbe, kept_rays
from neurocar.scenes.scene import Scene, View
from neurocar_env.rendering.units import metres_text
from trainers import labels_of


class RaceScene(Scene):
    """Shows a race, or with one driver an episode. Cars are numbered as in `race.racers`.

    Args:
        palette: the racers' colours, in their order.
    """

    def __init__(self, race: Race, palette: Sequence[colours.Colour] = colours.RACERS) -> None:
        super().__init__(race.track, race.core.config.car, race.steps_per_second)
        self.race = race
        self._colours = list(itertools.islice(itertools.cycle(palette), len(race.racers)))
        self._probes = [_probe_of(racer) for racer in race.racers]
        self._drivers = {index: EnvCars(racer.env) for index, racer in enumerate(race.racers) if racer.driver}
        self._marks = RoadMarks()

    @property
    def over(self) -> bool:
        """Whether the race is over."""
        return self.race.over

    def advance(self, steps: int) -> None:
        """Let this many simulation steps of the race pass."""
        for _ in range(steps):
            self.race.step()
        if self.keeps_marks:
            self._marks.update(join_snapshots(self.race.snapshots), np.arange(len(self.race.racers)))

    def restart(self) -> None:
        """Put everyone back at the start."""
        self.race.reset(self.race.seed)
        self._marks = RoadMarks()

    def close(self) -> None:
        """Close the race."""
        self.race.close()

    def table(self) -> tuple[TableRow, ...]:
        """Return the standings as they are shown, the leader first."""
        standings, car = self.race.standings, self.race.core.config.car
        leader = standings[0] if self.race.shared else None
        return tuple(
            TableRow(**vars(it), colour=self._colours[it.racer], status=words.status(it, leader, car))
            for it in standings
        )

    def frame(self, view: View) -> Frame:
        """Return the cars, the standings, and the followed racer's figures and network."""
        standings = self.table()
        followed = self._default_followed(standings) if self.chosen is None else self.chosen
        car = self.race.core.config.car
        return Frame(
            stages=(self._stage(view, standings, followed),),
            figures=self._figures(followed),
            standings=standings,
            network=self._network(followed) if view.panels else None,
            sight=self._sight(followed) if view.panels else None,
            place=self.race.track.name,
            note=(words.verdict(standings, car) or self.race.note) if len(standings) > 1 else None,
            differences=words.differences(self.race.differences),
        )

    def _default_followed(self, standings: Sequence[Standing]) -> int:
        """The camera stays with the leading driver that still races, whatever the opponents do."""
        drivers = [standing.racer for standing in standings if standing.racer in self._drivers]
        return next((index for index in drivers if self.race.racers[index].running), drivers[0])

    def _figures(self, index: int) -> dict[str, str]:
        now = self.race.snapshots[index]
        figures = {"position": f"{now.position[0]}/{now.rivals.shape[1] + 1}"} if now.rivals.size else {}
        figures |= {
            "time": f"{now.seconds[0]:.1f} s",
            "speed": f"{words.KMH * now.speed[0]:3.0f} km/h",
            "distance": metres_text(now.distance[0], now.car),
            **words.counts(now, 0, self.race.core.config),
        }
        if now.laps[0]:
            figures["last lap"] = f"{now.lap_time[0]:.2f} s"
        return figures

    def _network(self, index: int) -> Network | None:
        racer, probe = self.race.racers[index], self._probes[index]
        return probe.look(racer.observation, f"NETWORK OF {racer.name}") if probe else None

    def _sight(self, index: int) -> Sight | None:
        racer = self.race.racers[index]
        pixels = self._drivers[index].picture(racer.car) if index in self._drivers else None
        return None if pixels is None else Sight(f"WHAT {racer.name} SEES", pixels)

    def _rays(self, index: int, *, thinned: bool = False) -> Rays | None:
        if (cars := self._drivers.get(index)) is None:
            return None
        angles = cars.cores[0].config.rays
        rays = kept_rays(len(angles)) if thinned else np.arange(len(angles))
        ends = cars.ray_ends(np.array([self.race.racers[index].car]), rays)
        return Rays(self.race.snapshots[index].pose, ends, tuple(np.take(angles, rays).tolist()))

    def _stage(self, view: View, standings: Sequence[Standing], followed: int) -> Stage:
        if view.rosters:
            return Stage(self.race.snapshots[followed], roster=self._roster(standings))
        racers, snapshots, poses = self.race.racers, self.race.snapshots, self.race.poses
        order = [standing.racer for standing in standings]
        paint = np.array(self._colours)
        keeps_wrecks = view.wrecks and not self.race.shared  # a car that crashes leaves a shared road
        shown = [row.racer for row in standings if keeps_wrecks or row.racer == followed or row.ending != "crashed"]
        looking = {"off": [], "leader": [followed], "all": order}[view.rays]

        def car(index: int) -> Cars:
            outline = colours.LEADER if len(racers) > 1 and index == order[0] else None
            return Cars(snapshots[index].car, np.array([index]), poses[[index]], paint[[index]], outline)

        tags = tuple(NameTag(racers[index].name, self._colours[index], poses[index, :2]) for index in shown)
        return Stage(
            followed=snapshots[followed],
            cars=tuple(map(car, reversed(shown))),
            dots=Dots(poses[order[::-1]], paint[order[::-1]]),
            rays=tuple(filter(None, map(self._rays, looking))),
            tags=tags if len(racers) > 1 else (),
            trails=self._marks.trails({index: self._colours[index] for index in shown if racers[index].running}),
            skids=self._marks.skids,
        )

    def _roster(self, standings: Sequence[Standing]) -> Roster:
        reports = {standing.racer: self._report(standing) for standing in standings}
        return Roster(list(reports), reports.__getitem__, lambda _: "")

    def _report(self, standing: Standing) -> CarReport:
        index, now = standing.racer, self.race.snapshots[standing.racer]
        return CarReport(
            name=standing.name,
            colour=self._colours[index],
            pose=now.pose[0],
            speed=now.speed[0],
            ending="" if self.race.racers[index].running else words.ending(now, 0, standing.ending == "crashed"),
            opponents=now.rivals[0, :0] if self.race.shared else now.rivals[0],
            obstacles=now.obstacles[0],
            rays=self._rays(index, thinned=True),
            network=self._network(index),
            figures=self._figures(index),
        )


def _probe_of(racer: Racer) -> NetworkProbe | None:
    champion = racer.driver.champion if racer.driver else None
    if champion is None or champion.layout.picture or EnvCars(racer.env).cores[0].config.has_pixels:
        return None  # pixels are too many inputs to draw
    return NetworkProbe(champion, labels_of(racer.env))
