"""The defaults that stored files of formats 1 and 2 relied on. They did not follow the size of the car."""

from collections.abc import Mapping

from neurocar_base.protocols import Options
from neurocar_env.car import Car
from neurocar_env.config import PIXELS

_MODEL_LENGTH = 2.1  # m: only the defaults of a shorter car have changed
_WIDTH, _MASS, _LOOKAHEAD_RANGE, _IMAGE_METRES = 1.8, 1200.0, 95.0, 80.0
_FORCES = {"drive_force", "brake_force"}


def former_defaults(options: Mapping[str, object]) -> Options:
    """Return the options that must lie under these, for them to give the episodes that they gave in those formats."""
    car, ranges, observed = options.get("car"), options.get("car_ranges"), str(options.get("observe"))
    car = car.stated() if isinstance(car, Car) else car
    if not (isinstance(car, Mapping) and isinstance(car.get("length"), int | float) and car["length"] < _MODEL_LENGTH):
        return {}
    fields = {"width": _WIDTH} if car["length"] >= _WIDTH else {}
    # A model's default mass and forces shrink together, which changes no motion unless some of them are given.
    if _FORCES & car.keys() or (isinstance(ranges, Mapping) and {"mass", *_FORCES} & ranges.keys()):
        fields["mass"] = _MASS
    defaults = {
        "car": fields,
        "lookahead_range": "lookahead" in observed and _LOOKAHEAD_RANGE,
        "image_metres": PIXELS in observed and _IMAGE_METRES,
    }
    return {name: value for name, value in defaults.items() if value}
