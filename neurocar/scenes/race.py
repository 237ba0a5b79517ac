"""A few named drivers on one track."""

import math

import numpy as np

from neurocar.scenes.descriptions import counts_of
from neurocar.scenes.fleet import joined
from neurocar.scenes.frames import Cars, Dots, Frame, NameTag, Rays, Stage, Standing
from neurocar.scenes.marks import Tracks
from neurocar.scenes.racers import Racer
from neurocar.scenes.scene import Scene
from neurocar.scenes.view import View
from neurocar.viewer import theme
from neurocar_env import Snapshot

_KMH = 3.6  # in 1 m/s


class RaceScene(Scene):
    """Ghosts, or racers on one grid. One alone makes an episode. `close` closes their environments."""

    def __init__(self, racers: list[Racer]) -> None:
        super().__init__(racers[0].track)
        self.racers = racers
        self._tracks = Tracks()

    @property
    def over(self) -> bool:
        """Whether every racer's episode has ended."""
        return not any(racer.running for racer in self.racers)

    def advance(self, steps: int) -> None:
        """Let this many steps pass for everyone."""
        for _ in range(steps):
            for racer in self.racers:
                racer.step()
        self._tracks.note(joined([racer.snapshot() for racer in self.racers]), np.arange(len(self.racers)))

    def restart(self) -> None:
        """Put everyone back at the start."""
        for racer in self.racers:
            racer.restart()
        self._tracks = Tracks()

    def frame(self, view: View) -> Frame:
        """The cars, the standings, and the followed racer's figures and network."""
        racers = self.racers
        snapshots = [racer.snapshot() for racer in racers]
        order = self.order(snapshots)
        # The camera stays with the drivers, whatever their opponents do.
        drivers = [index for index in order if racers[index].info]
        leader = next((index for index in drivers if racers[index].running), drivers[0])
        followed = self._followed(leader)
        return Frame(
            stages=(self._stage(view, snapshots, order, followed),),
            figures=self._figures(racers[followed], snapshots[followed]),
            standings=tuple(
                Standing(racers[index].name, racers[index].colour, racers[index].status(snapshots[index]))
                for index in order
            ),
            network=racers[followed].network() if view.panels else None,
            sight=racers[followed].sight() if view.panels else None,
            place=racers[0].track.name,
            note=self.verdict if len(racers) > 1 else None,
        )

    def order(self, snapshots: list[Snapshot]) -> list[int]:
        """The racers' numbers, from the leader back, given a snapshot of each."""
        if self.racers[0].shares_the_road:
            return np.argsort([now.position[0] for now in snapshots]).tolist()
        return sorted(range(len(snapshots)), key=lambda index: _placing(snapshots[index]))

    @property
    def verdict(self) -> str:
        """Who has won, and by how much; nothing before then."""
        if len(self.racers) < 2 or all(racer.running for racer in self.racers):
            return ""
        snapshots = [racer.snapshot() for racer in self.racers]
        order = self.order(snapshots)
        first, second = (snapshots[index] for index in order[:2])
        name = self.racers[order[0]].name
        if not (first.finished[0] or (self.over and first.distance[0] > second.distance[0])):
            return ""
        if second.finished[0]:
            margin = second.seconds[0] - first.seconds[0]
            return f"{name} wins by {margin:.2f} s" if margin else f"{name} and {self.racers[order[1]].name} tie"
        verb = "wins" if first.finished[0] else "gets farthest"
        is_settled = not self.racers[order[1]].running
        return f"{name} {verb} by {first.distance[0] - second.distance[0]:.0f} m" if is_settled else f"{name} wins"

    def _followed(self, leader: int) -> int:
        return leader if self.chosen is None else self.chosen

    def _figures(self, racer: Racer, now: Snapshot) -> dict[str, str]:
        figures = {
            "time": f"{now.seconds[0]:.1f} s",
            "speed": f"{_KMH * now.speed[0]:3.0f} km/h",
            "distance": f"{max(now.distance[0], 0):.0f} m",
        }
        if now.rivals.size:
            figures = {"position": f"{now.position[0]}/{now.rivals.shape[1] + 1}", **figures}
        config = self.racers[0].fleet.cores[0].config
        figures |= counts_of(now, 0, config.reward, has_laps=config.laps != 1 and racer.track.closed)
        if now.laps[0]:
            figures["last lap"] = f"{now.lap_time[0]:.2f} s"
        return figures

    def _stage(self, view: View, snapshots: list[Snapshot], order: list[int], followed: int) -> Stage:
        racers = self.racers
        has_rivals = len(racers) > 1
        poses = np.vstack([now.pose for now in snapshots])
        colours = np.array([racer.colour for racer in racers])
        looking = {"off": [], "leader": [followed], "all": order}[view.rays]
        keeps_wrecks = view.wrecks and not racers[0].shares_the_road  # there, a car that is out has left the road
        shown = [index for index in order if keeps_wrecks or index == followed or not racers[index].crashed]

        def car(index: int) -> Cars:
            outline = theme.LEADER if has_rivals and index == order[0] else None
            return Cars(snapshots[index].car, np.array([index]), poses[[index]], colours[[index]], outline)

        tags = tuple(NameTag(racers[index].name, racers[index].colour, poses[index, :2]) for index in shown)
        return Stage(
            followed=snapshots[followed],
            cars=tuple(car(index) for index in reversed(shown)),
            dots=Dots(poses[order[::-1]], colours[order[::-1]]),
            rays=tuple(
                Rays(poses[[index]], ends) for index in looking if (ends := racers[index].ray_ends()) is not None
            ),
            tags=tags if has_rivals else (),
            marks=self._tracks.marks({index: racers[index].colour for index in shown if racers[index].running}),
        )

    def close(self) -> None:
        """Close the racers' environments."""
        for racer in self.racers:
            racer.close()


def _placing(now: Snapshot) -> tuple[float, float]:
    """Sorts finishers by their time, and then the others by their distance."""
    return now.seconds[0] if now.finished[0] else math.inf, -now.distance[0]
