"""What cars leave on the road: trails that fade, and skid marks."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from neurocar.scenes.colours import Colour
from neurocar.scenes.frames import Trail
from neurocar_env import Snapshot

_TRAIL_SECONDS = 2.0
_SLIDING = 2.5  # m/s sideways at a full-size car's rear axle; a model's speeds go as the root of its scale
_MOST_SKIDS = 500
_LONGEST_SKID = 0.1  # s; between snapshots that are farther apart, it is a dash


class RoadMarks:
    """Collects trails and skid marks from a series of snapshots. A car is known by its row."""

    def __init__(self) -> None:
        self._seen: deque[Snapshot] = deque()
        self.skids = np.zeros((0, 2, 2))  # the ends of each skid mark

    def update(self, now: Snapshot, cars: np.ndarray) -> None:
        """Take in the next snapshot. Only the rows in `cars` leave skid marks."""
        elapsed = now.seconds.max() - (self._seen[-1].seconds.max() if self._seen else 0.0)
        if elapsed <= 0 and self._seen:
            return
        if self._seen:
            self._note_skids(self._seen[-1], now, cars, min(_LONGEST_SKID / elapsed, 1.0))
        self._seen.append(now)
        while self._seen[0].seconds.max() < now.seconds.max() - _TRAIL_SECONDS:
            self._seen.popleft()

    def _note_skids(self, before: Snapshot, now: Snapshot, cars: np.ndarray, share: float) -> None:
        cars = cars[now.running[cars] & (np.abs(now.slide[cars]) > _SLIDING * now.car.scale**0.5)]
        wheels = -now.car.wheelbase / 2 + 0.4j * now.car.width * np.array([[-1], [1]])
        start, end = (
            (one.pose[cars, :2] @ [1, 1j] + wheels * np.exp(1j * one.pose[cars, 2])).ravel() for one in (before, now)
        )
        new = np.column_stack([end + share * (start - end), end]).view(float).reshape(-1, 2, 2)
        self.skids = np.concatenate([self.skids, new])[-_MOST_SKIDS:]

    def trails(self, colours: Mapping[int, Colour]) -> tuple[Trail, ...]:
        """Return a trail for each of these cars."""
        paths = ((np.array([now.pose[car, :2] for now in self._seen]), colour) for car, colour in colours.items())
        return tuple(Trail(points, colour) for points, colour in paths if len(points))
