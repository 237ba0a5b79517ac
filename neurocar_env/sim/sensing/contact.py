"""The batch engine's contact test, by separating axes."""

import numpy as np

from neurocar_base.simd.kernels import called, inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, bits, fma, maximum, neighbours, splat
from neurocar_base.simd.structs import Addresses, lane_of, on_stack
from neurocar_env.sim.memory import NOTHING, OBSTACLE, WALL, Batch, Cars
from neurocar_env.sim.sensing.chains import FRAME_FLOATS, Corners, segments, traffic_corners, wall_corners, write_frames
from neurocar_env.sim.sensing.wall_index import cell_at, list_at, road_at
from neurocar_env.sim.task.traffic import ROW_RANGES, find_rows

_DOUBLE = np.float64(0)


@inlined
def gaps(corners: Corners, half_length: float, half_width: float) -> Lanes:
    """Return a positive value where the car's long axis or the segment's normal separates the two, as for most."""
    x, _ = corners
    along_x, along_y, moment = segments(corners)
    lengthways = abs(x + neighbours(x)) - (abs(along_x) + 2 * half_length)
    return maximum(lengthways, fma(abs(along_y), -half_length, fma(abs(along_x), -half_width, abs(moment))))


@inlined
def sideways_gaps(corners: Corners, half_width: float) -> Lanes:
    """Return a positive value where the third axis, the car's short one, separates car and segment."""
    _, y = corners
    return abs(y + neighbours(y)) - (abs(neighbours(y) - y) + 2 * half_width)


@inlined
def overlaps(corners: Corners, half_length: float, half_width: float) -> int:
    """Return the segments that touch the car, as bits."""
    return bits(maximum(gaps(corners, half_length, half_width), sideways_gaps(corners, half_width)) <= 0)


@called
def touched_by(batch: Batch, cars: Cars, first: int, lane: int, squares: Addresses) -> float:
    """Return what one car touches of walls and traffic, in double precision as pymunk has it."""
    road = road_at(squares, lane)
    half_length, half_width = batch.chassis.half_length, batch.chassis.half_width
    frames, rows = on_stack(_DOUBLE, FRAME_FLOATS), on_stack(np.int64(0), ROW_RANGES)
    write_frames(cars, frames, _DOUBLE)
    touching = 0
    start = list_at(road, cell_at(squares, lane)[0], 0)[0]  # every sector lists the walls within reach
    for run in range(start + 1, road.runs[start], 2):
        touching |= overlaps(wall_corners(road, run, frames, lane), half_length, half_width)
    if batch.traffic_slots:
        find_rows(batch, cars, splat(0.0), splat(0.0), rows)
        for row in range(rows[lane], min(rows[WIDTH + lane], road.traffic_rows)):
            corners = traffic_corners(batch, first + lane, row, lane_of(cars, lane), _DOUBLE)
            if overlaps(corners, half_length, half_width):
                return OBSTACLE
    return WALL if touching else NOTHING
