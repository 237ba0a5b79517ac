"""Walls and other cars as one car sees them: two chains of eight corners at a time, in the car's frame.

x is ahead, and y is to the left. Each lane's segment runs to its neighbour's corner.
"""

from typing import Any

import numpy as np

from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, convert, fma, load_halves, neighbours, store
from neurocar_env.sim.car.dynamics import rotate
from neurocar_env.sim.memory import Batch, Cars, Road
from neurocar_env.sim.task.traffic import for_two_cars, outline_of, position_in_traffic, row_corners

FRAME_FLOATS = 6 * WIDTH
_DOUBLE = np.float64(0)

Corners = tuple[Lanes, Lanes]
# Another car or an obstacle: ahead, left, the cosine and sine of its heading, and half its length and its width.
Box = tuple[float, float, float, float, float, float]


@inlined
def write_frames(cars: Cars, frames: Any, like: Any) -> None:
    """Write each car's transform from the ground's frame to its own, as rows of floats of the type of `like`.

    The position is split into a coarse part and a rest, so that nearby walls lose no accuracy.
    """
    x, y = cars.x - cars.track_x, cars.y - cars.track_y
    coarse_x, coarse_y = convert(x, like), convert(y, like)
    ahead, left = rotate(convert(coarse_x, _DOUBLE) - x, convert(coarse_y, _DOUBLE) - y, cars.cos, -cars.sin)
    store(frames, 0, coarse_x, WIDTH)
    store(frames, WIDTH, coarse_y, WIDTH)
    store(frames, 2 * WIDTH, convert(cars.cos, like), WIDTH)
    store(frames, 3 * WIDTH, convert(cars.sin, like), WIDTH)
    store(frames, 4 * WIDTH, convert(ahead, like), WIDTH)
    store(frames, 5 * WIDTH, convert(left, like), WIDTH)


@inlined
def wall_corners(road: Road, run: int, frames: Any, lane: int) -> Corners:
    """Return the corners of two runs of walls, from `run` on, in one car's frame."""
    x, y, cos, sin = frames[lane], frames[WIDTH + lane], frames[2 * WIDTH + lane], frames[3 * WIDTH + lane]
    ahead, left = frames[4 * WIDTH + lane], frames[5 * WIDTH + lane]
    first, second = road.runs[run], road.runs[run + 1]
    dx = convert(load_halves(road.wall_x, first, road.wall_x, second), x) - x
    dy = convert(load_halves(road.wall_y, first, road.wall_y, second), y) - y
    return fma(dx, cos, fma(dy, sin, ahead)), fma(dy, cos, fma(-dx, sin, left))


@inlined
def traffic_corners(batch: Batch, index: int, row: int, car: Cars, like: Any) -> Corners:
    """Return the corners of one row of the traffic of car `index`, in its frame."""
    x, y = row_corners(batch, index, row)
    dx, dy = convert(x - position_in_traffic(batch, car), like), convert(y - car.y, like)
    return fma(dx, car.cos, dy * car.sin), fma(dy, car.cos, -(dx * car.sin))


@inlined
def box_corners(one: Box, two: Box, like: Any) -> Corners:
    """Return the corners of two boxes, counter-clockwise; with a negative half width, clockwise."""
    ahead, left = outline_of(for_two_cars(one[4], two[4]), for_two_cars(one[5], two[5]))
    cos, sin = convert(for_two_cars(one[2], two[2]), like), convert(for_two_cars(one[3], two[3]), like)
    x, y = rotate(convert(ahead, like), convert(left, like), cos, sin)
    return x + convert(for_two_cars(one[0], two[0]), like), y + convert(for_two_cars(one[1], two[1]), like)


@inlined
def segments(corners: Corners) -> tuple[Lanes, Lanes, Lanes]:
    """Return each segment's extent, and its moment: its length times the signed distance of its line from the car."""
    x, y = corners
    along_x, along_y = neighbours(x) - x, neighbours(y) - y
    return along_x, along_y, fma(x, along_y, -(y * along_x))
