"""Geometry of lines and roads. *Rows* hold x, y and any other columns; *sides* are widths to the right and left."""

import numpy as np
import shapely

LONGEST_WALL = 40.0  # m; single-precision rays lose accuracy on longer ones
_NODES_PER_WIDTH = 8  # points of the centre line in one road width of length
_STRIP_NODES = 128  # at most, in one polygon of the surface


def arc_lengths(points: np.ndarray, closed: bool) -> np.ndarray:
    """Return the distance along a line to each point. A loop has one more entry, for the return to its start."""
    steps = np.diff(points[:, :2], axis=0, append=points[:1, :2]) if closed else np.diff(points[:, :2], axis=0)
    return np.concatenate([[0.0], np.cumsum(np.hypot(*steps.T))])


def end_gap(rows: np.ndarray) -> float:
    """Return the distance between a line's first and last points."""
    return float(np.hypot(*(rows[-1, :2] - rows[0, :2])))


def extent(rows: np.ndarray) -> float:
    """Return the diagonal of the box round a line's points."""
    return float(np.hypot(*np.ptp(rows[:, :2], axis=0)))


def repeats_first(points: np.ndarray) -> bool:
    """Return whether a line's last point is its first again, but for rounding."""
    return bool(end_gap(points) < 1e-9 * np.ptp(points, axis=0).max())


def is_new(points: np.ndarray) -> np.ndarray:
    """Return a mask of the points that differ from the one before."""
    return np.count_nonzero(np.diff(points, axis=0, prepend=np.inf), axis=1) > 0


def median_width(sides: np.ndarray) -> float:
    """Return the median total of (n, 2) right and left widths."""
    return float(np.median(sides.sum(axis=1)))


def distances_to(points: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Return the distance from each point to the nearest segment of a line."""
    segments = shapely.STRtree(shapely.linestrings(np.stack([line[:-1], line[1:]], axis=1)))
    return segments.query_nearest(shapely.points(points), return_distance=True, all_matches=False)[1]


def interpolate(rows: np.ndarray, places: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return rows at the `wanted` places, from rows that lie at the increasing `places`."""
    return np.column_stack([np.interp(wanted, places, column) for column in rows.T])


def resample(rows: np.ndarray, closed: bool, spacing: float) -> np.ndarray:
    """Return a line's rows interpolated at equal steps of about `spacing`."""
    arcs = arc_lengths(rows, closed)
    steps = max(round(arcs[-1] / spacing), 8)
    wanted = np.linspace(0, arcs[-1], steps + 1)[: steps if closed else None]
    return interpolate(np.vstack([rows, rows[:1]]) if closed else rows, arcs, wanted)


def starting_at(rows: np.ndarray, share: float) -> np.ndarray:
    """Return a loop's rows, beginning with a new one at that share of the way round."""
    arcs = arc_lengths(rows, closed=True)
    before = min(int(np.searchsorted(arcs, share * arcs[-1], "right")) - 1, len(rows) - 1)
    part = (share * arcs[-1] - arcs[before]) / (arcs[before + 1] - arcs[before])
    rows = np.roll(rows, -before - 1, axis=0)
    first = rows[-1] + part * (rows[0] - rows[-1])
    return np.vstack([first, rows if part > 1e-9 else rows[:-1]])


def blur(rows: np.ndarray, closed: bool, sigma: float) -> np.ndarray:
    """Return rows smoothed with a Gaussian of `sigma` rows. An open line keeps its ends."""
    reach = int(4 * sigma) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    margin = ((reach, reach), (0, 0))
    padded = np.pad(rows, margin, "wrap") if closed else np.pad(rows, margin, "reflect", reflect_type="odd")
    return np.column_stack([np.convolve(column, kernel / kernel.sum(), "valid") for column in padded.T])


def blur_keeping_bends(points: np.ndarray, closed: bool, sigma: float) -> np.ndarray:
    """Return a blurred line with its blurred residual added back, so that its bends do not shrink."""
    blurred = blur(points, closed, sigma)
    return blurred + blur(points - blurred, closed, sigma)


def smooth_line(points: np.ndarray, sides: np.ndarray, closed: bool) -> np.ndarray:
    """Return evenly spaced, smooth rows of x, y, right width and left width.

    It uses a filter, because a spline would overshoot between distant points.
    """
    width = median_width(sides)
    spacing = width / _NODES_PER_WIDTH
    typical_gap = float(np.median(np.diff(arc_lengths(points, closed))))
    sigma = float(np.clip(0.6 * typical_gap, 0.2 * width, 0.5 * width)) / spacing
    rows = resample(np.hstack([points, sides]), closed, spacing)
    rows[:, :2] = blur_keeping_bends(rows[:, :2], closed, sigma)
    return resample(rows, closed, spacing)


def headings(points: np.ndarray, closed: bool) -> np.ndarray:
    """Return a line's direction at each point, in radians, unwrapped."""
    along = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0) if closed else np.gradient(points, axis=0)
    return np.unwrap(np.arctan2(along[:, 1], along[:, 0]))


def left_normals(heading: np.ndarray) -> np.ndarray:
    """Return (n, 2) unit vectors to the left of each heading."""
    return np.column_stack([-np.sin(heading), np.cos(heading)])


def wrap_angle(angle: np.ndarray) -> np.ndarray:
    """Return the same directions as angles from -pi to pi."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def turns(points: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the angle that a line turns at each point, and the length that belongs to that point."""
    steps = np.diff(points, axis=0, append=points[:1])
    lengths, directions = np.hypot(*steps.T), np.arctan2(steps[:, 1], steps[:, 0])
    angles = wrap_angle(directions - np.roll(directions, 1))
    if not closed:
        angles[[0, -1]] = lengths[-1] = 0
    return angles, (lengths + np.roll(lengths, 1)) / 2


def _ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every whole number from each start up to its end, and the index of the range that it is in."""
    owners = np.repeat(np.arange(len(starts)), ends - starts)
    return np.arange(len(owners)) + (ends - np.cumsum(ends - starts))[owners], owners


def cells_inside(rings: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the unit cells whose middles are in the polygon of these closed rings."""
    (x0, y0), (x1, y1) = np.vstack([ring[:-1] for ring in rings]).T, np.vstack([ring[1:] for ring in rings]).T
    rows, walls = _ranges(*(np.ceil(bound(y0, y1) - 0.5).astype(int) for bound in (np.minimum, np.maximum)))
    crossings = x0[walls] + (rows + 0.5 - y0[walls]) * (x1 - x0)[walls] / (y1 - y0)[walls]
    order = np.lexsort((crossings, rows))
    firsts = np.ceil(crossings[order] - 0.5).astype(int)
    columns, stretches = _ranges(firsts[::2], firsts[1::2])
    return rows[order][::2][stretches], columns


def road_surface(rows: np.ndarray, heading: np.ndarray, closed: bool, run_off: float) -> shapely.Polygon:
    """Return the road as one polygon. An open road goes on for `run_off` metres past each end."""
    width = median_width(rows[:, 2:])
    if closed:
        rows, heading = np.vstack([rows, rows[:1]]), np.append(heading, heading[0])
    else:
        rows, heading = np.vstack([rows[:1], rows, rows[-1:]]), np.pad(heading, 1, "edge")
        for end, sign in ((0, -1), (-1, 1)):
            rows[end, :2] += sign * run_off * np.array([np.cos(heading[end]), np.sin(heading[end])])
    normals = left_normals(heading)
    right, left = rows[:, :2] - rows[:, 2:3] * normals, rows[:, :2] + rows[:, 3:4] * normals
    surface = shapely.union_all(_road_pieces(right, left))
    outline = max(shapely.get_parts(surface), key=lambda part: part.area)
    # Overlapping pieces leave hairline holes, which would be invisible walls.
    islands = [ring for ring in outline.interiors if shapely.Polygon(ring).area > ring.length * width / 200]
    return shapely.orient_polygons(shapely.Polygon(outline.exterior, islands))


def _road_pieces(right: np.ndarray, left: np.ndarray) -> list[shapely.Geometry]:
    """Return valid polygons that cover the road: long strips, split down to single cells only where they fold."""
    strip = shapely.Polygon(np.vstack([right, left[::-1]]))
    if len(right) <= _STRIP_NODES and strip.is_valid:
        return [strip]
    if len(right) == 2:
        return [strip.convex_hull]
    middle = len(right) // 2
    return _road_pieces(right[: middle + 1], left[: middle + 1]) + _road_pieces(right[middle:], left[middle:])
