"""A track's tables, laid out for the kernel."""

import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from neurocar_base.simd.structs import Records
from neurocar_env.cache import WeakCache
from neurocar_env.car import GRAVITY
from neurocar_env.config import Config
from neurocar_env.sim.memory import Node, Road, Turning
from neurocar_env.sim.sensing.lookahead import STATIONS
from neurocar_env.sim.sensing.wall_index import index_walls
from neurocar_env.sim.task import traffic
from neurocar_env.sim.task.rewards import CHECKPOINT_GAP
from neurocar_env.tracks.catalogue import TRACKS_KEPT
from neurocar_env.tracks.geometry import wrap_angle
from neurocar_env.tracks.reference.pursuit import seconds_a_box
from neurocar_env.tracks.track import Track

_SLOWEST_SHARE = 8.85 / 39  # of top speed: the average that just meets the default time limit
_SHORTEST_LIMIT = 20  # s
_CAUTIOUS_GRIP = 0.6  # the share of its grip with which a car must be able to finish a twisty road in time
_MARGIN = 1.6  # for braking and speeding up between the corners
_START_SECONDS = 5.0
_TRAFFIC_SHARE = 0.6  # of the road's length; a fast car can pass it all before the finish


class _Fields(dict[str, float | np.ndarray]):
    """Some fields of a `Road`. Unlike a plain dict, it can be referred to weakly."""


class Roads(Records):
    """A `Road` record for each track of a pool. It holds their tables, so that other pools can find them."""

    def __init__(self, count: int) -> None:
        super().__init__(Road, count)
        self._tables: list[_Fields] = []

    def share(
        self, index: int, build: Callable[..., Mapping[str, float | np.ndarray]], track: Track, *settings: float
    ) -> None:
        """Fill fields of a record from `build(track, *settings)`, which is cached."""
        fields = _shared_tables.get((build, track.digest, settings), lambda: _Fields(build(track, *settings)))
        self._tables.append(fields)
        self.set(index, **fields)


_shared_tables: WeakCache[_Fields] = WeakCache(2 * TRACKS_KEPT)  # a track has its line's and its walls'
_shared_roads: WeakCache[Roads] = WeakCache(0)


def time_limit_on(track: Track, config: Config) -> float:
    """Return an episode's time limit on this track: the option, or else one that suits its length and corners."""
    if config.time_limit is not None:
        return config.time_limit
    return _time_for_the_road(track, config) + math.ceil(
        config.obstacles * (config.laps or 1) * seconds_a_box(config.car)
    )


def _time_for_the_road(track: Track, config: Config) -> float:
    distance = track.length * (config.laps or 1)
    by_length = max(round(distance / (_SLOWEST_SHARE * config.car.top_speed)), _SHORTEST_LIMIT)
    if not track.adapt:
        return float(by_length)
    cornering = np.sqrt(_CAUTIOUS_GRIP * config.car.grip * GRAVITY / np.maximum(np.abs(track.curvature), 1e-9))
    lap = track.length * np.mean(1 / np.minimum(cornering, config.car.top_speed))
    return float(max(by_length, math.ceil(_MARGIN * lap * (config.laps or 1) + _START_SECONDS)))


def row_gap(config: Config) -> float:
    """Return the metres from one row of traffic to the next."""
    return traffic.ROW_GAP * config.car.length / (config.traffic or 1)


def traffic_rows(track: Track, config: Config) -> int:
    """Return the number of rows of traffic on the track."""
    rows = int(_TRAFFIC_SHARE * track.length / row_gap(config))
    return max(rows, len(track.lanes)) if track.lanes and config.traffic else 0


def lay_out(tracks: tuple[Track, ...], config: Config, substep: float, fan_spread: float) -> Roads:
    """Return a `Road` record for each track. Environments share them, so nothing may write to them."""
    rules = (
        config.time_limit,
        config.laps,
        config.traffic,
        config.obstacles,
        repr(config.car),
        config.steps_per_second,
        substep,
    )
    senses = config.ray_range, fan_spread, config.lookahead_scale
    key = tuple((track.digest, track.adapt) for track in tracks), rules, senses
    return _shared_roads.get(key, functools.partial(_new_roads, tracks, config, substep, fan_spread))


def _new_roads(tracks: tuple[Track, ...], config: Config, substep: float, fan_spread: float) -> Roads:
    roads = Roads(len(tracks))
    for index, track in enumerate(tracks):
        limit = time_limit_on(track, config)
        roads.set(
            index,
            last_node=len(track.centerline) - (not track.closed),
            spacing=track.spacing,
            nodes_per_metre=1 / track.spacing,
            length=track.length,
            closed=track.closed,
            reach=1.5 * (track.spacing + config.car.top_speed * substep),
            time_limit=limit,
            step_limit=math.ceil(limit * config.steps_per_second - 1e-9),
            checkpoint_gap=track.length / max(round(track.length / CHECKPOINT_GAP), 1),
            traffic_lane_ys=np.array(track.lanes) * track.width,
            traffic_lane_count=len(track.lanes),
            traffic_rows=traffic_rows(track, config),
        )
        roads.share(index, _line_tables, track, config.lookahead_scale * STATIONS[-1])
        roads.share(index, index_walls, track, fan_spread, config.ray_range, config.car.radius)
    return roads


def _line_tables(track: Track, lookahead_range: float) -> dict[str, np.ndarray]:
    count = len(track.centerline)
    rows = np.arange(count + int(lookahead_range / track.spacing) + 3)
    rows = rows % count if track.closed else np.minimum(rows, count - 1)
    turning, turns = Records(Turning, len(rows)).array, wrap_angle(np.diff(track.headings[rows], prepend=0))
    turning["net"], turning["total"] = np.cumsum(turns), np.cumsum(np.abs(turns))
    nodes, rows = Records(Node, count + 1).array, rows[: count + 1]
    nodes["x"], nodes["y"] = track.centerline[rows].T
    nodes["right"], nodes["left"] = track.sides[rows].T
    nodes["cos"], nodes["sin"] = np.cos(track.headings[rows]), np.sin(track.headings[rows])
    nodes["curvature"] = track.curvature[rows]
    nodes["arc"] = np.arange(count + 1) * track.spacing
    return {"nodes": nodes, "turning": turning}
