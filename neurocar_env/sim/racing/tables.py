"""The tables and kernels that a simulation needs for races."""

import functools

import numpy as np

from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records
from neurocar_env.car import GRAVITY, Car
from neurocar_env.config import Config
from neurocar_env.sim.memory import Course, Racers, Racing
from neurocar_env.sim.racing.collisions import collide_kernel
from neurocar_env.sim.racing.grid import grid_kernel, lay_grids
from neurocar_env.sim.racing.opponents import steer_kernel
from neurocar_env.sim.racing.ranking import rank_kernel
from neurocar_env.sim.racing.sensing import sense_kernel
from neurocar_env.tracks.reference.pursuit import PACE, plan_line
from neurocar_env.tracks.track import Track


@functools.lru_cache(maxsize=400)
def _course(track: Track, car: Car, size: int, random_start: bool) -> dict[str, np.ndarray | int]:
    line, speeds = plan_line(track, car, PACE, has_brake=True)
    grids = lay_grids(track, car, size, random_start)
    nodes = np.arange(len(line) + 1) % len(line)  # a loop repeats its first
    return {
        "line": line[nodes],
        "speeds": np.minimum(speeds[nodes], 2 * car.top_speed),
        "grids": grids,
        "grid_count": len(grids) // size,
    }


class RaceTables(Records):
    """The `Racing` record of a simulation.

    Args:
        ends_together: whether the episodes of a world's learners all end when the last one does.

    Attributes:
        racers: a `Racers` for each pack.
        touching: for each lane, a bit for each later lane that pymunk finds it touching.
    """

    def __init__(self, config: Config, tracks: tuple[Track, ...], packs: int, ends_together: bool) -> None:
        super().__init__(Racing)
        size, lanes = config.world_size, np.arange(WIDTH)
        self._courses = Records(Course, len(tracks))
        for index, track in enumerate(tracks):
            self._courses.set(index, **_course(track, config.weakest_car, size, config.random_start))
        self.racers = Records(Racers, packs).array
        self.touching = np.zeros(WIDTH, np.int32)
        self.set(
            cars=config.cars,
            worlds=((2**size - 1) << lanes // size * size & 2**WIDTH - 1).astype(np.int32),
            first_lanes=sum(1 << lane for lane in (*range(0, WIDTH, size), WIDTH)),
            ends_together=ends_together,
            grip=config.weakest_car.grip * GRAVITY,
            courses=self._courses.array,
            racers=self.racers,
            touching=self.touching,
            ranks_each_step=config.reward == "lead",
            place_on_grid=grid_kernel(),
            steer=steer_kernel() if config.opponents else 0,
            collide=collide_kernel(),
            rank=rank_kernel(),
            sense=sense_kernel() if "rivals" in config.observe else 0,
        )
