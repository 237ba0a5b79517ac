"""Tracks in the champions and runs of format 1. They do not record their scale, so its guess must never change."""

import numpy as np

from neurocar_env.tracks.fitting import DEFAULT_WIDTH, looks_closed, tight_radius
from neurocar_env.tracks.track import TrackArguments, checked_points

_NARROWEST = 3.6  # m
_TURNING_CIRCLE = 7.0  # m


def as_format_1_guessed(stored: TrackArguments) -> TrackArguments:
    """The arguments of the very road that was trained on."""
    if stored.get("scale") is not None:
        return {**stored, "adapt": False}
    points, sides = checked_points(stored["points"], stored.get("widths"), stored.get("name", "track"))
    closed = stored.get("closed")
    if closed is None:
        closed = looks_closed(points, DEFAULT_WIDTH if sides is None else float(np.median(sides.sum(axis=1))))
    if closed and np.hypot(*(points[-1] - points[0])) < 1e-9 * np.ptp(points, axis=0).max():
        points, sides = points[:-1], None if sides is None else sides[:-1]
    return {**stored, "scale": _scale(points, sides, closed), "adapt": False}


def _scale(points: np.ndarray, sides: np.ndarray | None, closed: bool) -> float:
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
