"""Who sits where in a batch, and the tables and kernels of its races."""

import functools

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records
from neurocar_env.car import GRAVITY, Car
from neurocar_env.config import Config
from neurocar_env.sim.memory import Course, Race, Rivalry
from neurocar_env.sim.racing.grid import lay_grids, line_up_kernel
from neurocar_env.sim.racing.meeting import meet_kernel, rank_kernel
from neurocar_env.sim.racing.opponents import steer_kernel
from neurocar_env.sim.racing.seeing import see_kernel, sense_kernel
from neurocar_env.tracks.reference.pursuit import PACE, plan_line
from neurocar_env.tracks.track import Track


def seats_of_worlds(config: Config, count: int) -> np.ndarray:
    """(worlds, cars in each): every car's number in the kernel's memory. No world straddles two packs."""
    if count % config.cars:
        fewer = count - count % config.cars
        choices = " or ".join(str(number) for number in (fewer, fewer + config.cars) if number)
        raise InputError(f"{count} environments are no whole number of worlds of {config.cars} cars; use {choices}")
    packs, places = np.divmod(np.arange(count // config.cars), WIDTH // config.world_size)
    return (packs * WIDTH + places * config.world_size)[:, None] + np.arange(config.world_size)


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


class Field(Records):
    """The `Race` record of a simulation.

    Args:
        ends_together: whether the episodes of a world's learners all end when the last one does.

    Attributes:
        rivalries: a `Rivalry` for each pack.
        touching: see `Race`.
    """

    def __init__(self, config: Config, tracks: tuple[Track, ...], packs: int, ends_together: bool) -> None:
        super().__init__(Race)
        size, lanes = config.world_size, np.arange(WIDTH)
        self._courses = Records(Course, len(tracks))
        for index, track in enumerate(tracks):
            self._courses.set(index, **_course(track, config.weakest_car, size, config.random_start))
        self.rivalries = Records(Rivalry, packs).array
        self.touching = np.zeros(WIDTH, np.int32)
        self.set(
            cars=config.cars,
            learners=int(np.sum(1 << lanes[lanes % size < config.cars])),
            worlds=((2**size - 1) << lanes // size * size & 2**WIDTH - 1).astype(np.int32),
            ends_together=ends_together,
            grip=config.weakest_car.grip * GRAVITY,
            courses=self._courses.array,
            rivalries=self.rivalries,
            touching=self.touching,
            line_up=line_up_kernel(),
            steer=steer_kernel() if config.opponents else 0,
            meet=meet_kernel(),
            rank=rank_kernel(),
            see=see_kernel(),
            sense=sense_kernel() if "rivals" in config.observe else 0,
        )
