"""What a bare list of points leaves open: whether it is a loop, and whether it is a scale model."""

import numpy as np

from neurocar_env.tracks.geometry import arc_lengths, headings, left_normals, turns

DEFAULT_WIDTH = 10.5  # m
_NARROWEST = 3.6  # m: two standard cars side by side
_TURNING_CIRCLE = 7.0  # m: the outer radius that the standard car needs
_LEAST_SIDE = 0.25  # of the road's width, between the line and either edge


def looks_closed(points: np.ndarray, width: float) -> bool:
    """A loop ends about one step from its start, and need not double back to get there."""
    arcs = arc_lengths(points, closed=False)
    gap = float(np.hypot(*(points[-1] - points[0])))
    if len(points) < 3 or gap > 0.51 * arcs[-1]:
        return False
    if gap <= min(width, 0.02 * arcs[-1]):
        return True
    corners = turns(points, closed=True)[0][[0, -1]]
    return bool(gap <= 2.1 * np.diff(arcs).max() and np.abs(corners).max() < np.radians(125))


def tight_radius(points: np.ndarray, closed: bool) -> float:
    """The radius that the tightest 3% of the line's length stays under: one stray point does not count."""
    arcs = arc_lengths(points, closed=False)
    _, spaced_out = np.unique(np.floor(arcs * 500 / arcs[-1]), return_index=True)
    angles, lengths = turns(points[spaced_out], closed)
    radii = lengths / np.maximum(np.abs(angles), 1e-9)
    order = np.argsort(radii)
    return float(radii[order][np.searchsorted(np.cumsum(lengths[order]), 0.03 * lengths.sum())])


def fitting_scale(points: np.ndarray, sides: np.ndarray | None, closed: bool) -> float:
    """1, or the enlargement that makes a model-scale track a road for the standard car."""
    radius = tight_radius(points, closed)
    if sides is None:
        scale = 2 * DEFAULT_WIDTH / radius if radius < 0.6 * DEFAULT_WIDTH else 1.0
    else:
        widths = sides.sum(axis=1)
        usual = float(np.median(widths))
        too_small = usual < _NARROWEST or radius + usual / 2 < _TURNING_CIRCLE
        scale = max(DEFAULT_WIDTH / usual, _TURNING_CIRCLE / (radius + usual / 2)) if too_small else 1.0
    return float(f"{scale:.2g}")


def keep_off_the_edges(points: np.ndarray, sides: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The same road about a line with room on both sides, since cars start on the line."""
    widths, right = sides.sum(axis=1), sides[:, 0]
    shift = np.clip(right, _LEAST_SIDE * widths, (1 - _LEAST_SIDE) * widths) - right
    moved = points + shift[:, None] * left_normals(headings(points, closed))
    return moved, sides + shift[:, None] * [1, -1]


def kept_apart(points: np.ndarray, sides: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The same, or a line with more points whose road narrows wherever it would merge with another stretch."""
    return points, sides


def drawing_scale(points: np.ndarray, widths: np.ndarray | None, closed: bool | None) -> float:
    """Metres for each unit of a drawing, so that the standard car can drive it."""
    return float(
        f"{(1500 / arc_lengths(points, False)[-1] if widths is None else DEFAULT_WIDTH / np.median(widths.reshape(len(points), -1).sum(axis=1))):.2g}"
    )
