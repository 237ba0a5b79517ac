"""The rectangles that cars cover, and whether they lie on the road."""

import functools

import numpy as np
import shapely

from neurocar_env.car import Car
from neurocar_env.tracks.track import Track

_CORNERS = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])


def footprints(poses: np.ndarray, car: Car, margin: float = 0.0) -> np.ndarray:
    """Return a car's rectangle, grown by `margin` metres, for each row of x, y and heading."""
    return rectangles(poses, car.length + 2 * margin, car.width + 2 * margin)


def rectangles(poses: np.ndarray, length: float, width: float) -> np.ndarray:
    """Return a polygon of this size for each row of x, y and heading."""
    box = _CORNERS @ [length / 2, 1j * width / 2]
    corners = (poses[:, :2] @ [1, 1j])[:, None] + np.exp(1j * poses[:, 2:]) * box
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))


@functools.lru_cache(maxsize=256)
def _between_walls(track: Track) -> shapely.Polygon:
    road = shapely.Polygon(track.outlines[0], track.outlines[1:])
    shapely.prepare(road)
    return road


def fit_the_road(track: Track, outlines: np.ndarray) -> np.ndarray:
    """Return a mask of the polygons that lie on the road and touch no wall."""
    return shapely.contains_properly(_between_walls(track), outlines)
