"""Where in its road's tables each car of a pack has to look, found for all sixteen at once.

Addresses and indices are computed as doubles, which hold them exactly.
"""

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import DOUBLES, called, clip, inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, bits, floor, fma, store_whole
from neurocar_base.simd.structs import (
    CACHE_LINE,
    Addresses,
    Records,
    address_of,
    lane_of,
    on_stack,
    pointer_at,
    prefetch,
)
from neurocar_env.sim.memory import Batch, Cars, Maps, Node

TILE = 8  # cells along the side of a tile of the wall index
SQUARE_ITEMS = 3 * WIDTH
_FIELDS = Maps.dtype.names or ()
_FIELD_COUNT = len(_FIELDS)
_CARS_LINES, _MAPS_LINES = Cars.dtype.itemsize // CACHE_LINE, Maps.dtype.itemsize // CACHE_LINE
_CARS_BYTES = Cars.dtype.itemsize
_NODE_BYTES = float(Node.dtype.itemsize)


def track_maps(roads: Records) -> np.ndarray:
    """A row for each track, with its value of each field of `Maps`."""
    tracks = np.arange(len(roads.array))
    own = {"track": tracks, "road": roads.address + tracks * roads.array.itemsize}
    return np.column_stack([own[name] if name in own else roads.array[name] for name in _FIELDS]).astype(float)


@inlined
def first_of(batch: Batch, cars: Cars) -> int:
    """The number of a pack's first car."""
    return (address_of(cars) - address_of(batch.cars)) // _CARS_BYTES * WIDTH


@inlined
def maps_of(batch: Batch, pack: int) -> Maps:
    """A pack's `Maps`, brought up to date with its cars' tracks."""
    if batch.track_count == 1:
        return batch.maps
    cars, maps = batch.cars[pack], batch.maps[pack]
    for lane in each_lane(bits(~(maps.track == cars.track))):
        row = int(lane_of(cars, lane).track) * _FIELD_COUNT
        for field in range(_FIELD_COUNT):
            pointer_at(DOUBLES, address_of(maps))[field * WIDTH + lane] = batch.track_maps[row + field]
    return maps


@inlined
def node_numbers(maps: Maps, cars: Cars) -> Lanes:
    """The node nearest to each car's place along the line."""
    return clip(floor(cars.arc * maps.nodes_per_metre + 0.5), 0.0, maps.last_node)


@inlined
def find_nodes(maps: Maps, cars: Cars, addresses: Addresses) -> None:
    """Write the address of each car's node."""
    store_whole(addresses, 0, fma(node_numbers(maps, cars), _NODE_BYTES, maps.nodes))


@called
def fetch_ahead(batch: Batch, pack: int) -> None:
    """Start fetching the next pack's nodes, and what finds those of the one after. A pool's do not fit in the cache."""
    for line in range(_CARS_LINES):
        prefetch(batch.cars[pack + 2], line * CACHE_LINE)
    for line in range(_MAPS_LINES):
        prefetch(batch.maps[pack + 2], line * CACHE_LINE)
    nodes = on_stack(np.int64(0), WIDTH)
    find_nodes(batch.maps[pack + 1], batch.cars[pack + 1], nodes)
    for lane in range(WIDTH):
        prefetch(pointer_at(DOUBLES, nodes[lane]), 0)


@inlined
def find_squares(maps: Maps, cars: Cars, squares: Addresses) -> None:
    """Write three rows: the address of each car's road, its tile's place in the grid, and its place in the tile."""
    column = clip(floor((cars.x - maps.grid_x) * maps.cells_per_metre), 0.0, maps.last_column)
    row = clip(floor((cars.y - maps.grid_y) * maps.cells_per_metre), 0.0, maps.last_row)
    tile_column, tile_row = floor(column * (1 / TILE)), floor(row * (1 / TILE))
    store_whole(squares, 0, maps.road)
    store_whole(squares, WIDTH, fma(tile_row, fma(maps.last_column, 1 / TILE, 1 / TILE), tile_column))
    store_whole(squares, 2 * WIDTH, fma(fma(tile_row, -TILE, row), TILE, fma(tile_column, -TILE, column)))
