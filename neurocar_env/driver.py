"""A driver that follows fixed rules: a baseline, and proof that a track can be driven."""

from typing import Any

import gymnasium
import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, AnyEnv, Observation
from neurocar_env.car import GRAVITY
from neurocar_env.envs.base import Driving
from neurocar_env.sim.car.controls import nearest_actions
from neurocar_env.sim.task.traffic import SPEED_SHARE
from neurocar_env.snapshot import Snapshot
from neurocar_env.tracks.reference.pursuit import (
    BOX_AHEAD,
    BOX_BEHIND,
    PACE,
    PEDAL_SECONDS,
    aim_seconds,
    plan_line,
    speed_near_box,
    throttle_for,
    wheel_angle,
)
from neurocar_env.tracks.track import Track

_CLOSING_SPEED = 6.0  # m/s faster than the traffic
_FOLLOWING_SECONDS = 0.9


class RuleBasedDriver:
    """Steers for a point ahead on the centre line, at speeds that use `pace` of the car's grip.

    It reads the car's position from the environment (either engine), so it ignores the observation that it is
    called with. In traffic it takes the nearest lane that the next row leaves free. In a race it keeps its distance.
    """

    def __init__(self, env: AnyEnv, pace: float = PACE) -> None:
        core = env.unwrapped
        if not isinstance(core, Driving):
            raise InputError(f"the rule-based driver needs one of NeuroCar's environments, not {core}")
        self._env: Driving = core
        self._pace = pace
        self._is_batch = not isinstance(core, gymnasium.Env)
        self._plan_tracks()

    def _plan_tracks(self) -> None:
        self._tracks = self._env.tracks
        plans = [self._plan(track) for track in self._tracks]
        self._points = np.concatenate([points for points, _ in plans])
        self._normals = np.concatenate([1j * np.sign(np.gradient(points)) for points, _ in plans])
        self._speeds = np.concatenate([speeds for _, speeds in plans])
        self._counts = np.array([len(points) for points, _ in plans])
        self._starts = np.cumsum(self._counts) - self._counts
        self._spacings = np.array([track.spacing for track in self._tracks])
        self._closed = np.array([track.closed for track in self._tracks])

    def _plan(self, track: Track) -> tuple[np.ndarray, np.ndarray]:
        """Return the line as complex points, and the speed to hold at each."""
        config = self._env.config
        line, speeds = plan_line(track, config.weakest_car, self._pace, has_brake=config.actions != "gas")
        in_traffic = track.lanes and config.traffic
        closing = _CLOSING_SPEED / max(config.traffic, 1) ** 2
        fastest = config.car.top_speed * (SPEED_SHARE if in_traffic else 1) + closing
        if not track.closed:  # something to aim at beyond the finish
            beyond = np.arange(1, 64)[:, None] * (line[-1] - line[-2]) + line[-1]
            line, speeds = np.vstack([line, beyond]), np.pad(speeds, (0, len(beyond)), "edge")
        return line @ [1, 1j], np.minimum(speeds, fastest)

    def _ahead(self, now: Snapshot, metres: np.ndarray) -> np.ndarray:
        track = now.track_index
        node, count = np.rint((now.arc + metres) / self._spacings[track]).astype(int), self._counts[track]
        return self._starts[track] + np.where(self._closed[track], node % count, np.clip(node, 0, count - 1))

    def _way_past_boxes(self, now: Snapshot) -> tuple[Any, Any]:
        """Return the offset to hold, and the metres to the next obstacle."""
        if not now.obstacles.size:
            return 0.0, np.inf
        track, behind = now.track_index, BOX_BEHIND * now.car.length
        lengths = np.where(self._closed, self._spacings * self._counts, np.inf)[track, None]
        to_go = (now.ways_past[..., 0] - now.arc[:, None] + behind) % lengths - behind
        nearest = np.arange(len(to_go)), to_go.argmin(axis=1)
        return now.ways_past[..., 1][nearest] * (to_go[nearest] < BOX_AHEAD * now.car.length), to_go[nearest]

    def __call__(self, _observation: Observation = None) -> Action:
        """Return the action for the car, or a row for each car of a batch."""
        if self._tracks is not self._env.tracks:  # its split has changed
            self._plan_tracks()
        now = self._env.snapshot()
        car = now.car
        node = self._ahead(now, car.length + aim_seconds(car) * now.speed)
        aside, to_box = self._way_past_boxes(now)
        aim = self._points[node] + aside * self._normals[node]
        if now.traffic.size:
            # Aiming less than a lane to the side keeps a change of two lanes from becoming a slide.
            sideways = np.clip(_free_traffic_lane(now) - now.pose[:, 1], -1.2 * car.width, 1.2 * car.width)
            in_traffic = ~np.isnan(now.traffic[:, 0, 0])
            aim = np.where(in_traffic, aim.real + 1j * (now.pose[:, 1] + sideways), aim)
        to_aim = (aim - now.pose[:, :2] @ [1, 1j]) * np.exp(-1j * now.pose[:, 2])
        steer = np.clip(wheel_angle(to_aim.real, to_aim.imag, car.wheelbase) / car.max_steering, -1, 1)
        wanted = self._speeds[self._ahead(now, PEDAL_SECONDS * now.speed)]
        wanted = np.minimum(wanted, speed_near_box(to_box, car.length, car.grip * GRAVITY))
        if now.rivals.size:
            wanted = np.minimum(wanted, _speed_behind_rivals(now))
        throttle = throttle_for(wanted, now.speed, car.top_speed if car.drag else np.inf)
        scheme = self._env.config.actions
        if scheme == "speed":
            throttle = np.clip(2 * wanted / car.top_speed - 1, -1, 1)
        if scheme in ("buttons", "discrete"):  # on or off: press toward the wanted angle, and brake only when needed
            steer = np.sign(steer - now.steering / car.max_steering) * (np.abs(steer) > 0.01)
            throttle = np.where(throttle > -0.5, np.maximum(throttle, 0), throttle)
        actions = nearest_actions(scheme, steer, throttle)
        return actions if self._is_batch else actions[0]


def _speed_behind_rivals(now: Snapshot) -> np.ndarray:
    """Return the speed that leaves a safe time to the nearest rival in a cone ahead."""
    seen = (now.rivals[..., :2] - now.pose[:, None, :2]) @ [1, 1j] * np.exp(-1j * now.pose[:, 2:])
    in_the_way = (seen.real > 0) & (np.abs(seen.imag) < 1.5 * now.car.width + 0.3 * seen.real)
    return (np.where(in_the_way, np.abs(seen), np.inf).min(axis=1) - 1.5 * now.car.length) / _FOLLOWING_SECONDS


def _free_traffic_lane(now: Snapshot) -> np.ndarray:
    """Return the y to hold: the nearest lane with no car in the next row."""
    centres = np.zeros((len(now.tracks), max(len(track.lanes) for track in now.tracks)))
    for row, track in zip(centres, now.tracks, strict=True):
        row[: len(track.lanes)] = np.array(track.lanes) * track.width
    centres = centres[now.track_index]
    ahead = now.traffic[..., 0] - now.pose[:, :1]
    ahead = np.where(ahead > -1.2 * now.car.length, ahead, np.inf)
    in_next_row = np.isfinite(ahead) & (ahead < ahead.min(axis=1, keepdims=True) + 3 * now.car.length)
    in_lane = np.abs(now.traffic[:, None, :, 1] - centres[..., None]) < now.car.width / 2
    cost = np.abs(centres - now.pose[:, 1:2]) + 1e6 * (in_lane & in_next_row[:, None]).any(axis=2)
    return np.take_along_axis(centres, cost.argmin(axis=1)[:, None], axis=1)[:, 0]
