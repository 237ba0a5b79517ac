"""The tables and kernels that a simulation needs for races."""

import functools
from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.simd.lanes import ALL_LANES, WIDTH
from neurocar_base.simd.structs import Records
from neurocar_env.car import GRAVITY, Car
from neurocar_env.config import Config
from neurocar_env.sim.memory import Course, Guide, Racers, Racing
from neurocar_env.sim.racing.collisions import collide_kernel, shelter_kernel
from neurocar_env.sim.racing.grid import grid_kernel, lay_grids
from neurocar_env.sim.racing.opponents import steer_kernel
from neurocar_env.sim.racing.ranking import rank_kernel
from neurocar_env.sim.racing.sensing import sense_kernel
from neurocar_env.sim.racing.worlds import learner_lanes
from neurocar_env.tracks.geometry import left_normals
from neurocar_env.tracks.reference.pursuit import PACE, plan_line
from neurocar_env.tracks.track import Track

_RACING_ROOM = 0.5  # of the room beside a car on the centre line, that the racing line may use


@functools.lru_cache(maxsize=400)
def _course(track: Track, car: Car, size: int, random_start: bool, pace: float, varies: bool) -> dict[str, Any]:
    line, speeds = plan_line(track, car, PACE, has_brake=True)
    offsets, racing_speeds = np.zeros(len(line)), speeds
    if pace:
        from neurocar_env.tracks.reference.lap import racing_offsets  # SciPy is slow to import

        offsets = racing_offsets(track, car, pace * _RACING_ROOM)
        aside = offsets[:, None] * left_normals(track.headings)
        racing_line, racing_speeds = plan_line(track, car, PACE, has_brake=True, aside=aside)
        line = racing_line - aside
    nodes = np.arange(len(line) + 1) % len(line)  # a loop repeats its first
    guide = Records(Guide, len(nodes)).array
    (guide["x"], guide["y"]), guide["racing_offset"] = line[nodes].T, offsets[nodes]
    guide["speed"], guide["racing_speed"] = np.minimum([speeds[nodes], racing_speeds[nodes]], 2 * car.top_speed)
    guide["room_right"], guide["room_left"] = track.sides[nodes].T - car.width / 2
    grids = lay_grids(track, car, size, random_start, varies)
    return {"guide": guide, "grids": grids, "grid_count": len(grids) // size}


class RaceTables(Records):
    """The `Racing` record of a simulation.

    Args:
        ends_together: whether the episodes of a world's learners all end when the last one does.

    Attributes:
        racers: a `Racers` for each pack.
    """

    def __init__(self, config: Config, tracks: tuple[Track, ...], packs: int, ends_together: bool) -> None:
        super().__init__(Racing)
        size, lanes, car = config.world_size, np.arange(WIDTH), config.weakest_car
        if config.slipstream and not car.drag:
            raise InputError("slipstream has no effect on a car that has a limiter in place of drag")
        pace, varies = config.opponent_pace if config.opponents else 0.0, bool(config.grid_variation)
        self._courses = Records(Course, len(tracks))
        for index, track in enumerate(tracks):
            self._courses.set(index, **_course(track, car, size, config.random_start, pace, varies))
        self.racers = Records(Racers, packs).array
        shifts = np.arange(1 - WIDTH, WIDTH)[:, None]
        has_neighbour = ((lanes + shifts) // size == lanes // size) & (lanes + shifts < WIDTH) & (shifts != 0)
        self.set(
            cars=config.cars,
            worlds=((2**size - 1) << lanes // size * size & 2**WIDTH - 1).astype(np.int32),
            neighbours=(has_neighbour @ (1 << lanes)).astype(np.int32),
            steered=ALL_LANES & ~learner_lanes(config),
            ends_together=ends_together,
            grip=car.grip * GRAVITY,
            opponent_pace=pace,
            slipstream=config.slipstream,
            grid_variation=config.grid_variation,
            courses=self._courses.array,
            racers=self.racers,
            ranks_each_step=config.reward == "lead",
            place_on_grid=grid_kernel(),
            steer=steer_kernel() if config.opponents else 0,
            shelter=shelter_kernel() if config.slipstream else 0,
            collide=collide_kernel(),
            rank=rank_kernel(),
            sense=sense_kernel() if "rivals" in config.observe else 0,
        )
