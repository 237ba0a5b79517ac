"""What a viewer needs to know about the cars at one moment."""

from dataclasses import dataclass

import numpy as np

from neurocar_env.car import Car
from neurocar_env.tracks.track import Track


@dataclass(frozen=True)
class Snapshot:
    """The state of an environment's cars at one moment. Every array has one row a car."""

    car: Car
    tracks: tuple[Track, ...]
    track_index: np.ndarray  # into `tracks`
    pose: np.ndarray  # x, y, heading
    speed: np.ndarray  # m/s
    slide: np.ndarray  # m/s at which the rear axle slips to the left
    checkpoints: np.ndarray  # passed
    cars_passed: np.ndarray  # of the traffic
    steering: np.ndarray  # rad
    distance: np.ndarray  # m: the farthest reached along the race
    arc: np.ndarray  # m along the centre line, within the lap
    seconds: np.ndarray  # since the episode began
    laps: np.ndarray  # completed
    lap_time: np.ndarray  # s: the last full lap, or 0
    running: np.ndarray
    finished: np.ndarray
    crashed: np.ndarray
    traffic: np.ndarray  # (cars, slots, 2) centres of the other cars, which face along x; NaN where none
    obstacles: np.ndarray  # (cars, boxes, 3) poses of squares whose side is `car.box_side`
    ways_past: np.ndarray  # (cars, boxes, 2): each box's `arc`, and the offset from the centre line that passes it
    rivals: np.ndarray  # (cars, others in a world, 3) poses; NaN for those that have left the road
    position: np.ndarray  # 1 leads its world

    def track_of(self, car: int) -> Track:
        """Return the track that this car is on."""
        return self.tracks[self.track_index[car]]
