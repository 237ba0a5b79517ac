"""From a user's points to a smooth centre line, and from that to the road's surface."""

import numpy as np
import shapely

_NODES_PER_WIDTH = 8
_STRIP_NODES = 128


def arc_lengths(points: np.ndarray, closed: bool) -> np.ndarray:
    """Distance along the line to each point; if closed, one more entry for the return to the first."""
    steps = np.diff(points[:, :2], axis=0, append=points[:1, :2]) if closed else np.diff(points[:, :2], axis=0)
    return np.concatenate([[0.0], np.cumsum(np.hypot(*steps.T))])


def resample(rows: np.ndarray, closed: bool, spacing: float) -> np.ndarray:
    """Rows of x, y and anything else, interpolated at equal steps of about `spacing`."""
    arcs = arc_lengths(rows, closed)
    steps = max(round(arcs[-1] / spacing), 8)
    wanted = np.linspace(0, arcs[-1], steps + 1)[: steps if closed else None]
    rows = np.vstack([rows, rows[:1]]) if closed else rows
    return np.column_stack([np.interp(wanted, arcs, column) for column in rows.T])


def starting_at(rows: np.ndarray, share: float) -> np.ndarray:
    """A loop's rows, beginning with a new one that share of the way round."""
    arcs = arc_lengths(rows, closed=True)
    before = min(int(np.searchsorted(arcs, share * arcs[-1], "right")) - 1, len(rows) - 1)
    part = (share * arcs[-1] - arcs[before]) / (arcs[before + 1] - arcs[before])
    rows = np.roll(rows, -before - 1, axis=0)
    first = rows[-1] + part * (rows[0] - rows[-1])
    return np.vstack([first, rows if part > 1e-9 else rows[:-1]])


def blur(rows: np.ndarray, closed: bool, sigma: float) -> np.ndarray:
    """Gaussian smoothing along the rows; `sigma` is in rows. An open line keeps its ends."""
    reach = int(4 * sigma) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    margin = ((reach, reach), (0, 0))
    padded = np.pad(rows, margin, "wrap") if closed else np.pad(rows, margin, "reflect", reflect_type="odd")
    return np.column_stack([np.convolve(column, kernel / kernel.sum(), "valid") for column in padded.T])


def smooth_line(points: np.ndarray, sides: np.ndarray, closed: bool) -> np.ndarray:
    """Evenly spaced rows of x, y, right width, left width.

    A filter, unlike a spline, cannot overshoot between distant points. Adding back the blurred residue
    keeps it from shrinking the bends.
    """
    width = float(np.median(sides.sum(axis=1)))
    spacing = width / _NODES_PER_WIDTH
    typical_gap = float(np.median(np.diff(arc_lengths(points, closed))))
    sigma = float(np.clip(0.6 * typical_gap, 0.2 * width, 0.5 * width)) / spacing
    rows = resample(np.hstack([points, sides]), closed, spacing)
    blurred = blur(rows[:, :2], closed, sigma)
    rows[:, :2] = blurred + blur(rows[:, :2] - blurred, closed, sigma)
    return resample(rows, closed, spacing)


def headings(points: np.ndarray, closed: bool) -> np.ndarray:
    """Direction of the line at each point, unwrapped."""
    along = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0) if closed else np.gradient(points, axis=0)
    return np.unwrap(np.arctan2(along[:, 1], along[:, 0]))


def left_normals(heading: np.ndarray) -> np.ndarray:
    """(n, 2) unit vectors to the left of each heading."""
    return np.column_stack([-np.sin(heading), np.cos(heading)])


def wrap_angle(angle: np.ndarray) -> np.ndarray:
    """The same directions, from -pi to pi."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def turns(points: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """At each point, the angle turned and the length of line that belongs to it. Open ends do not turn."""
    steps = np.diff(points, axis=0, append=points[:1])
    lengths, directions = np.hypot(*steps.T), np.arctan2(steps[:, 1], steps[:, 0])
    angles = wrap_angle(directions - np.roll(directions, 1))
    if not closed:
        angles[[0, -1]] = lengths[-1] = 0
    return angles, (lengths + np.roll(lengths, 1)) / 2


def road_surface(rows: np.ndarray, heading: np.ndarray, closed: bool, run_off: float) -> shapely.Polygon:
    """The union of the road's cross-sections. An open road goes on for `run_off` metres past each end."""
    width = float(np.median(rows[:, 2] + rows[:, 3]))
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
    """Valid polygons that cover the road: long strips, split down to single cells only where they fold."""
    strip = shapely.Polygon(np.vstack([right, left[::-1]]))
    if len(right) <= _STRIP_NODES and strip.is_valid:
        return [strip]
    if len(right) == 2:
        return [strip.convex_hull]
    middle = len(right) // 2
    return _road_pieces(right[: middle + 1], left[: middle + 1]) + _road_pieces(right[middle:], left[middle:])
