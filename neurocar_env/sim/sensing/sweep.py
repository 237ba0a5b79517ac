"""A lidar of very many rays: each wall is tested against only the rays that point its way, sixteen at a time.

The fans of rays.py test every wall against every ray, which is quicker for few rays.
"""

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import FLOATS, inlined, range_kernel, transpose_tile
from neurocar_base.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    convert,
    floor,
    fma,
    larger_positive,
    load,
    signs_differ,
    splat,
    store,
    store_whole,
    where,
)
from neurocar_base.simd.structs import Addresses, Floats32, Records, advanced, on_stack, pointer_at
from neurocar_env.sim.lookup import SQUARE_ITEMS, find_squares, lookup_of
from neurocar_env.sim.memory import BATCH_POINTER, Sweep
from neurocar_env.sim.sensing.boxes import BOX_LIST, list_boxes, listed_corners
from neurocar_env.sim.sensing.chains import FRAME_FLOATS, Corners, segments, wall_corners, write_frames
from neurocar_env.sim.sensing.fans import MAX_RAYS
from neurocar_env.sim.sensing.sectors import SWEPT
from neurocar_env.sim.sensing.wall_index import cell_at, list_at, road_at

MOST_FANNED_RAYS = 360  # more are swept
_QUARTER = 256  # bearings in a right angle
_SLACK = 0.01  # of a bearing, for rounding
_SEGMENTS = 0b0111_1111_0111_1111  # the last corner of each chain begins none
_STRIDE = MAX_RAYS + WIDTH  # between the cars' results; a power of two would make them clash in the cache
_FOUND_FLOATS, _WALL_FLOATS, _TILE_FLOATS = WIDTH * _STRIDE, 4 * WIDTH, WIDTH * WIDTH
_SINGLE = np.float32(0)


def make_sweep(degrees: tuple[float, ...]) -> Records:
    """Return the `Sweep` of these rays. The last block is filled up with repeats of its last ray."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    leftness = sin / (abs(cos) + abs(sin))
    bearings = _QUARTER * np.where(cos < 0, np.where(sin < 0, 0, 4) - leftness, 2 + leftness)
    rows = np.pad(np.argsort(bearings), (0, -len(degrees) % WIDTH), "edge")
    blocks, all_bearings = bearings[rows].reshape(-1, WIDTH), np.arange(4 * _QUARTER + 1)
    return Records(Sweep).set(
        blocks=len(blocks),
        cos=cos[rows].astype(np.float32),
        sin=sin[rows].astype(np.float32),
        rows=rows.astype(np.int32),
        first_block=np.searchsorted(blocks[:, -1], all_bearings - _SLACK).astype(np.int32),
        end_block=np.searchsorted(blocks[:, 0], all_bearings + 1 + _SLACK).astype(np.int32),
    )


@inlined
def _bearings(corners: Corners) -> Lanes:
    """Return a whole number that grows counter-clockwise from 0 straight behind. It needs no arctangent."""
    x, y = corners
    leftness = y / (abs(x) + abs(y) + 1e-30)
    quarters = where(x < 0.0, where(y < 0.0, np.float32(0), 4.0) - leftness, 2.0 + leftness)
    return convert(floor(quarters * _QUARTER), 0.0)


@inlined
def _cast_blocks(sweep: Sweep, first: int, end: int, walls: Floats32, found: Floats32) -> None:
    """Keep the largest 1 / distance of some blocks of rays to one wall. Two walls share their common corner's side."""
    x, y, line_x, line_y = walls[0], walls[WIDTH], walls[2 * WIDTH], walls[3 * WIDTH]
    next_x, next_y = walls[1], walls[WIDTH + 1]
    for block in range(first, end):
        ray = block * WIDTH
        cos, sin, best = load(sweep.cos, ray), load(sweep.sin, ray), load(found, ray)
        is_between = signs_differ(fma(cos, y, -(sin * x)), fma(cos, next_y, -(sin * next_x)))
        store(found, ray, where(is_between, larger_positive(fma(cos, line_y, -(sin * line_x)), best), best), WIDTH)


@inlined
def _sweep_chains(sweep: Sweep, corners: Corners, bearings: Addresses, walls: Floats32, found: Floats32) -> None:
    """Cast the rays against those walls of two chains that face the car."""
    along_x, along_y, moment = segments(corners)
    per_moment = 1.0 / (moment + 1e-30)
    store(walls, 0, corners[0], WIDTH)
    store(walls, WIDTH, corners[1], WIDTH)
    store(walls, 2 * WIDTH, along_x * per_moment, WIDTH)
    store(walls, 3 * WIDTH, along_y * per_moment, WIDTH)
    store_whole(bearings, 0, _bearings(corners))
    for wall in each_lane(bits(moment > 0.0) & _SEGMENTS):
        start, stop = bearings[wall], bearings[wall + 1]
        first = sweep.first_block[start]
        if stop < start - _QUARTER:  # it passes straight behind the car
            _cast_blocks(sweep, first, sweep.blocks, advanced(walls, wall), found)
            first = 0
        _cast_blocks(sweep, first, sweep.end_block[stop], advanced(walls, wall), found)


@range_kernel
def sweep_kernel(address: int, pack: int, lanes: int, nearness_address: int) -> None:
    """Write a row of 1 / distance to walls, cars and obstacles (0 for no hit) for each ray, for these lanes."""
    batch, nearness = pointer_at(BATCH_POINTER, address), pointer_at(FLOATS, nearness_address)
    cars, sweep = batch.cars[pack], batch.sweep
    squares, bearings = on_stack(np.int64(0), SQUARE_ITEMS), on_stack(np.int64(0), WIDTH)
    frames, walls = on_stack(_SINGLE, FRAME_FLOATS), on_stack(_SINGLE, _WALL_FLOATS)
    found, tile = on_stack(_SINGLE, _FOUND_FLOATS), on_stack(_SINGLE, _TILE_FLOATS)
    boxes = on_stack(0.0, BOX_LIST)
    find_squares(lookup_of(batch, pack), cars, squares)
    write_frames(cars, frames, _SINGLE)
    for lane in each_lane(lanes):
        road, own = road_at(squares, lane), advanced(found, lane * _STRIDE)
        for block in range(sweep.blocks):
            store(own, block * WIDTH, splat(_SINGLE), WIDTH)
        start = list_at(road, cell_at(squares, lane)[0], SWEPT)[0]
        for run in range(start + 1, road.runs[start], 2):
            _sweep_chains(sweep, wall_corners(road, run, frames, lane), bearings, walls, own)
        count = list_boxes(batch, pack, lane, boxes)
        for first in range(0, count, 2):
            _sweep_chains(sweep, listed_corners(boxes, first, count, -1.0), bearings, walls, own)
    for block in range(sweep.blocks):
        transpose_tile(advanced(found, block * WIDTH), _STRIDE, tile)
        for ray in range(WIDTH):
            store(nearness, sweep.rows[block * WIDTH + ray] * WIDTH, load(tile, ray * WIDTH), WIDTH)
