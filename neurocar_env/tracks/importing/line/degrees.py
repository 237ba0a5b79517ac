"""From longitude and latitude to metres."""

import numpy as np

from neurocar_base.errors import InputError

_EQUATOR_RADIUS = 6_378_137.0  # m, WGS 84
_ECCENTRICITY_SQUARED = 6.69437999e-3


def to_metres(degrees: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """(n, 2) points east and north of the first of `reference`, on the plane that touches the ellipsoid amid those.

    Lines that belong together need the same `reference`. By default it is the points themselves.
    """
    longitude, latitude = degrees.T
    outside = ~((np.abs(longitude) <= 360) & (np.abs(latitude) <= 90))
    if outside.any():
        raise InputError(f"point {np.argmax(outside) + 1} is not a longitude and latitude in degrees")
    reference = degrees if reference is None else reference
    middle = np.radians(reference[:, 1].mean())
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(middle) ** 2
    turn = np.unwrap(np.radians(np.append(0, longitude - reference[0, 0])))[1:]
    east = turn * np.cos(middle) / np.sqrt(squash)
    north = np.radians(latitude - reference[0, 1]) * (1 - _ECCENTRICITY_SQUARED) / squash**1.5
    return _EQUATOR_RADIUS * np.column_stack([east, north])
