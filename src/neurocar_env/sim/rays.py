"""Exact rays, and the batch engine's contact test: one car against sixteen segments at a time."""

from typing import Any

import numpy as np

from ncbase.kernels import called, inlined
from ncbase.lanes import Lanes, Mask, bits, convert, fma, load_halves, maximum, splat, store, unzip, where
from ncbase.structs import Floats32
from neurocar_env.sim.records import Cars, Road, World
from neurocar_env.sim.traffic import CARS_A_TEST, facing_sides, nearby_slots, position_in_traffic
from neurocar_env.sim.wall_index import nearby_runs
from neurocar_env.tracks.geometry import LATTICE

RAYS_A_PASS = 5  # their running results stay in registers
_CLOSE_CALL = 1e-3  # m; within this, single precision cannot decide a contact

Segments = tuple[Lanes, Lanes, Lanes, Lanes]  # start x, y and end x, y; x is ahead of the car and y to its left


@inlined
def _walls(road: Road, run: int, car: Cars, like: Any) -> Segments:
    """Two runs of walls in the car's frame, as floats of the type of `like`."""
    # Whole lattice steps are subtracted as integers, so accuracy does not depend on where the track lies.
    x, y = np.int64(car.x * LATTICE), np.int64(car.y * LATTICE)
    rest_x, rest_y = x * (1 / LATTICE) - car.x, y * (1 / LATTICE) - car.y
    ahead, left = rest_x * car.cos + rest_y * car.sin, rest_y * car.cos - rest_x * car.sin
    cos, sin = car.cos * (1 / LATTICE), car.sin * (1 / LATTICE)
    first, second = road.runs[run], road.runs[run + 1]
    ax = convert(load_halves(road.wall_x, first, second) - x, like)
    ay = convert(load_halves(road.wall_y, first, second) - y, like)
    bx = convert(load_halves(road.wall_x, first + 1, second + 1) - x, like)
    by = convert(load_halves(road.wall_y, first + 1, second + 1) - y, like)
    return _into_frame(ax, ay, bx, by, cos, sin, ahead, left)


@inlined
def _into_frame(ax: Lanes, ay: Lanes, bx: Lanes, by: Lanes, cos: float, sin: float, x: float, y: float) -> Segments:
    return (
        fma(ax, cos, fma(ay, sin, x)),
        fma(ay, cos, fma(-ax, sin, y)),
        fma(bx, cos, fma(by, sin, x)),
        fma(by, cos, fma(-bx, sin, y)),
    )


@inlined
def _traffic(world: World, index: int, slot: int, car: Cars, x: float, like: Any) -> Segments:
    ax, ay, bx, by = facing_sides(world, index, slot, x, car.y)
    return _into_frame(convert(ax, like), convert(ay, like), convert(bx, like), convert(by, like), car.cos, car.sin, 0.0, 0.0)


@inlined
def _moment(segments: Segments) -> Lanes:
    """Each segment's length times the signed distance of its line from the car's centre."""
    ax, ay, bx, by = segments
    return fma(ax, by - ay, -(ay * (bx - ax)))


@inlined
def _overlaps(segments: Segments, half_length: float, half_width: float) -> Mask:
    """No axis separates the segment from the car: not the car's two, nor the segment's normal."""
    ax, ay, bx, by = segments
    span_x, span_y = abs(bx - ax), abs(by - ay)
    return (
        (abs(ax + bx) - span_x <= 2 * half_length)
        & (abs(ay + by) - span_y <= 2 * half_width)
        & (abs(_moment(segments)) <= fma(span_y, half_length, span_x * half_width))
    )


@inlined
def _nearer(world: World, ray: int, segments: Segments, per_moment: Lanes, best: Lanes) -> Lanes:
    """Keep the largest 1 / distance: that needs no division a ray, and hits behind the car come out negative.

    Neighbouring segments compute their shared corner's side alike, so no ray slips between them.
    """
    ax, ay, bx, by = segments
    cos, sin = world.ray_cos[ray], world.ray_sin[ray]
    side_a, side_b = fma(ay, cos, -(ax * sin)), fma(by, cos, -(bx * sin))
    return where(side_a * side_b <= 0, maximum((side_b - side_a) * per_moment, best), best)


@inlined
def _cast(world: World, ray: int, segments: Segments, best: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    per_moment = 1.0 / _moment(segments)
    return (
        _nearer(world, ray, segments, per_moment, best[0]),
        _nearer(world, ray + 1, segments, per_moment, best[1]),
        _nearer(world, ray + 2, segments, per_moment, best[2]),
        _nearer(world, ray + 3, segments, per_moment, best[3]),
        _nearer(world, ray + 4, segments, per_moment, best[4]),
    )


@inlined
def _fold(first: Lanes, second: Lanes) -> Lanes:
    even, odd = unzip(first, second)
    return maximum(even, odd)


@inlined
def _largest_of_each(best: tuple[Lanes, ...]) -> Lanes:
    """Lane k of the result is the largest of `best[k]`."""
    last = _fold(best[4], best[4])
    both = _fold(_fold(_fold(best[0], best[1]), _fold(best[2], best[3])), _fold(last, last))
    return _fold(both, both)


@inlined
def scan(world: World, road: Road, car: Cars, index: int, nearness: Floats32, start: int) -> bool:
    """Write each ray's 1 / distance (0 for no hit) from `nearness[start]`, and say if the car touches anything."""
    single = np.float32(0)
    first_run, last_run = nearby_runs(road, car)
    half_length, half_width = world.half_length + _CLOSE_CALL, world.half_width + _CLOSE_CALL
    close = 0
    for ray in range(0, world.ray_count, RAYS_A_PASS):
        nothing = splat(single)
        best: tuple[Lanes, ...] = (nothing, nothing, nothing, nothing, nothing)
        run = first_run
        while run < last_run:
            segments = _walls(road, run, car, single)
            close |= bits(_overlaps(segments, half_length, half_width))
            best = _cast(world, ray, segments, best)
            run += 2
        if road.traffic_rows:
            x = position_in_traffic(world, car)
            slot, last_slot = nearby_slots(world, road, x)
            while slot < last_slot:
                segments = _traffic(world, index, slot, car, x, single)
                close |= bits(_overlaps(segments, half_length, half_width))
                best = _cast(world, ray, segments, best)
                slot += CARS_A_TEST
        store(nearness, start + ray, _largest_of_each(best), 16)
    return close != 0 and _touches(world, road, car, index)


@called
def _touches(world: World, road: Road, car: Cars, index: int) -> bool:
    """The contact test in double precision, as pymunk has it."""
    double = np.float64(0)
    touching = 0
    first_run, last_run = nearby_runs(road, car)
    for run in range(first_run, last_run, 2):
        touching |= bits(_overlaps(_walls(road, run, car, double), world.half_length, world.half_width))
    x = position_in_traffic(world, car)
    first_slot, last_slot = nearby_slots(world, road, x)
    for slot in range(first_slot, last_slot, CARS_A_TEST):
        touching |= bits(_overlaps(_traffic(world, index, slot, car, x, double), world.half_length, world.half_width))
    return touching != 0
