"""One group of a generation, on its own stage."""

import numpy as np

from neurocar.scenes.fleet import Fleet, held_back, only
from neurocar.scenes.frames import Cars, Dots, Rays, Stage
from neurocar.scenes.marks import Tracks
from neurocar.scenes.view import View
from neurocar.viewer import theme
from neurocar_base.colours import hue_colours
from neurocar_env import Snapshot
from trainers import GroupView, Population, labels_of

_MOST_DRAWN = 3000
_MOST_ON_MAP = 300
_MOST_PARKED = 20
_MOST_SKIDDING = 12  # more would paint the bends black


class Heat:
    """Follows a group from the start of its episodes. A row is one of its sub-environments.

    Attributes:
        group: as of the last `update`.
        now: the cars then.
        shown: the row of each playing member's first scenario.
        labels: of its networks' inputs and outputs.
    """

    def __init__(self, group: GroupView, population: Population) -> None:
        self._fleet = Fleet(group.env)
        self._colours = hue_colours(population.hues)[group.members]
        self._elite = population.elite[group.members]
        self._is_held = np.zeros(len(group.members), bool)
        self.group = group
        self.now = self._fleet.snapshot()
        is_first_scenario = np.diff(group.members, prepend=-1) > 0
        if group.players > 1:
            is_first_scenario = np.isin(np.arange(len(group.members)), np.unique(group.members, return_index=True)[1])
        self.shown = np.flatnonzero(is_first_scenario & group.wanted)
        self.labels = labels_of(group.env)
        self.config = self._fleet.cores[0].config
        self._tracks = Tracks()
        self._resting = np.flatnonzero(is_first_scenario & ~group.wanted)

    def update(self, group: GroupView) -> None:
        """Take in the steps since the last time.

        A car drives on when a vector wrapper ends its episode, and starts again if its environment resets itself.
        Neither counts, so it is held where it was last seen.
        """
        now = self._fleet.snapshot()
        drove_on = ~self.group.running & (now.seconds != self.now.seconds)
        started_again = ~group.running & (now.seconds < self.now.seconds)
        self._is_held |= drove_on | started_again
        self.now = held_back(now, self._is_held, self.now) if self._is_held.any() else now
        self.group = group
        farthest = self.shown[np.argsort(-self.now.distance[self.shown])[:_MOST_SKIDDING]]
        self._tracks.note(self.now, farthest)

    @property
    def lead(self) -> int:
        """The row of the farthest car that is still going, or else of the farthest."""
        running = self.shown[(self.group.running & self.now.running)[self.shown]]
        contenders = running if len(running) else self.shown
        return int(contenders[np.argmax(self.now.distance[contenders])]) if len(contenders) else 0

    def stage(self, view: View, chosen: int | None, caption: str = "") -> Stage:
        """The camera follows the member that is `chosen`, if it plays here, or else the lead."""
        now = self.now
        members = self.group.members
        lead = self.lead
        clicked = np.flatnonzero(members == chosen)
        followed = int(clicked[0]) if len(clicked) else lead

        drawn = self.shown[:_MOST_DRAWN]
        if (players := self.group.players) > 1:  # one race, since cars of different ones do not meet
            drawn = followed // players * players + np.arange(players)
            lead = int(drawn[now.position[drawn].argmin()])
        intact = (self.group.running & now.running)[drawn] | now.finished[drawn]
        going = drawn[intact]
        wrecked = drawn[~intact]

        def cars(rows: np.ndarray, outline: theme.Colour | None, translucent: bool = False) -> Cars:
            return Cars(now.car, members[rows], now.pose[rows], self._colours[rows], outline, translucent)

        faded = (0.25 * self._colours[wrecked] + 0.6 * np.array(theme.WRECK)).astype(int)
        # On a highway all drive over each other and over the traffic, which would hide the one that matters.
        is_swarm = bool(now.track_of(followed).lanes)
        on_map = going[:_MOST_ON_MAP]
        return Stage(
            followed=only(now, followed),
            cars=(
                *self._parked_elites(),
                cars(going[~self._elite[going]], None, is_swarm),
                cars(going[self._elite[going]], theme.ELITE),
                cars(np.array([followed]), theme.FOLLOWED),
                cars(np.array([lead]), theme.LEADER),
            ),
            dots=Dots(now.pose[np.append(on_map, lead)], np.vstack([self._colours[on_map], theme.LEADER])),
            rays=() if view.rays == "off" else self._rays(going if view.rays == "all" else np.array([followed])),
            wrecks=Cars(now.car, members[wrecked], now.pose[wrecked], faded, None, is_swarm) if view.wrecks else None,
            marks=self._tracks.marks({row: tuple(self._colours[row].tolist()) for row in (followed, lead)}),
            caption=caption,
        )

    def _parked_elites(self) -> tuple[Cars, ...]:
        """Elites that keep their score stand in a row beside the start line."""
        rows = self._resting[:_MOST_PARKED]
        if not len(rows):
            return ()
        track, car = self.now.track_of(rows[0]), self.now.car
        heading = track.headings[0]
        beside = 2 * car.length * np.arange(len(rows)) - 1j * (track.sides[0, 0] + 1.6 * car.length)
        places = track.centerline[0] @ [1, 1j] + beside * np.exp(1j * heading)
        poses = np.column_stack([places.real, places.imag, np.full(len(rows), heading + np.pi / 2)])
        return (Cars(car, self.group.members[rows], poses, self._colours[rows], theme.ELITE),)

    def snapshot_of(self, rows: np.ndarray) -> Snapshot:
        """Of some of its cars."""
        return only(self.now, rows)

    def ray_ends(self, rows: np.ndarray) -> np.ndarray:
        """(rows, rays, 2): where their rays stop."""
        return self._fleet.ray_ends(rows)

    def picture(self, row: int) -> np.ndarray | None:
        """What the car in this row sees, if it observes pixels."""
        return self._fleet.picture(row)

    def _rays(self, rows: np.ndarray) -> tuple[Rays, ...]:
        rows = rows[~self._is_held[rows]]  # a held car's rays are somewhere else
        return (Rays(self.now.pose[rows], self._fleet.ray_ends(rows)),) if len(rows) else ()
