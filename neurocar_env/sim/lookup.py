"""Finding each car's entries in its road's tables, for all sixteen cars of a pack at once.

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
from neurocar_env.sim.memory import Batch, Cars, Node, RoadLookup

TILE = 8  # cells along the side of a tile of the wall index
SQUARE_ITEMS = 3 * WIDTH
_FIELDS = RoadLookup.dtype.names or ()
_FIELD_COUNT = len(_FIELDS)
_CARS_LINES, _LOOKUP_LINES = Cars.dtype.itemsize // CACHE_LINE, RoadLookup.dtype.itemsize // CACHE_LINE
_CARS_BYTES = Cars.dtype.itemsize
_NODE_BYTES = float(Node.dtype.itemsize)


def lookup_table(roads: Records) -> np.ndarray:
    """Return a row for each track, with its value of each field of `RoadLookup`."""
    tracks = np.arange(len(roads.array))
    own = {"track": tracks, "road": roads.address + tracks * roads.array.itemsize}
    return np.column_stack([own[name] if name in own else roads.array[name] for name in _FIELDS]).astype(float)


@inlined
def first_of(batch: Batch, cars: Cars) -> int:
    """Return the index of a pack's first car."""
    return (address_of(cars) - address_of(batch.cars)) // _CARS_BYTES * WIDTH


@inlined
def lookup_of(batch: Batch, pack: int) -> RoadLookup:
    """Return a pack's `RoadLookup`, brought up to date with its cars' tracks."""
    if batch.track_count == 1:
        return batch.lookups
    cars, lookup = batch.cars[pack], batch.lookups[pack]
    for lane in each_lane(bits(~(lookup.track == cars.track))):
        row = int(lane_of(cars, lane).track) * _FIELD_COUNT
        for field in range(_FIELD_COUNT):
            pointer_at(DOUBLES, address_of(lookup))[field * WIDTH + lane] = batch.lookup_table[row + field]
    return lookup


@inlined
def node_numbers(lookup: RoadLookup, cars: Cars) -> Lanes:
    """Return the number of the node nearest to each car's place along the line."""
    return clip(floor(cars.arc * lookup.nodes_per_metre + 0.5), 0.0, lookup.last_node)


@inlined
def find_nodes(lookup: RoadLookup, cars: Cars, addresses: Addresses) -> None:
    """Write the address of each car's node."""
    store_whole(addresses, 0, fma(node_numbers(lookup, cars), _NODE_BYTES, lookup.nodes))


@called
def fetch_ahead(batch: Batch, pack: int) -> None:
    """Prefetch the next pack's nodes, and the records of the pack after it: a pool's tables exceed the cache."""
    for line in range(_CARS_LINES):
        prefetch(batch.cars[pack + 2], line * CACHE_LINE)
    for line in range(_LOOKUP_LINES):
        prefetch(batch.lookups[pack + 2], line * CACHE_LINE)
    nodes = on_stack(np.int64(0), WIDTH)
    find_nodes(batch.lookups[pack + 1], batch.cars[pack + 1], nodes)
    for lane in range(WIDTH):
        prefetch(pointer_at(DOUBLES, nodes[lane]), 0)


@inlined
def find_squares(lookup: RoadLookup, cars: Cars, squares: Addresses) -> None:
    """Write three rows: the address of each car's road, its tile's place in the grid, and its place in the tile."""
    column = clip(floor((cars.x - lookup.grid_x) * lookup.cells_per_metre), 0.0, lookup.last_column)
    row = clip(floor((cars.y - lookup.grid_y) * lookup.cells_per_metre), 0.0, lookup.last_row)
    tile_column, tile_row = floor(column * (1 / TILE)), floor(row * (1 / TILE))
    store_whole(squares, 0, lookup.road)
    store_whole(squares, WIDTH, fma(tile_row, fma(lookup.last_column, 1 / TILE, 1 / TILE), tile_column))
    store_whole(squares, 2 * WIDTH, fma(fma(tile_row, -TILE, row), TILE, fma(tile_column, -TILE, column)))
