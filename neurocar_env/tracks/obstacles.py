"""Where on a track a box may stand, so that a car always has a way past it."""

import functools

import numpy as np
from scipy.spatial import KDTree

from neurocar_env.car import Car
from neurocar_env.tracks.footprints import fit_the_road, footprints
from neurocar_env.tracks.geometry import left_normals
from neurocar_env.tracks.track import Track

STATION_GAP = 6.0  # car lengths between the stations, each of which takes at most one box
SPOTS_A_STATION = 8
_LEAST_WAY = 1.8  # car widths of free road beside a box
_WIDEST_BERTH = 1.2  # car widths from a box to the line that passes it
_TIGHT_BEND = 4.0  # car lengths of radius; in a tighter bend, the way past is on the outside
_MOST_ASKEW = 0.3  # rad


@functools.lru_cache(maxsize=400)
def obstacle_spots(track: Track, car: Car, in_traffic: bool) -> np.ndarray:
    """Return (stations, spots, 5): a box's x, y and heading, its place along the line, and the offset that passes it.

    In traffic, boxes stand between the lanes.
    """
    rng, nodes = np.random.default_rng(0), len(track.centerline)
    arcs = np.arange(1, track.length // (STATION_GAP * car.length) + track.closed) * STATION_GAP * car.length
    arcs = arcs[:, None] - car.length * rng.random((len(arcs), SPOTS_A_STATION))
    node = np.rint(arcs / track.spacing).astype(int).ravel() % nodes
    offsets, passing, askew = _between_lanes(track, rng, node) if in_traffic else _on_one_side(track, car, rng, node)

    def poses(aside: np.ndarray) -> np.ndarray:
        headings = track.headings[node]
        return np.column_stack([track.centerline[node] + aside[:, None] * left_normals(headings), headings])

    boxes = poses(offsets) + np.outer(askew, [0, 0, 1])
    is_clear = np.abs(passing - offsets) >= (car.width + car.box_side) / 2
    is_clear &= fit_the_road(track, footprints(poses(passing), car, 0.1 * car.width))
    is_clear &= _is_on_one_stretch(track, car, node, boxes[:, :2])
    spots = np.column_stack([boxes, node * track.spacing, passing]).reshape(-1, SPOTS_A_STATION, 5)
    usable = zip(spots, is_clear.reshape(-1, SPOTS_A_STATION), strict=True)
    return np.reshape(
        [np.resize(own[clear], own.shape) for own, clear in usable if clear.any()], (-1, *spots.shape[1:])
    )


def _on_one_side(track: Track, car: Car, rng: np.random.Generator, node: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the offsets of boxes, those of the lines that pass them, and the boxes' angles to the road."""
    reach = int(1.5 * car.length / track.spacing) + 1
    nearby = track.curvature[(node[:, None] + np.arange(-reach, reach + 1)) % len(track.curvature)]
    tightest = np.take_along_axis(nearby, np.abs(nearby).argmax(axis=1)[:, None], axis=1)[:, 0]
    is_tight = np.abs(tightest) * _TIGHT_BEND * car.length > 1
    side = np.where(is_tight, np.sign(tightest), rng.choice([-1, 1], len(node)))  # of the box; 1 is left
    room = track.widths[node] - car.box_side
    least = np.where(is_tight, 0.8 * room, np.maximum(room / 2, _LEAST_WAY * car.width))
    way = np.where(room < _LEAST_WAY * car.width, 0, least + (room - least) * rng.random(len(node)))
    box_edge = way - track.sides[node, (side < 0).astype(int)]
    passing = box_edge - np.minimum(way / 2, _WIDEST_BERTH * car.width * (1 + is_tight))
    return side * (box_edge + car.box_side / 2), side * passing, rng.uniform(-_MOST_ASKEW, _MOST_ASKEW, len(node))


def _between_lanes(track: Track, rng: np.random.Generator, node: np.ndarray) -> tuple[np.ndarray, ...]:
    centres = np.sort(track.lanes) * track.width
    lane = rng.integers(len(centres) - 1, size=len(node))
    return (centres[lane] + centres[lane + 1]) / 2, centres[lane], np.zeros(len(node))


def _is_on_one_stretch(track: Track, car: Car, node: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return which boxes are clear of every other stretch of road, as at a crossing."""
    tree, count = KDTree(track.centerline), len(track.centerline)
    is_alone = np.ones(len(node), bool)
    for box, near in enumerate(tree.query_ball_point(places, track.sides.max() + car.box_side)):
        apart = np.abs(np.array(near, int) - node[box])
        apart = np.minimum(apart, count - apart) if track.closed else apart
        is_on_it = np.hypot(*(track.centerline[near] - places[box]).T) < track.sides[near].max(axis=1) + car.box_side
        is_alone[box] = not (is_on_it & (apart * track.spacing > 2 * track.width + car.length)).any()
    return is_alone
