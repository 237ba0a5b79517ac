"""Exact rays, and the batch engine's contact test: one car against two chains of eight corners at a time."""

from typing import Any

import numpy as np

from ncbase.kernels import called, inlined
from ncbase.lanes import (
    WIDTH,
    Lanes,
    Mask,
    bits,
    convert,
    fma,
    larger_positive,
    load,
    load_halves,
    lowest_bit,
    neighbours,
    splat,
    store,
    unzip,
    where,
)
from ncbase.structs import Floats32, lane_of, on_stack
from neurocar_env.sim.dynamics import rotate
from neurocar_env.sim.records import Cars, Road, World
from neurocar_env.sim.traffic import nearby_rows, position_in_traffic, row_corners
from neurocar_env.sim.wall_index import nearby_runs

RAYS_A_PASS = 5  # their running results stay in registers
_CLOSE_CALL = 1e-3  # m; within this, single precision cannot decide a contact
_FRAME_FLOATS, _FOUND_FLOATS = 6 * WIDTH, RAYS_A_PASS * WIDTH * WIDTH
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
    dx = convert(load_halves(road.wall_x, first, second), x) - x
    dy = convert(load_halves(road.wall_y, first, second), y) - y
    return fma(dx, cos, fma(dy, sin, ahead)), fma(dy, cos, fma(-dx, sin, left))


@inlined
def _traffic_corners(world: World, index: int, row: int, car: Cars, like: Any) -> Corners:
    x, y = row_corners(world, index, row)
    dx, dy = convert(x - position_in_traffic(world, car), like), convert(y - car.y, like)
    return fma(dx, car.cos, dy * car.sin), fma(dy, car.cos, -(dx * car.sin))


@inlined
def _segments(corners: Corners) -> tuple[Lanes, Lanes, Lanes]:
    """Each segment's extent, and its moment: its length times the signed distance of its line from the car."""
    x, y = corners
    along_x, along_y = neighbours(x) - x, neighbours(y) - y
    return along_x, along_y, fma(x, along_y, -(y * along_x))


@inlined
def _overlaps(corners: Corners, half_length: float, half_width: float) -> Mask:
    """No axis separates the segment from the car: not the car's two, nor the segment's normal."""
    x, y = corners
    along_x, along_y, moment = _segments(corners)
    span_x, span_y = abs(along_x), abs(along_y)
    return (
        (abs(x + neighbours(x)) - span_x <= 2 * half_length)
        & (abs(y + neighbours(y)) - span_y <= 2 * half_width)
        & (abs(moment) <= fma(span_y, half_length, span_x * half_width))
    )


@inlined
def _nearer(world: World, ray: int, corners: Corners, line_x: Lanes, line_y: Lanes, best: Lanes) -> Lanes:
    """Keep the largest 1 / distance: that needs no division a ray, and hits behind the car come out negative.

    Two segments share their common corner's side of the ray, so no ray slips between them.
    """
    x, y = corners
    cos, sin = world.ray_cos[ray], world.ray_sin[ray]
    side = fma(-x, sin, y * cos)
    return where(side * neighbours(side) <= 0, larger_positive(fma(-line_x, sin, line_y * cos), best), best)


@inlined
def _cast(world: World, ray: int, corners: Corners, best: Best) -> Best:
    along_x, along_y, moment = _segments(corners)
    per_moment = 1.0 / (moment + 1e-30)  # never infinite, even for a wall whose line passes through the car
    line_x, line_y = along_x * per_moment, along_y * per_moment
    return (
        _nearer(world, ray, corners, line_x, line_y, best[0]),
        _nearer(world, ray + 1, corners, line_x, line_y, best[1]),
        _nearer(world, ray + 2, corners, line_x, line_y, best[2]),
        _nearer(world, ray + 3, corners, line_x, line_y, best[3]),
        _nearer(world, ray + 4, corners, line_x, line_y, best[4]),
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
    world: World, cars: Cars, first: int, lanes: int, ray: int, looked_up: Any, nearness: Floats32, traffic: bool
) -> int:
    """Five rays of each car. Returns the lanes that touch something, or nearly."""
    tracks, first_runs, end_runs, frames, found = looked_up
    half_length, half_width = world.half_length + _CLOSE_CALL, world.half_width + _CLOSE_CALL
    nothing = splat(_SINGLE)
    close = 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        road, run = world.tracks[tracks[lane]], first_runs[lane]
        best, touching = (nothing, nothing, nothing, nothing, nothing), nothing > 0
        while run < end_runs[lane]:
            corners = _wall_corners(road, run, frames, lane)
            touching = touching | _overlaps(corners, half_length, half_width)
            best = _cast(world, ray, corners, best)
            run += 2
        if traffic:
            car = lane_of(cars, lane)
            row, end_row = nearby_rows(world, road, car)
            while row < end_row:
                corners = _traffic_corners(world, first + lane, row, car, _SINGLE)
                touching = touching | _overlaps(corners, half_length, half_width)
                best = _cast(world, ray, corners, best)
                row += 1
        for k in range(RAYS_A_PASS):
            store(found, (k * WIDTH + lane) * WIDTH, best[k], WIDTH)
        close |= (bits(touching) != 0) << lane
    for k in range(RAYS_A_PASS):
        store(nearness, (ray + k) * WIDTH, _largest_of_each(found, k * WIDTH), WIDTH)
    return close


@inlined
def scan(world: World, cars: Cars, first: int, lanes: int, nearness: Floats32) -> int:
    """Write a row of 1 / distance (0 for no hit) for each ray. Returns the lanes that may be in contact."""
    # With all look-ups done first, their delays overlap, and no car's rays wait for the car before.
    tracks, first_runs, end_runs = on_stack(_INDEX, WIDTH), on_stack(_INDEX, WIDTH), on_stack(_INDEX, WIDTH)
    frames, found = on_stack(_SINGLE, _FRAME_FLOATS), on_stack(_SINGLE, _FOUND_FLOATS)
    _write_frames(cars, frames, _SINGLE)
    left = lanes
    while left:
        lane = lowest_bit(left)
        left &= left - 1
        car = lane_of(cars, lane)
        tracks[lane] = int(car.track)
        first_runs[lane], end_runs[lane] = nearby_runs(world.tracks[tracks[lane]], car)
    looked_up = tracks, first_runs, end_runs, frames, found
    # Each call is compiled for its own case: the common one keeps traffic out of its registers, and further
    # passes drop the contact test, whose result they do not use.
    if world.traffic_slots:
        close = 0
        for ray in range(0, world.ray_count, RAYS_A_PASS):
            close = _scan_pass(world, cars, first, lanes, ray, looked_up, nearness, True)
        return close
    for ray in range(RAYS_A_PASS, world.ray_count, RAYS_A_PASS):
        _scan_pass(world, cars, first, lanes, ray, looked_up, nearness, False)
    return _scan_pass(world, cars, first, lanes, 0, looked_up, nearness, False)


@called
def touches(world: World, cars: Cars, first: int, lane: int) -> bool:
    """The contact test in double precision, as pymunk has it."""
    car = lane_of(cars, lane)
    road = world.tracks[int(car.track)]
    half_length, half_width = world.half_length, world.half_width
    frames = on_stack(_DOUBLE, _FRAME_FLOATS)
    _write_frames(cars, frames, _DOUBLE)
    touching = 0
    first_run, end_run = nearby_runs(road, car)
    for run in range(first_run, end_run, 2):
        touching |= bits(_overlaps(_wall_corners(road, run, frames, lane), half_length, half_width))
    first_row, end_row = nearby_rows(world, road, car)
    for row in range(first_row, end_row):
        touching |= bits(_overlaps(_traffic_corners(world, first + lane, row, car, _DOUBLE), half_length, half_width))
    return touching != 0
