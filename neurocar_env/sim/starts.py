"""Starts that the caller chooses: `reset(options={"pose": ..., "speed": ...})`."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely

from neurocar_base.errors import InputError
from neurocar_base.simd.lanes import WIDTH
from neurocar_env.car import Car
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.task.position import LEAST_SQUEEZE
from neurocar_env.tracks.footprints import fit_the_road, footprints, rectangles
from neurocar_env.tracks.track import Track

START_OPTIONS = ("pose", "speed")
_CANDIDATES = 48  # nodes; enough to reach every stretch of road that covers one place
_LEAST_RACE = 1.0  # m before the end of an open track


class Starts(NamedTuple):
    """The chosen poses and speeds of the cars that are reset, a row each. None leaves it to the scenario."""

    cars: np.ndarray
    poses: np.ndarray | None
    speeds: np.ndarray | None


def read_starts(options: Mapping[str, object], chosen: np.ndarray, car: Car) -> Starts | None:
    """Return the starts that reset's options ask for, checked as far as that needs no track; None if none."""
    poses, speeds = (_rows(options, name, shape, chosen) for name, shape in zip(START_OPTIONS, [(3,), ()], strict=True))
    if speeds is not None and not ((speeds >= 0) & (speeds <= car.top_speed)).all():
        raise InputError(f"reset's speed must be from 0 to the car's top speed of {car.top_speed:g} m/s")
    return None if poses is None and speeds is None else Starts(np.flatnonzero(chosen), poses, speeds)


def _rows(options: Mapping[str, object], name: str, shape: tuple[int, ...], chosen: np.ndarray) -> np.ndarray | None:
    if options.get(name) is None:
        return None
    each = "x, y and heading" if shape else "a number"
    try:
        values = np.array(options[name], float)
    except (TypeError, ValueError):
        raise InputError(f"reset's {name} must be {each}, not {options[name]!r:.60}") from None
    if values.shape not in (shape, (len(chosen), *shape)):
        raise InputError(f"reset's {name} has shape {values.shape}; give {each} once, or {len(chosen)} times")
    values = np.broadcast_to(values, (len(chosen), *shape))[chosen]
    if not np.isfinite(values).all():
        raise InputError(f"reset's {name} must be finite")
    return values


def move_to(sim: Simulation, starts: Starts) -> None:
    """Move cars that have just begun an episode. Raises InputError, before any is moved, if one does not fit."""
    indices = np.arange(sim.size)[sim.learners][starts.cars]
    lanes = np.divmod(indices, WIDTH)
    fields: dict[str, np.ndarray] = {}
    if starts.poses is not None:
        fields = _placed(sim, starts.cars, starts.poses)
        if sim.config.obstacles:
            _check_clear(sim, starts.cars, starts.poses, indices)
        if sim.race:
            _check_apart(sim, starts.cars, starts.poses, indices)
    if starts.speeds is not None:
        cos, sin = (fields.get(name, sim.cars[name][lanes]) for name in ("cos", "sin"))
        fields |= {"vx": starts.speeds * cos, "vy": starts.speeds * sin}
    for name, values in fields.items():
        sim.cars[name][lanes] = values
    if starts.poses is not None:
        _join_worlds(sim, sim.worlds[starts.cars[:: sim.config.cars] // sim.config.cars])


def _join_worlds(sim: Simulation, worlds: np.ndarray) -> None:
    """Give the cars of each of these worlds one traffic, and rank them by where they stand on the road."""
    lanes, tracks = np.divmod(worlds, WIDTH), sim.field("track", worlds[:, 0]).astype(int)
    lengths, closed, has_traffic = np.array([(one.length, one.closed, bool(one.lanes)) for one in sim.tracks])[tracks].T
    # The traffic is as far ahead of the foremost car as it is of the start line.
    sim.cars["clock"][lanes] = (has_traffic * sim.cars["x"][lanes].max(axis=1) / sim.traffic_speed)[:, None]
    if sim.race:
        # On a loop, the last car is the one with the most empty road behind it.
        arcs = sim.cars["arc"][lanes]
        in_order = np.sort(arcs)
        room_behind = np.diff(in_order, prepend=in_order[:, -1:] - lengths[:, None])
        last = in_order[np.arange(len(arcs)), room_behind.argmax(axis=1)]
        places = arcs + (arcs < last[:, None]) * (lengths * closed)[:, None]
        sim.race.racers["last_distance"][lanes] = sim.cars["best"][lanes]
        sim.race.racers["head_start"][lanes] = places - sim.cars["best"][lanes]


def _placed(sim: Simulation, cars: np.ndarray, poses: np.ndarray) -> dict[str, np.ndarray]:
    tracks = sim.field("track")[cars].astype(int)
    arcs, lengths = np.zeros((2, len(cars)))
    for number in np.unique(tracks).tolist():
        track, rows = sim.tracks[number], tracks == number
        fits = fit_the_road(track, footprints(poses[rows], sim.config.car))
        if not fits.all():
            raise _refusal(
                sim, cars[rows][~fits][0], poses[rows][~fits][0], f"is off {track.name}'s road, or in a wall"
            )
        arcs[rows] = _arcs(track, poses[rows])
        lengths[rows] = track.length if track.closed else track.length - arcs[rows]
    if (late := lengths < _LEAST_RACE).any():
        raise _refusal(sim, cars[late][0], poses[late][0], "is at the finish, or beyond it")
    x, y, heading = poses.T
    motion = {"x": x, "y": y, "heading": heading, "cos": np.cos(heading), "sin": np.sin(heading)}
    return {**motion, "arc": arcs, "start_arc": arcs, "lap_length": lengths, "best": 0 * arcs, "mark": 0 * arcs}


def _refusal(sim: Simulation, car: int, pose: np.ndarray, fault: str) -> InputError:
    whose = f" of car {car}" if sim.count > 1 else ""
    return InputError(f"the pose {np.round(pose, 2).tolist()}{whose} {fault}")


def _check_clear(sim: Simulation, cars: np.ndarray, chosen: np.ndarray, indices: np.ndarray) -> None:
    side = sim.config.car.box_side
    boxes = rectangles(sim.obstacle_poses(indices).reshape(-1, 3), side, side).reshape(len(cars), -1)
    touching = shapely.intersects(footprints(chosen, sim.config.car)[:, None], boxes).any(axis=1)
    if touching.any():
        raise _refusal(sim, cars[touching][0], chosen[touching][0], "touches an obstacle")


def _check_apart(sim: Simulation, cars: np.ndarray, chosen: np.ndarray, indices: np.ndarray) -> None:
    poses = sim.poses(slice(None))
    poses[indices] = chosen
    worlds = sim.worlds[cars // sim.config.cars]
    outlines = footprints(poses[worlds.ravel()], sim.config.car).reshape(worlds.shape)
    touching = shapely.intersects(footprints(chosen, sim.config.car)[:, None], outlines).sum(axis=1) > 1
    if touching.any():
        raise _refusal(sim, cars[touching][0], chosen[touching][0], "touches another car")


@functools.lru_cache(maxsize=256)
def _node_finder(track: Track) -> Any:
    from scipy.spatial import KDTree  # slow to import

    return KDTree(track.centerline)


def _arcs(track: Track, poses: np.ndarray) -> np.ndarray:
    """Return each pose's distance along the centre line. At a crossing, a car is on the stretch that it faces along."""
    _, nodes = _node_finder(track).query(poses[:, :2], min(_CANDIDATES, len(track.centerline)))
    seen = ((poses[:, None, :2] - track.centerline[nodes]) @ [1, 1j]) * np.exp(-1j * track.headings[nodes])
    beside = (
        (np.abs(seen.real) <= track.spacing)
        & (-seen.imag < track.sides[nodes, 0])
        & (seen.imag < track.sides[nodes, 1])
    )
    facing = np.cos(poses[:, 2:] - track.headings[nodes])
    cost = np.where(beside, np.abs(seen.real) / track.spacing - 4 * facing, 5 + np.abs(seen))
    best = np.arange(len(poses)), cost.argmin(axis=1)
    squeeze = np.maximum(1 - track.curvature[nodes[best]] * seen[best].imag, LEAST_SQUEEZE)
    arcs = nodes[best] * track.spacing + seen[best].real / squeeze
    return arcs % track.length if track.closed else np.maximum(arcs, 0)
