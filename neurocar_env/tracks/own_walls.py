"""Walls that a track is given, such as a map's: checking them, and leading its centre line round their obstacles."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from neurocar_base.errors import InputError
from neurocar_env.tracks import geometry

MAX_CORNERS = 200_000
_MOST_AREA = 30_000  # square road widths between the walls; the wall index has 16 cells in each
_FARTHEST = 10_000.0  # m from the track's origin; single precision is still good to a millimetre there
_LEAST_INSIDE = 0.9  # of the centre line, between the walls; the rest may meet specks that leave no way past

# Passing an obstacle. Lengths are road widths.
_NODE_GAP = 0.1
_LARGEST_OBSTACLE = 4.0  # across; a larger ring is the infield
_OVERLAP = 0.02  # by which an obstacle must reach into the road to count
_RUN_UP_NODES = 4  # before and after an obstacle, at which the road is already narrow: half a car's length or more
_LEAST_WAY = 0.3  # beside an obstacle
_SWERVE_NODES = 6  # before and after a narrow part, over which the way must stay open
_BERTH, _EDGE_BERTH = 0.45, 0.25  # shares of the way that the line keeps on each side: at an obstacle, and elsewhere
_SMOOTHINGS, _SMOOTHING_NODES = 40, 2.0  # together they spread a swerve over about two widths each way


def check_corner_count(count: int, name: str) -> None:
    """Raise InputError if a track's walls have too many corners."""
    if count > MAX_CORNERS:
        raise InputError(
            f"{name} has walls with more than {MAX_CORNERS:,} corners, which is the limit; "
            "clean the map of specks, or set track_width for a plain road"
        )


def checked_rings(outlines: Sequence[ArrayLike], name: str) -> tuple[np.ndarray, ...]:
    """Return each outline as a read-only (n, 2) array. Bad ones raise InputError."""
    try:
        rings = tuple(np.array(ring, dtype=float) for ring in outlines)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name}: outlines must be a list of arrays of numbers ({error})") from None
    if not rings or any(ring.ndim != 2 or ring.shape[1] != 2 or len(ring) < 3 for ring in rings):
        raise InputError(f"{name}: outlines must be one or more rings of shape (n, 2), each with 3 corners or more")
    check_corner_count(sum(map(len, rings)), name)
    for ring in rings:
        if not np.isfinite(ring).all():
            raise InputError(f"{name}: a corner of its outlines is not a finite number")
        ring.flags.writeable = False
    return rings


def free_space(
    rings: Sequence[np.ndarray], line: np.ndarray, origin: np.ndarray, width: float, name: str
) -> shapely.Polygon:
    """Return the polygon between the walls, with corners that are exact in single precision from `origin`.

    Walls that cross, are too large, or do not hold the centre line `line` raise InputError.
    """
    if max(np.abs(ring - origin).max() for ring in rings) > _FARTHEST:
        raise InputError(f"{name}: its walls must be within {_FARTHEST:g} m of the middle of the road")
    space = shapely.Polygon(rings[0], rings[1:])
    if space.length > MAX_CORNERS * width or space.area > _MOST_AREA * width**2:
        raise InputError(f"{name}: its walls enclose too much for a road {width:.3g} m wide; crop the map")
    if space.is_valid:  # `segmentize` would mend one that is not
        space = space.segmentize(geometry.LONGEST_WALL)
    space = shapely.transform(space, lambda corners: (corners - origin).astype(np.float32) + origin)
    if not space.is_valid:
        raise InputError(f"{name}: its outlines must lie in the first, and not cross: {shapely.is_valid_reason(space)}")
    if shapely.contains_xy(space, line).mean() < _LEAST_INSIDE:
        raise InputError(f"{name}: its centre line does not run between its walls; track_width gives a plain road")
    return shapely.orient_polygons(shapely.remove_repeated_points(space))


def round_obstacles(
    points: np.ndarray, sides: np.ndarray, closed: bool, islands: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and sides of a road that passes each small ring of `islands` on its wider side."""
    width = geometry.median_width(sides)
    obstacles = [ring for ring in islands if geometry.extent(ring) < _LARGEST_OBSTACLE * width]
    if not obstacles:
        return points, sides
    rows = geometry.resample(np.hstack([points, sides]), closed, _NODE_GAP * width)
    line, normals = rows[:, :2], geometry.left_normals(geometry.headings(rows[:, :2], closed))
    edges = rows[:, 2:] * [-1, 1]
    right, left = _narrowed(edges, line, normals, closed, obstacles, width).T
    is_narrowed = (right != edges[:, 0]) | (left != edges[:, 1])
    if not is_narrowed.any():
        return points, sides
    # The line is an elastic band, which the narrow parts pull aside.
    berth = np.where(is_narrowed, _BERTH, _EDGE_BERTH) * (left - right)
    aside = np.zeros(len(line))
    for _ in range(_SMOOTHINGS):
        aside = np.clip(geometry.blur(aside[:, None], closed, _SMOOTHING_NODES)[:, 0], right + berth, left - berth)
    return line + aside[:, None] * normals, np.column_stack([aside - right, left - aside])


def _nodes_near(nodes: np.ndarray, reach: int, count: int, closed: bool) -> np.ndarray:
    """Return the nodes within `reach` of any of these, on a line of `count` nodes."""
    near = np.unique(nodes[:, None] + np.arange(-reach, reach + 1))
    return near % count if closed else near.clip(0, count - 1)


def _narrowed(
    edges: np.ndarray, line: np.ndarray, normals: np.ndarray, closed: bool, obstacles: list[np.ndarray], width: float
) -> np.ndarray:
    """Return the right and left edges, as offsets to the left of the line, moved in so that obstacles are outside."""
    edges, tree = edges.copy(), shapely.STRtree(shapely.points(line))
    for obstacle in sorted(obstacles, key=geometry.extent, reverse=True):
        rim = shapely.get_coordinates(shapely.LinearRing(obstacle).segmentize(_NODE_GAP * width))
        nodes = tree.nearest(shapely.points(rim))
        offsets = ((rim - line[nodes]) * normals[nodes]).sum(axis=1)
        on_road = (offsets > edges[nodes, 0] + _OVERLAP * width) & (offsets < edges[nodes, 1] - _OVERLAP * width)
        if not on_road.any():
            continue
        near = _nodes_near(nodes[on_road], _RUN_UP_NODES, len(line), closed)
        swerve = _nodes_near(near, _SWERVE_NODES, len(line), closed)
        way_right, way_left = offsets.min() - edges[swerve, 0].max(), edges[swerve, 1].min() - offsets.max()
        if way_right > max(way_left, _LEAST_WAY * width):
            edges[near, 1] = np.minimum(edges[near, 1], offsets.min())
        elif way_left > _LEAST_WAY * width:
            edges[near, 0] = np.maximum(edges[near, 0], offsets.max())
    return edges
