"""Exact rays: one car against two chains of eight corners at a time."""

from typing import Any

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    convert,
    exchange,
    fma,
    larger_positive,
    load,
    maximum,
    minimum,
    neighbours,
    signs_differ,
    splat,
    store,
    where,
)
from neurocar_base.simd.structs import CACHE_LINE, Addresses, Floats32, lane_of, on_stack, prefetch
from neurocar_env.sim.car.dynamics import rotate
from neurocar_env.sim.memory import Batch, Cars, Fan
from neurocar_env.sim.sensing.chains import FRAME_FLOATS, Corners, segments, traffic_corners, wall_corners, write_frames
from neurocar_env.sim.sensing.contact import gaps, sideways_gaps
from neurocar_env.sim.sensing.fans import RAYS_A_FAN
from neurocar_env.sim.sensing.sectors import sector_of
from neurocar_env.sim.sensing.wall_index import cell_at, list_at, road_at
from neurocar_env.sim.task.traffic import ROW_RANGES, find_rows

_CLOSE_CALL = 1e-3  # m; within this, single precision cannot decide a contact
FOUND_FLOATS = RAYS_A_FAN * WIDTH * WIDTH
_LINES_A_CAR = Cars.dtype.itemsize // WIDTH // CACHE_LINE
_SINGLE, _INDEX = np.float32(0), np.int64(0)

Best = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]


@inlined
def _nearer(slope: float, corners: Corners, line_x: Lanes, line_y: Lanes, best: Lanes) -> Lanes:
    """Keep the largest 1 / x of a hit: that needs no division a ray, and hits behind the car come out negative.

    Two segments share their common corner's side of the ray, so no ray slips between them.
    """
    x, y = corners
    side = fma(x, -slope, y)
    return where(signs_differ(side, neighbours(side)), larger_positive(fma(line_x, -slope, line_y), best), best)


@inlined
def cast(slopes: tuple[float, ...], facing: np.float32, corners: Corners, best: Best) -> Best:
    """Cast a fan's rays against two chains, and return `best` updated with any nearer hits."""
    along_x, along_y, moment = segments(corners)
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
def _largest_of_four(rows: Floats32, first: int) -> Lanes:
    """The largest value in row `first + 4 * k` is among the four of block k."""
    even = larger_positive(*exchange(load(rows, first * WIDTH), load(rows, (first + 8) * WIDTH), 8))
    odd = larger_positive(*exchange(load(rows, (first + 4) * WIDTH), load(rows, (first + 12) * WIDTH), 8))
    return larger_positive(*exchange(even, odd, 4))


@inlined
def largest_of_each(rows: Floats32, first: int) -> Lanes:
    """Return, in lane k, the largest value in row `first + k`."""
    even = larger_positive(*exchange(_largest_of_four(rows, first), _largest_of_four(rows, first + 2), 2))
    odd = larger_positive(*exchange(_largest_of_four(rows, first + 1), _largest_of_four(rows, first + 3), 2))
    return larger_positive(*exchange(even, odd, 1))


@inlined
def _reach_of(batch: Batch, cars: Cars, fan: Fan) -> tuple[Lanes, Lanes]:
    """Return how far a fan's rays reach along the x axis: behind each car, and ahead of it."""
    cos, sin = convert(cars.cos, _SINGLE), convert(cars.sin, _SINGLE)
    rearmost = foremost = splat(_SINGLE)
    for ray in range(RAYS_A_FAN):
        end = fma(sin, -fan.slopes[ray], cos) * (fan.facing * fan.scales[ray] * batch.ray_range)
        rearmost, foremost = minimum(rearmost, end), maximum(foremost, end)
    return convert(-rearmost, 0.0), convert(foremost, 0.0)


@inlined
def _scan_pass(batch: Batch, cars: Cars, first: int, lanes: int, fan: Fan, scratch: Any, traffic: bool) -> int:
    """Cast one fan of rays for each car. Returns the lanes that touch something, or nearly."""
    squares, first_runs, end_runs, rows, frames, found = scratch
    half_length, half_width = batch.chassis.half_length + _CLOSE_CALL, batch.chassis.half_width + _CLOSE_CALL
    nothing, facing = splat(_SINGLE), np.float32(fan.facing)
    slopes = fan.slopes[0], fan.slopes[1], fan.slopes[2], fan.slopes[3], fan.slopes[4]
    close = 0
    for lane in each_lane(lanes):
        road, run = road_at(squares, lane), first_runs[lane]
        # In a batch too large for the cache, the wait for the next pack hides behind this arithmetic.
        for line in range(_LINES_A_CAR):
            prefetch(cars[1], (line * WIDTH + lane) * CACHE_LINE)
        best, gap = (nothing, nothing, nothing, nothing, nothing), nothing + 1.0
        while run < end_runs[lane]:
            corners = wall_corners(road, run, frames, lane)
            gap = minimum(gap, gaps(corners, half_length, half_width))
            best = cast(slopes, facing, corners, best)
            run += 2
        if traffic:
            row, end_row = rows[lane], min(rows[WIDTH + lane], road.traffic_rows)
            while row < end_row:
                corners = traffic_corners(batch, first + lane, row, lane_of(cars, lane), _SINGLE)
                gap = minimum(gap, maximum(gaps(corners, half_length, half_width), sideways_gaps(corners, half_width)))
                best = cast(slopes, facing, corners, best)
                row += 1
        for k in range(RAYS_A_FAN):
            store(found, (k * WIDTH + lane) * WIDTH, best[k], WIDTH)
        close |= (bits(gap <= 0) != 0) << lane
    return close


@inlined
def scan(batch: Batch, cars: Cars, first: int, lanes: int, fans: int, squares: Addresses, nearness: Floats32) -> int:
    """Write a row of 1 / distance (0 for no hit) for each ray of the first `fans`. Returns the lanes near contact."""
    sectors, first_runs, end_runs = on_stack(np.int32(0), WIDTH), on_stack(_INDEX, WIDTH), on_stack(_INDEX, WIDTH)
    frames, found = on_stack(_SINGLE, FRAME_FLOATS), on_stack(_SINGLE, FOUND_FLOATS)
    rows = on_stack(_INDEX, ROW_RANGES)
    scratch = squares, first_runs, end_runs, rows, frames, found
    write_frames(cars, frames, _SINGLE)
    close = 0
    for index in range(fans):
        fan = batch.fans[index]
        # With all look-ups done first, their delays overlap, and no car's rays wait for the car before.
        store(sectors, 0, sector_of(*rotate(cars.cos, cars.sin, fan.cos, fan.sin)), WIDTH)
        if batch.sweeps:  # only contacts matter then
            store(sectors, 0, splat(np.int32(0)), WIDTH)
        for lane in each_lane(lanes):
            road = road_at(squares, lane)
            start = list_at(road, cell_at(squares, lane)[0], sectors[lane])[0]
            first_runs[lane], end_runs[lane] = start + 1, road.runs[start]
        # Each call is compiled for its own case: the common one keeps traffic out of its registers, and further
        # fans drop the contact test, whose result they do not use.
        if batch.traffic_slots:
            find_rows(batch, cars, *_reach_of(batch, cars, fan), rows)
            close = _scan_pass(batch, cars, first, lanes, fan, scratch, True)
        elif index:
            _scan_pass(batch, cars, first, lanes, fan, scratch, False)
        else:
            close = _scan_pass(batch, cars, first, lanes, fan, scratch, False)
            lanes &= batch.learner_lanes  # opponents need only the fan that finds contacts
        for k in range(RAYS_A_FAN):
            store(nearness, fan.rows[k] * WIDTH, largest_of_each(found, k * WIDTH) * fan.scales[k], WIDTH)
    return close
