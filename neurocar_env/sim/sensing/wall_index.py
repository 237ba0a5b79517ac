"""Which walls a car might see or touch, listed by where it is and which way it looks.

The road is covered with square cells, found through a coarse grid of tiles so that empty land costs little.
Each cell has a list for each of eight directions of a fan of rays. A list names runs of seven consecutive walls
by their first corner; two runs fill the sixteen lanes of one ray test. Walls are stored once, and stay in the cache.
"""

import functools
import math
from typing import Any

import numpy as np
import shapely

from neurocar_base.simd.kernels import compiled, inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, where
from neurocar_env.sim.memory import Cars, Road
from neurocar_env.tracks.track import Track

_RUN = WIDTH // 2 - 1  # walls
_SECTORS = 8
_TILE_BITS = 3
_TILE = 1 << _TILE_BITS  # cells along a tile's side
_CELL_WIDTHS = 0.4  # a cell's side, in road widths


@inlined
def sector_of(cos: Lanes, sin: Lanes) -> Lanes:
    """Which eighth of the compass each direction lies in."""
    return where(sin < 0, np.int32(4), 0) + where(cos < 0, np.int32(2), 0) + where(abs(cos) < abs(sin), np.int32(1), 0)


# The middle of the directions that `sector_of` gives each number.
_SECTOR_HEADINGS = np.radians([22.5, 67.5, 157.5, 112.5, -22.5, -67.5, -157.5, -112.5])


@inlined
def _within(index: int, last: int) -> Any:
    """Anything out of range, at either end, becomes `last`."""
    return np.int64(min(np.uint64(index), np.uint64(last)))


@inlined
def cell_of(road: Road, car: Cars) -> int:
    """The number of the cell that holds one car's centre."""
    column = _within(int((car.x - road.grid_x) * road.cells_per_metre), road.last_column)
    row = _within(int((car.y - road.grid_y) * road.cells_per_metre), road.last_row)
    tile = road.tiles[(row >> _TILE_BITS) * road.tile_columns + (column >> _TILE_BITS)]
    return road.cells[(tile * _TILE + (row & (_TILE - 1))) * _TILE + (column & (_TILE - 1))]


@inlined
def nearby_runs(road: Road, cell: int, sector: int) -> tuple[int, int]:
    """The range of `road.runs` with every wall that a car there can touch, or see with a fan that points this way."""
    entry = cell * _SECTORS + sector
    return road.list_starts[entry], road.list_starts[entry + 1]


@functools.lru_cache(maxsize=1500)
def index_walls(track: Track, fan_spread: float, ray_range: float, car_radius: float) -> dict[str, float | np.ndarray]:
    """The wall fields of a `Road`. Tile 0 and cell 0 are empty, and stand for all land off the road."""
    size = _CELL_WIDTHS * track.width
    cell_radius = size / math.sqrt(2) + 0.01
    corner, shape, cells = _cells_on_road(track, size, car_radius)
    tile_keys, tile_of_cell = np.unique((cells >> _TILE_BITS) @ [1, shape[0]], return_inverse=True)
    tiles = np.zeros(shape.prod(), np.int32)
    tiles[tile_keys] = 1 + np.arange(len(tile_keys))
    numbers = np.zeros((len(tile_keys) + 1, _TILE, _TILE), np.int32)
    numbers[tile_of_cell + 1, cells[:, 1] % _TILE, cells[:, 0] % _TILE] = 1 + np.arange(len(cells))

    # Each ring carries on round for another run, so a run may start at any of its walls.
    rings = [np.resize(ring[:-1], (len(ring) + _RUN, 2)) for ring in track.outlines]
    corners = np.vstack(rings)
    real = np.flatnonzero(np.concatenate([np.arange(len(ring)) < len(ring) - _RUN - 1 for ring in rings]))
    sight = max(ray_range, car_radius) + cell_radius
    low = corner + np.column_stack([tile_keys % shape[0], tile_keys // shape[0]]) * _TILE * size
    boxes = shapely.box(*(low - sight).T, *(low + _TILE * size + sight).T)
    box, wall = shapely.STRtree(shapely.linestrings(track.walls.reshape(-1, 2, 2))).query(boxes)
    candidates = real[wall[np.lexsort((wall, box))]]
    first_candidate = np.searchsorted(np.sort(box), np.arange(len(boxes) + 1))

    list_starts, runs = _list_runs(
        corner + (cells + 0.5) * size,
        first_candidate[tile_of_cell],
        first_candidate[tile_of_cell + 1],
        candidates,
        corners,
        fan_spread + np.pi / _SECTORS,
        cell_radius,
        car_radius,
        sight,
    )
    wall_x, wall_y = np.ascontiguousarray((corners - track.origin).T, np.float32)
    return {
        "origin_x": track.origin[0],
        "origin_y": track.origin[1],
        "wall_x": wall_x,
        "wall_y": wall_y,
        "grid_x": corner[0],
        "grid_y": corner[1],
        "cells_per_metre": 1 / size,
        "tile_columns": shape[0],
        "last_column": shape[0] * _TILE - 1,
        "last_row": shape[1] * _TILE - 1,
        "tiles": tiles,
        "cells": numbers,
        "list_starts": list_starts,
        "runs": runs,
    }


def _cells_on_road(track: Track, size: float, car_radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The grid's corner, its size in tiles, and the column and row of each cell that a car can get into."""
    # A crash can leave a car's centre past the wall, by less than its radius; see `substeps_for`.
    surface = shapely.Polygon(track.outlines[0], track.outlines[1:])
    reach = car_radius + size / math.sqrt(2)
    corner = np.array(surface.bounds[:2]) - reach
    shape = ((np.array(surface.bounds[2:]) + reach - corner) / (size * _TILE)).astype(np.int64) + 1
    spine = np.vstack([track.centerline, shapely.get_coordinates(shapely.segmentize(surface, size))])
    columns = shape[0] * _TILE
    keys = np.unique(((spine - corner) / size).astype(np.int64) @ [1, columns])
    spread = int(max(track.sides.max(), car_radius) / size + 1.5)
    steps = np.arange(-spread, spread + 1)
    keys = np.unique(np.unique(keys[:, None] + steps)[:, None] + steps * columns)
    cells = np.column_stack([keys % columns, keys // columns])[(keys >= 0) & (keys < columns * shape[1] * _TILE)]
    within_reach = surface.buffer(1.1 * reach, quad_segs=3)
    return corner, shape, cells[shapely.contains_xy(within_reach, corner + (cells + 0.5) * size)]


@compiled
def _list_runs(
    centres: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    candidates: np.ndarray,
    corners: np.ndarray,
    fan_half: float,
    cell_radius: float,
    car_radius: float,
    sight: float,
) -> tuple[np.ndarray, np.ndarray]:
    starts = np.zeros((len(centres) + 1) * _SECTORS + 1, np.int32)
    runs = [np.int32(0) for _ in range(0)]
    seen = np.empty(len(corners), np.int64)
    sectors = np.empty(len(corners), np.int64)
    for cell in range(len(centres)):
        count = 0
        for index in range(first[cell], last[cell]):
            wall = candidates[index]
            ax, ay = corners[wall, 0] - centres[cell, 0], corners[wall, 1] - centres[cell, 1]
            ex, ey = corners[wall + 1, 0] - corners[wall, 0], corners[wall + 1, 1] - corners[wall, 1]
            along = min(max(-(ax * ex + ay * ey) / (ex * ex + ey * ey + 1e-30), 0.0), 1.0)
            distance = math.sqrt((ax + along * ex) ** 2 + (ay + along * ey) ** 2)
            faces_away = ax * ey - ay * ex < -cell_radius * math.sqrt(ex * ex + ey * ey)  # the road is on its left
            if distance > sight or (faces_away and distance > cell_radius + car_radius):
                continue
            seen[count], sectors[count] = wall, -1
            if distance > cell_radius + car_radius:
                # The bearings of the wall from anywhere in the cell, against each sector's fan of rays.
                half_span = math.atan2(ax * ey - ay * ex, ax * (ax + ex) + ay * (ay + ey)) / 2
                bearing = math.atan2(ay, ax) + half_span
                slack = fan_half + abs(half_span) + math.asin(cell_radius / distance)
                sectors[count] = 0
                for sector in range(_SECTORS):
                    apart = (bearing - _SECTOR_HEADINGS[sector]) / (2 * math.pi)
                    sectors[count] |= (abs(apart - np.rint(apart)) * 2 * math.pi <= slack) << sector
            count += 1
        for sector in range(_SECTORS):
            covered = -1
            for index in range(count):
                if sectors[index] >> sector & 1 and seen[index] > covered:
                    runs.append(np.int32(seen[index]))
                    covered = seen[index] + _RUN - 1
            if len(runs) % 2:
                runs.append(runs[-1])
            starts[(cell + 1) * _SECTORS + sector + 1] = len(runs)
    return starts, np.array(runs)
