"""Exact rays, and the batch engine's contact test: one car against two chains of eight corners at a time."""

from typing import Any

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import called, inlined
from neurocar_base.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    convert,
    fma,
    if_signs_differ,
    larger_positive,
    load,
    load_halves,
    maximum,
    minimum,
    neighbours,
    splat,
    store,
    unzip,
)
from neurocar_base.simd.structs import CACHE_LINE, Floats32, address_of, lane_of, on_stack, pointer_at, prefetch
from neurocar_env.sim.car.dynamics import rotate
from neurocar_env.sim.memory import Batch, Cars, Fan, Road
from neurocar_env.sim.sensing.fans import RAYS_A_FAN
from neurocar_env.sim.sensing.sectors import sector_of
from neurocar_env.sim.sensing.wall_index import cell_of, nearby_runs
from neurocar_env.sim.task.traffic import nearby_rows, position_in_traffic, row_corners

_CLOSE_CALL = 1e-3  # m; within this, single precision cannot decide a contact
_FRAME_FLOATS, _FOUND_FLOATS = 6 * WIDTH, RAYS_A_FAN * WIDTH * WIDTH
_LINES_A_CAR = Cars.dtype.itemsize // WIDTH // CACHE_LINE
_ROAD = Road.pointer
_SINGLE, _DOUBLE, _INDEX = np.float32(0), np.float64(0), np.int64(0)

# In the car's frame: x is ahead, y is to the left. Each lane's segment runs to its neighbour's corner.
Corners = tuple[Lanes, Lanes]
Best = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]


@inlined
def _write_frames(cars: Cars, frames: Any, like: Any) -> None:
    """What takes a wall corner into each car's frame, as rows of floats of the type of `like`.

    The position is split into a coarse part and a rest, so that nearby walls lose no accuracy.
    """
    x, y = cars.x - cars.track_x, cars.y - cars.track_y
    coarse_x, coarse_y = convert(x, like), convert(y, like)
    ahead, left = rotate(convert(coarse_x, _DOUBLE) - x, convert(coarse_y, _DOUBLE) - y, cars.cos, -cars.sin)
    rows = (
        coarse_x,
        coarse_y,
        convert(cars.cos, like),
        convert(cars.sin, like),
        convert(ahead, like),
        convert(left, like),
    )
    for row in range(len(rows)):
        store(frames, row * WIDTH, rows[row], WIDTH)


@inlined
def _wall_corners(road: Road, run: int, frames: Any, lane: int) -> Corners:
    x, y, cos, sin = frames[lane], frames[WIDTH + lane], frames[2 * WIDTH + lane], frames[3 * WIDTH + lane]
    ahead, left = frames[4 * WIDTH + lane], frames[5 * WIDTH + lane]
    first, second = road.runs[run], road.runs[run + 1]
    dx = convert(load_halves(road.wall_x, first, road.wall_x, second), x) - x
    dy = convert(load_halves(road.wall_y, first, road.wall_y, second), y) - y
    return fma(dx, cos, fma(dy, sin, ahead)), fma(dy, cos, fma(-dx, sin, left))


@inlined
def _traffic_corners(batch: Batch, index: int, row: int, car: Cars, like: Any) -> Corners:
    x, y = row_corners(batch, index, row)
    dx, dy = convert(x - position_in_traffic(batch, car), like), convert(y - car.y, like)
    return fma(dx, car.cos, dy * car.sin), fma(dy, car.cos, -(dx * car.sin))


@inlined
def _segments(corners: Corners) -> tuple[Lanes, Lanes, Lanes]:
    """Each segment's extent, and its moment: its length times the signed distance of its line from the car."""
    x, y = corners
    along_x, along_y = neighbours(x) - x, neighbours(y) - y
    return along_x, along_y, fma(x, along_y, -(y * along_x))


@inlined
def _gaps(corners: Corners, half_length: float, half_width: float) -> Lanes:
    """Positive where the car's long axis, or the segment's normal, separates the two. That settles nearly all."""
    x, _ = corners
    along_x, along_y, moment = _segments(corners)
    lengthways = abs(x + neighbours(x)) - (abs(along_x) + 2 * half_length)
    return maximum(lengthways, fma(abs(along_y), -half_length, fma(abs(along_x), -half_width, abs(moment))))


@inlined
def _overlaps(corners: Corners, half_length: float, half_width: float) -> int:
    """The lanes whose segment touches the car: not even the third axis separates them."""
    _, y = corners
    sideways = abs(y + neighbours(y)) - (abs(neighbours(y) - y) + 2 * half_width)
    return bits(maximum(_gaps(corners, half_length, half_width), sideways) <= 0)


@inlined
def _nearer(slope: float, corners: Corners, line_x: Lanes, line_y: Lanes, best: Lanes) -> Lanes:
    """Keep the largest 1 / x of a hit: that needs no division a ray, and hits behind the car come out negative.

    Two segments share their common corner's side of the ray, so no ray slips between them.
    """
    x, y = corners
    side = fma(x, -slope, y)
    return larger_positive(if_signs_differ(fma(line_x, -slope, line_y), side, neighbours(side)), best)


@inlined
def _cast(slopes: tuple[float, ...], facing: np.float32, corners: Corners, best: Best) -> Best:
    along_x, along_y, moment = _segments(corners)
    per_moment = facing / (moment + 1e-30)  # never infinite, even for a wall whose line passes through the car
    line_x, line_y = along_x * per_moment, along_y * per_moment
    return (
        _nearer(slopes[0], corners, line_x, line_y, best[0]),
        _nearer(slopes[1], corners, line_x, line_y, best[1]),
        _nearer(slopes[2], corners, line_x, line_y, best[2]),
        _nearer(slopes[3], corners, line_x, line_y, best[3]),
        _nearer(slopes[4], corners, line_x, line_y, best[4]),
    )


@inlined
def _fold(first: Lanes, second: Lanes) -> Lanes:
    even, odd = unzip(first, second)
    return larger_positive(even, odd)


@inlined
def _fold_four(rows: Floats32, first: int) -> Lanes:
    low = _fold(load(rows, first * WIDTH), load(rows, (first + 1) * WIDTH))
    return _fold(low, _fold(load(rows, (first + 2) * WIDTH), load(rows, (first + 3) * WIDTH)))


@inlined
def _largest_of_each(rows: Floats32, first: int) -> Lanes:
    """Lane k of the result is the largest value in row `first + k`."""
    low = _fold(_fold_four(rows, first), _fold_four(rows, first + 4))
    return _fold(low, _fold(_fold_four(rows, first + 8), _fold_four(rows, first + 12)))


@inlined
def _scan_pass(
    batch: Batch, cars: Cars, first: int, lanes: int, fan: Fan, scratch: Any, nearness: Floats32, traffic: bool
) -> int:
    """One fan of rays for each car. Returns the lanes that touch something, or nearly."""
    roads, cells, sectors, first_runs, end_runs, frames, found = scratch
    # With all look-ups done first, their delays overlap, and no car's rays wait for the car before.
    store(sectors, 0, sector_of(*rotate(cars.cos, cars.sin, fan.cos, fan.sin)), WIDTH)
    for lane in each_lane(lanes):
        road = pointer_at(_ROAD, roads[lane])
        first_runs[lane], end_runs[lane] = nearby_runs(road, cells[lane], sectors[lane])
        prefetch(road.runs, 4 * first_runs[lane])

    half_length, half_width = batch.chassis.half_length + _CLOSE_CALL, batch.chassis.half_width + _CLOSE_CALL
    nothing, facing = splat(_SINGLE), np.float32(fan.facing)
    slopes = fan.slopes[0], fan.slopes[1], fan.slopes[2], fan.slopes[3], fan.slopes[4]
    close = 0
    for lane in each_lane(lanes):
        road, run = pointer_at(_ROAD, roads[lane]), first_runs[lane]
        # In a batch too large for the cache, the wait for the next pack hides behind this arithmetic.
        for line in range(_LINES_A_CAR):
            prefetch(cars[1], (line * WIDTH + lane) * CACHE_LINE)
        best, gap = (nothing, nothing, nothing, nothing, nothing), nothing + 1.0
        while run < end_runs[lane]:
            corners = _wall_corners(road, run, frames, lane)
            gap = minimum(gap, _gaps(corners, half_length, half_width))
            best = _cast(slopes, facing, corners, best)
            run += 2
        if traffic:
            car = lane_of(cars, lane)
            row, end_row = nearby_rows(batch, road, car)
            while row < end_row:
                corners = _traffic_corners(batch, first + lane, row, car, _SINGLE)
                gap = minimum(gap, _gaps(corners, half_length, half_width))
                best = _cast(slopes, facing, corners, best)
                row += 1
        for k in range(RAYS_A_FAN):
            store(found, (k * WIDTH + lane) * WIDTH, best[k], WIDTH)
        close |= (bits(gap <= 0) != 0) << lane
    for k in range(RAYS_A_FAN):
        store(nearness, fan.rows[k] * WIDTH, _largest_of_each(found, k * WIDTH) * fan.scales[k], WIDTH)
    return close


@inlined
def scan(batch: Batch, cars: Cars, first: int, lanes: int, nearness: Floats32) -> int:
    """Write a row of 1 / distance (0 for no hit) for each ray. Returns the lanes that may be in contact."""
    roads, cells, sectors = on_stack(_INDEX, WIDTH), on_stack(_INDEX, WIDTH), on_stack(np.int32(0), WIDTH)
    frames, found = on_stack(_SINGLE, _FRAME_FLOATS), on_stack(_SINGLE, _FOUND_FLOATS)
    _write_frames(cars, frames, _SINGLE)
    for lane in each_lane(lanes):
        car = lane_of(cars, lane)
        road = batch.tracks[int(car.track)]
        roads[lane], cells[lane] = address_of(road), cell_of(road, car)
    scratch = roads, cells, sectors, on_stack(_INDEX, WIDTH), on_stack(_INDEX, WIDTH), frames, found
    # Each call is compiled for its own case: the common one keeps traffic out of its registers, and further
    # fans drop the contact test, whose result they do not use.
    if batch.traffic_slots:
        close = 0
        for fan in range(batch.fan_count):
            close = _scan_pass(batch, cars, first, lanes, batch.fans[fan], scratch, nearness, True)
        return close
    for fan in range(1, batch.fan_count):
        _scan_pass(batch, cars, first, lanes, batch.fans[fan], scratch, nearness, False)
    return _scan_pass(batch, cars, first, lanes, batch.fans, scratch, nearness, False)


@called
def touches(batch: Batch, cars: Cars, first: int, lane: int) -> bool:
    """The contact test in double precision, as pymunk has it."""
    car = lane_of(cars, lane)
    road = batch.tracks[int(car.track)]
    half_length, half_width = batch.chassis.half_length, batch.chassis.half_width
    frames = on_stack(_DOUBLE, _FRAME_FLOATS)
    _write_frames(cars, frames, _DOUBLE)
    touching = 0
    first_run, end_run = nearby_runs(road, cell_of(road, car), 0)  # every sector lists the walls within reach
    for run in range(first_run, end_run, 2):
        touching |= _overlaps(_wall_corners(road, run, frames, lane), half_length, half_width)
    first_row, end_row = nearby_rows(batch, road, car)
    for row in range(first_row, end_row):
        touching |= _overlaps(_traffic_corners(batch, first + lane, row, car, _DOUBLE), half_length, half_width)
    return touching != 0
