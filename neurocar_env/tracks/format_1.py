"""Converts the track dicts in runs and champions of format 1. Their scale is left to a guess, kept here."""

import numpy as np

from neurocar_env.tracks import fitting, geometry
from neurocar_env.tracks.track import TrackArguments, checked_points

# The limits of that guess, in metres.
_NARROWEST, _DEFAULT_WIDTH, _TURNING_RADIUS = 3.6, 10.5, 7.0


def upgraded(stored: TrackArguments) -> TrackArguments:
    """Return the arguments of the road that a dict of format 1 was trained on. Any other dict is returned as it is."""
    if "lanes" not in stored or "adapt" in stored:  # the format has no number, and is told by its keys
        return stored
    if stored.get("scale") is not None:
        return {**stored, "adapt": False}
    points, sides = checked_points(stored["points"], stored.get("widths"), stored.get("name", "track"))
    closed = stored.get("closed")
    if closed is None:
        closed = fitting.looks_closed(points, fitting.usual_width(sides))
    if closed and geometry.repeats_first(points):
        points, sides = points[:-1], None if sides is None else sides[:-1]
    return {**stored, "scale": _guessed_scale(fitting.tight_radius(points, closed), sides), "adapt": False}


def _guessed_scale(radius: float, sides: np.ndarray | None) -> float:
    if sides is None:
        return fitting.rounded_scale(2 * _DEFAULT_WIDTH / radius) if radius < 0.6 * _DEFAULT_WIDTH else 1.0
    width = fitting.usual_width(sides)
    if width >= _NARROWEST and radius + width / 2 >= _TURNING_RADIUS:
        return 1.0
    return fitting.rounded_scale(max(_DEFAULT_WIDTH / width, _TURNING_RADIUS / (radius + width / 2)))
