"""From named columns of numbers, which most formats come down to, to the arguments of a `Track`."""

from pathlib import Path

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.track import TrackArguments

UNNAMED_COLUMNS = {2: ("x", "y"), 3: ("x", "y", "width"), 4: ("x", "y", "right", "left")}
_EQUATOR_RADIUS = 6_378_137.0  # m, WGS 84
_ECCENTRICITY_SQUARED = 6.69437999e-3


def from_columns(columns: dict[str, np.ndarray], path: Path) -> TrackArguments:
    """Points and widths from x and y (or longitude and latitude), with width or right and left if present."""
    if "x" in columns:
        points = np.column_stack([columns["x"], columns["y"]])
    else:
        points = _to_metres(columns["longitude"], columns["latitude"], path)
    widths = np.column_stack([columns["right"], columns["left"]]) if "right" in columns else columns.get("width")
    return {"points": points, "widths": widths}


def _to_metres(longitude: np.ndarray, latitude: np.ndarray, path: Path) -> np.ndarray:
    """East and north of the first point, on the plane that touches the ellipsoid at the track."""
    outside = ~((np.abs(longitude) <= 360) & (np.abs(latitude) <= 90))
    if outside.any():
        raise InputError(f"{path}: point {np.argmax(outside) + 1} is not a longitude and latitude in degrees")
    middle = np.radians(latitude.mean())
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(middle) ** 2
    east = np.unwrap(np.radians(longitude - longitude[0])) * np.cos(middle) / np.sqrt(squash)
    north = np.radians(latitude - latitude[0]) * (1 - _ECCENTRICITY_SQUARED) / squash**1.5
    return _EQUATOR_RADIUS * np.column_stack([east, north])
