"""A track's ground as small square cells. Only tiles that hold road are kept, so memory follows its length."""

from typing import NamedTuple

import numpy as np
import shapely

from neurocar_env.tracks.geometry import cells_inside
from neurocar_env.tracks.track import Track

TILE_BITS = 5
TILE = 2**TILE_BITS  # cells along a tile's side
KEY_ROW = 2**31  # a tile's key is its row times this, plus its column

# What a cell or a pixel shows, as an index into PALETTE. Grass is a chequer of tiles, so that motion shows.
GRASS, MOWN_GRASS, ROAD, EDGE, OWN_CAR, OTHER_CAR, GAUGE, NEEDLE, OBSTACLE = range(9)
PALETTE = np.array(
    [
        (70, 160, 80),
        (78, 172, 88),
        (58, 60, 66),
        (240, 240, 240),
        (255, 150, 40),
        (120, 200, 255),
        (0, 0, 0),
        (255, 255, 255),
        (250, 210, 60),
    ],
    np.uint8,
)
_EDGE_CELLS = 2  # the line's width, outside the road


class Ground(NamedTuple):
    """A track's painted ground. Cell (0, 0) has its lower left corner at the track's `origin`."""

    keys: np.ndarray  # in order
    tiles: np.ndarray  # two of plain grass, and then one for each key


def estimated_bytes(track: Track, cell: float) -> float:
    """Return the most memory that `paint_ground` will need for this track."""
    if track.has_own_walls:
        return track.surface.area / cell**2 + track.surface.length / cell * TILE
    return track.length / cell * (track.widths.max() / cell + 2 * TILE)


def paint_ground(track: Track, cell: float) -> Ground:
    """Paint a track's ground in cells with sides of `cell` metres. A cell is road if its middle is between walls."""
    rings = [(ring - track.origin) / cell for ring in track.outlines]
    layers = (EDGE, _beside_walls(rings)), (ROAD, cells_inside(rings))
    all_keys = [(rows >> TILE_BITS) * KEY_ROW + (columns >> TILE_BITS) for _, (rows, columns) in layers]
    keys = np.unique(np.concatenate([one[np.diff(one, prepend=one[0] - 1) != 0] for one in all_keys]))
    tile_rows = (keys + KEY_ROW // 2) // KEY_ROW
    tiles = np.empty((len(keys) + 2, TILE, TILE), np.uint8)
    tiles[:] = np.append([GRASS, MOWN_GRASS], (tile_rows + keys) % 2)[:, None, None]
    for (paint, (rows, columns)), own_keys in zip(layers, all_keys, strict=True):
        tiles[2 + np.searchsorted(keys, own_keys), rows % TILE, columns % TILE] = paint
    return Ground(keys, tiles)


def _beside_walls(rings: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    walls = shapely.segmentize([shapely.LineString(ring) for ring in rings], 1.0)
    columns, rows = np.floor(shapely.get_coordinates(walls)).astype(int).T
    up, across = np.mgrid[-_EDGE_CELLS : _EDGE_CELLS + 1, -_EDGE_CELLS : _EDGE_CELLS + 1]
    disc = np.hypot(up, across) <= _EDGE_CELLS
    return (up[disc][:, None] + rows).ravel(), (across[disc][:, None] + columns).ravel()
