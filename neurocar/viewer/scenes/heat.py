"""One group of a generation, on its own stage."""

import numpy as np

from neurocar.viewer import theme
from neurocar.viewer.frames import Cars, Dots, Rays, Stage
from neurocar.viewer.scenes.fleet import Fleet, held_back, only
from neurocar.viewer.view import View
from neurocar_base.colours import hue_colours
from trainers import GroupView, Population, labels_of

_MOST_DRAWN = 3000
_MOST_ON_MAP = 300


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

    @property
    def lead(self) -> int:
        """The row of the farthest car that is still going, or else of the farthest."""
        running = self.shown[(self.group.running & self.now.running)[self.shown]]
        contenders = running if len(running) else self.shown
        return int(contenders[np.argmax(self.now.distance[contenders])]) if len(contenders) else 0

    def stage(self, view: View, chosen: int | None) -> Stage:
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

        def cars(rows: np.ndarray, outline: theme.Colour | None) -> Cars:
            return Cars(now.car, members[rows], now.pose[rows], self._colours[rows], outline)

        faded = (0.25 * self._colours[wrecked] + 0.6 * np.array(theme.WRECK)).astype(int)
        on_map = going[:_MOST_ON_MAP]
        return Stage(
            followed=only(now, followed),
            cars=(
                cars(going[~self._elite[going]], None),
                cars(going[self._elite[going]], theme.ELITE),
                cars(np.array([followed]), theme.FOLLOWED),
                cars(np.array([lead]), theme.LEADER),
            ),
            dots=Dots(now.pose[np.append(on_map, lead)], np.vstack([self._colours[on_map], theme.LEADER])),
            rays=() if view.rays == "off" else self._rays(going if view.rays == "all" else np.array([followed])),
            wrecks=Cars(now.car, members[wrecked], now.pose[wrecked], faded) if view.wrecks else None,
        )

    def picture(self, row: int) -> np.ndarray | None:
        """What the car in this row sees, if it observes pixels."""
        return self._fleet.picture(row)

    def _rays(self, rows: np.ndarray) -> tuple[Rays, ...]:
        rows = rows[~self._is_held[rows]]  # a held car's rays are somewhere else
        return (Rays(self.now.pose[rows], self._fleet.ray_ends(rows)),) if len(rows) else ()
