"""Reading a `Snapshot` out of a simulation."""

import functools
import math

import numpy as np

from neurocar_env.sim.memory import CRASHED, FINISHED, RUNNING, TIMED_OUT
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.task.traffic import EMPTY
from neurocar_env.snapshot import Snapshot


def take_snapshot(sim: Simulation, with_opponents: bool) -> Snapshot:
    """Return the state of every learner's car, or of all cars world by world."""
    car = sim.config.car
    members = sim.config.world_size if with_opponents else sim.config.cars
    indices = sim.worlds[:, :members].ravel() if sim.race else sim.learners
    field = functools.partial(sim.field, indices=indices)
    traffic = sim.traffic[indices].transpose(0, 2, 1).astype(float)
    traffic[traffic[..., 1] == EMPTY] = math.nan
    traffic[..., 0] += sim.traffic_speed * field("clock")[:, None]
    outcomes, spots = field("outcome"), sim.spots[sim.obstacles[indices]]
    return Snapshot(
        car=car,
        tracks=sim.tracks,
        track_index=field("track").astype(int),
        pose=sim.poses(indices),
        speed=np.hypot(field("vx"), field("vy")),
        slide=field("vy") * field("cos")
        - field("vx") * field("sin")
        - field("yaw_rate") * (car.wheelbase - car.cg_to_front),
        checkpoints=(np.maximum(field("best"), 0) / np.maximum(field("checkpoint_gap"), 1e-9) + 1e-9).astype(int),
        cars_passed=field("passed").astype(int),
        steering=field("steering"),
        distance=field("best"),
        arc=field("arc"),
        seconds=field("steps") * sim.step_seconds,
        laps=field("laps_done").astype(int),
        lap_time=field("lap_time"),
        running=outcomes == RUNNING,
        finished=outcomes == FINISHED,
        crashed=outcomes == CRASHED,
        traffic=traffic,
        obstacles=sim.obstacle_poses(indices),
        ways_past=np.stack([spots["arc"], spots["passing_offset"]], axis=-1),
        rivals=_rival_poses(sim, members) if sim.race else np.zeros((sim.count, 0, 3)),
        position=field("position").astype(int) if sim.race else np.ones(sim.count, int),
    )


def _rival_poses(sim: Simulation, members: int) -> np.ndarray:
    """For the first `members` of each world, return the poses of the other cars there."""
    size = sim.config.world_size
    others = sim.worlds[:, (np.arange(members)[:, None] + np.arange(1, size)) % size].reshape(-1, size - 1)
    outcomes = sim.field("outcome", others)
    return np.where(((outcomes == RUNNING) | (outcomes >= TIMED_OUT))[..., None], sim.poses(others), math.nan)
