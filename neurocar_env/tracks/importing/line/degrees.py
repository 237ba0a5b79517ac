"""Converts longitude and latitude to metres."""

import numpy as np

from neurocar_base.errors import InputError

_EQUATOR_RADIUS = 6_378_137.0  # m, WGS 84
_ECCENTRICITY_SQUARED = 6.69437999e-3


def check_degrees(points: np.ndarray, place: str = "") -> None:
    """Raise InputError unless every point is a longitude and latitude. The message starts with `place`."""
    if not (valid := (np.abs(points) <= [360, 90]).all(axis=1)).all():
        raise InputError(f"{place}point {valid.argmin() + 1} is not a longitude and latitude in degrees")


def to_metres(degrees: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Return (n, 2) metres east and north of the first point of `reference`, on a plane tangent to the Earth.

    Lines that belong together need the same `reference`. By default it is the points themselves.
    """
    check_degrees(degrees)
    longitude, latitude = degrees.T
    reference = degrees if reference is None else reference
    middle = np.radians(reference[:, 1].mean())
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(middle) ** 2
    turn = np.unwrap(np.radians(np.append(0, longitude - reference[0, 0])))[1:]
    east = turn * np.cos(middle) / np.sqrt(squash)
    north = np.radians(latitude - reference[0, 1]) * (1 - _ECCENTRICITY_SQUARED) / squash**1.5
    return _EQUATOR_RADIUS * np.column_stack([east, north])
