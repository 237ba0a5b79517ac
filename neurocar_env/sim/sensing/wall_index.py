"""Which walls a car might see or touch, listed by where it is and which way it looks.

The road is covered with square cells, found through a coarse grid of tiles so that empty land costs little.
Each cell has a list for each of eight directions of a fan of rays. A list names runs of seven consecutive walls
by their first corner; two runs fill the sixteen lanes of one ray test. Walls are stored once, and stay in the cache.
Most lists are equal to others, and are stored once too.
"""

import math

import numpy as np
import shapely

from neurocar_base.simd.kernels import compiled, inlined
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Addresses, Ints32, advanced, pointer_at
from neurocar_env.sim.lookup import TILE
from neurocar_env.sim.memory import Road
from neurocar_env.sim.sensing.hidden_walls import unhidden, with_lead_ins
from neurocar_env.sim.sensing.sectors import SECTORS, View, sectors_with
from neurocar_env.tracks.geometry import cells_inside
from neurocar_env.tracks.track import Track

_RUN = WIDTH // 2 - 1  # walls
_ROAD = Road.pointer
_CELL_WIDTHS = 0.4  # a cell's side, in road widths. It decides where runs begin, and so the last bit of a ray
_OWN_WALLS_CELL_WIDTHS = 0.25  # a map's walls are many and short, and a smaller cell sees fewer of them
_CROWD = 1000  # walls in sight of the average tile; with fewer, lists are short enough with the hidden ones in
_CROWD_ALL_ROUND = 100  # the same for a sweep, whose lists hold the walls in every direction, and for a map
_FIRST_LOOK = 24  # road widths
_LIST_SLOTS = 8191  # in the table that finds equal lists; a clash only stores a list twice


@inlined
def road_at(squares: Addresses, lane: int) -> Road:
    """Return a lane's `Road`, from what `find_squares` wrote."""
    return pointer_at(_ROAD, squares[lane])


@inlined
def cell_at(squares: Addresses, lane: int) -> Ints32:
    """Return a pointer to the number of a lane's cell."""
    road = road_at(squares, lane)
    return advanced(road.cells, road.tiles[squares[WIDTH + lane]] * TILE * TILE + squares[2 * WIDTH + lane])


@inlined
def list_at(road: Road, cell: int, sector: int) -> Ints32:
    """Return a pointer to where `road.runs` lists the walls that a car in this cell can touch or see this way."""
    return advanced(road.list_starts, cell * SECTORS + sector)


def index_walls(track: Track, fan_spread: float, ray_range: float, car_radius: float) -> dict[str, float | np.ndarray]:
    """Return the wall fields of a `Road`. Tile 0 and cell 0 are empty, and stand for all land off the road."""
    size = (_OWN_WALLS_CELL_WIDTHS if track.has_own_walls else _CELL_WIDTHS) * track.width
    cell_radius = size / math.sqrt(2) + 0.01
    corner, shape, cells = _cells_on_road(track, size, car_radius)
    tile_keys, tile_of_cell = np.unique((cells // TILE) @ [1, shape[0]], return_inverse=True)
    tiles = np.zeros(shape.prod(), np.int32)
    tiles[tile_keys] = 1 + np.arange(len(tile_keys))
    numbers = np.zeros((len(tile_keys) + 1, TILE, TILE), np.int32)
    numbers[tile_of_cell + 1, cells[:, 1] % TILE, cells[:, 0] % TILE] = 1 + np.arange(len(cells))

    # Each ring carries on round for another run, so a run may start at any of its walls.
    rings = [np.resize(ring[:-1], (len(ring) + _RUN, 2)) for ring in track.outlines]
    corners = np.vstack(rings)
    real = np.flatnonzero(np.concatenate([np.arange(len(ring)) < len(ring) - _RUN - 1 for ring in rings]))
    sight = max(ray_range, car_radius) + cell_radius
    view = fan_spread + np.pi / SECTORS, cell_radius, car_radius, sight
    low = corner + np.column_stack([tile_keys % shape[0], tile_keys // shape[0]]) * TILE * size
    squares = np.hstack([low, low + TILE * size])
    centres = corner + (cells + 0.5) * size
    tree = shapely.STRtree(shapely.linestrings(track.walls.reshape(-1, 2, 2)))
    sample = squares[:: len(squares) // 64 + 1]
    crowd = _CROWD if fan_spread < math.pi and not track.has_own_walls else _CROWD_ALL_ROUND
    if len(real) > crowd and len(_walls_near(tree, sample, sight)[0]) > crowd * len(sample):
        looks = _looks(_FIRST_LOOK * track.width + car_radius, sight)
        links = _links(real, len(corners))
        walls = _unhidden_walls(tree, squares, tile_of_cell, centres, corners, real, links, view, looks)
        if not track.has_own_walls:  # along a jagged wall the lead-ins would go on for ever
            keys = with_lead_ins(centres, *walls, corners, links, view, _RUN)
            walls = _grouped(keys, len(corners), np.arange(len(centres)))
    else:
        tile, wall = _walls_near(tree, squares, sight)
        walls = _grouped(tile * len(corners) + real[wall], len(corners), tile_of_cell)

    list_starts, runs = _list_runs(centres, *walls, corners, view)
    wall_x, wall_y = np.ascontiguousarray((corners - track.origin).T, np.float32)
    return {
        "origin_x": track.origin[0],
        "origin_y": track.origin[1],
        "wall_x": wall_x,
        "wall_y": wall_y,
        "grid_x": corner[0],
        "grid_y": corner[1],
        "cells_per_metre": 1 / size,
        "last_column": shape[0] * TILE - 1,
        "last_row": shape[1] * TILE - 1,
        "tiles": tiles,
        "cells": numbers,
        "list_starts": list_starts,
        "runs": runs,
    }


def _walls_near(tree: shapely.STRtree, squares: np.ndarray, reach: float) -> np.ndarray:
    """Return two rows, of squares and walls: every pair that is within `reach`, and some more."""
    return tree.query(shapely.box(*(squares + reach * np.array([-1, -1, 1, 1])).T))


def _grouped(keys: np.ndarray, base: int, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort keys of `group * base + wall`. Returns where each of `groups` begins and ends, and the walls."""
    keys = np.sort(keys)
    return np.searchsorted(keys, groups * base), np.searchsorted(keys, (groups + 1) * base), keys % base


def _looks(shortest: float, sight: float) -> list[float]:
    """Return search distances that double, and end with `sight`."""
    return [sight] if 1.5 * shortest > sight else [shortest, *_looks(2 * shortest, sight)]


def _links(real: np.ndarray, count: int) -> np.ndarray:
    """Return the corner before and the corner after each of the `real` corners, among `count`."""
    links = np.zeros((count, 2), np.int64)
    for ring in np.split(real, np.flatnonzero(np.diff(real) > 1) + 1):
        links[ring] = np.column_stack([np.roll(ring, 1), np.roll(ring, -1)])
    return links


def _unhidden_walls(
    tree: shapely.STRtree,
    squares: np.ndarray,
    tile_of_cell: np.ndarray,
    centres: np.ndarray,
    corners: np.ndarray,
    real: np.ndarray,
    links: np.ndarray,
    view: View,
    looks: list[float],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each cell's walls, as `_grouped` does. Only cells that see past one distance try the next."""
    middles = (corners[real] + corners[real + 1]) @ [0.5, 0.5j]
    _, cell_radius, car_radius, _ = view
    base, touch = len(corners), cell_radius + car_radius
    waiting, keys = np.arange(len(centres)), []
    for look in looks:
        tiles, places = np.unique(tile_of_cell[waiting], return_inverse=True)
        tile, wall = _walls_near(tree, squares[tiles], look)
        gaps = np.abs(middles[wall] - (squares[tiles] @ [0.5, 0.5j, 0.5, 0.5j])[tile])
        order = np.argsort(tile + gaps / (gaps.max(initial=0) + 1))
        bounds = np.searchsorted(tile[order], np.arange(len(tiles) + 1))
        near = bounds[places], bounds[places + 1], real[wall[order]]
        found, settled = unhidden(centres[waiting], *near, corners, links, cell_radius, touch, look, look == looks[-1])
        keys.append(waiting[found // base] * base + found % base)
        waiting = waiting[~settled]
    return _grouped(np.concatenate(keys), base, np.arange(len(centres)))


def _cells_on_road(track: Track, size: float, car_radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the grid's corner, its size in tiles, and the column and row of each cell that a car can reach."""
    # A crash can leave a car's centre past the wall, by less than its radius; see `substeps_for`.
    surface = shapely.Polygon(track.outlines[0], track.outlines[1:])
    reach = car_radius + size / math.sqrt(2)
    corner = np.array(surface.bounds[:2]) - reach
    shape = ((np.array(surface.bounds[2:]) + reach - corner) / (size * TILE)).astype(np.int64) + 1
    spine = np.vstack([track.centerline, shapely.get_coordinates(shapely.segmentize(surface, size))])
    columns = shape[0] * TILE
    keys = np.unique(((spine - corner) / size).astype(np.int64) @ [1, columns])
    spread = int(max(track.sides.max(), car_radius) / size + 1.5)
    steps = np.arange(-spread, spread + 1)
    keys = np.unique(np.unique(keys[:, None] + steps)[:, None] + steps * columns)
    if track.has_own_walls:  # a side room may be far from both the line and the walls
        inner_rows, inner_columns = cells_inside([(ring - corner) / size for ring in track.outlines])
        keys = np.union1d(keys, inner_rows * columns + inner_columns)
    cells = np.column_stack([keys % columns, keys // columns])[(keys >= 0) & (keys < columns * shape[1] * TILE)]
    within_reach = surface.buffer(1.1 * reach, quad_segs=3)
    return corner, shape, cells[shapely.contains_xy(within_reach, corner + (cells + 0.5) * size)]


@compiled
def _list_runs(
    centres: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    candidates: np.ndarray,
    corners: np.ndarray,
    view: View,
) -> tuple[np.ndarray, np.ndarray]:
    starts = np.zeros((len(centres) + 1) * SECTORS, np.int32)
    runs = [np.int32(1)]  # the empty list
    known = np.zeros(_LIST_SLOTS, np.int32)
    chosen = np.empty(len(corners) + 1, np.int64)
    seen = np.empty(len(corners), np.int64)
    sectors = np.empty(len(corners), np.int64)
    for cell in range(len(centres)):
        count = 0
        for index in range(first[cell], last[cell]):
            seen[count] = candidates[index]
            sectors[count] = sectors_with(corners, seen[count], centres[cell, 0], centres[cell, 1], view)
            count += sectors[count] != 0
        for sector in range(SECTORS):
            covered, size, slot = -1, 0, 0
            for index in range(count):
                if sectors[index] >> sector & 1 and seen[index] > covered:
                    chosen[size] = seen[index]
                    size += 1
                    covered = seen[index] + _RUN - 1
                    slot = (slot * 1021 + seen[index] + 1) % _LIST_SLOTS
            if size % 2:
                chosen[size] = chosen[size - 1]
                size += 1
            start = known[slot]
            same = runs[start] == start + 1 + size
            for index in range(size):
                same = same and runs[start + 1 + index] == chosen[index]
            if not same:
                known[slot] = len(runs)
                runs.append(np.int32(len(runs) + 1 + size))
                for index in range(size):
                    runs.append(np.int32(chosen[index]))
            starts[(cell + 1) * SECTORS + sector] = known[slot]
    return starts, np.array(runs)
