"""A car's dimensions and limits, and the quantities that follow from them."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from neurocar_base.settings import Settings

GRAVITY = 9.81  # m/s^2
PEDAL_GRIP = 0.95  # the share of grip that drive or brakes may take, so that some is always left for steering
# The fields of `Car` that `car_ranges` can draw. None of them changes its outline or its top speed.
VARIABLE = (
    *("grip", "mass", "drive_force", "brake_force", "max_steering", "steering_rate"),
    *("cg_to_front", "cg_height", "inertia", "front_stiffness", "rear_stiffness"),
)

_STANDARD_LENGTH, _STANDARD_WIDTH = 4.2, 1.8  # m
_MODEL_LENGTH = _STANDARD_LENGTH / 2  # m: a shorter car is a scale model
_F1TENTH_MASS, _F1TENTH_ACCELERATION = 3.74, 9.51  # kg, m/s^2
# The car of f1tenth_gym, and of the F1TENTH benchmarks by Evans and others (2024).
_F1TENTH = {
    "length": 0.58,
    "width": 0.31,
    "mass": _F1TENTH_MASS,
    "wheelbase": 0.3302,
    "cg_to_front": 0.15875,
    "cg_height": 0.074,
    "inertia": 0.04712,
    "tyres": "linear",
    "grip": 1.0489,
    "front_stiffness": 4.718,
    "rear_stiffness": 5.4562,
    "drive_force": _F1TENTH_MASS * _F1TENTH_ACCELERATION,
    "brake_force": _F1TENTH_MASS * _F1TENTH_ACCELERATION,
    "top_speed": 8.0,
    "full_drive_speed": 7.319,
    "max_steering": 0.4,
    "steering_rate": 3.2,
    "steering_delay": 0.02,
}


def inertia_of(mass: float, length: float, width: float) -> float:
    """Return the moment of inertia of a uniform box, in kg m^2."""
    return mass * (length**2 + width**2) / 12


def acceleration_of(drive_force: float, mass: float, grip: float) -> float:
    """Return the acceleration from rest in m/s^2: the drive, as far as saturating tyres can deliver it."""
    return min(drive_force / mass, PEDAL_GRIP * grip * GRAVITY)


def drag_of(acceleration: float, mass: float, top_speed: float) -> float:
    """Return the drag, in N per (m/s)^2, that balances the drive at top speed."""
    return acceleration * mass / top_speed**2


class Car(Settings):
    """A car's dimensions and limits; see docs/environments.md. Drive and brakes act on both axles alike.

    Fields that are not given come from the car that `name` stands for. As an option, the name alone will do.
    """

    name: Literal["standard", "f1tenth"] = "standard"
    length: float = Field(default=_STANDARD_LENGTH, ge=0.2, le=12)  # m
    width: float = Field(default=_STANDARD_WIDTH, ge=0.1, le=4)  # m
    mass: float = Field(default=1200.0, ge=0.1, le=50_000)  # kg
    wheelbase: float = Field(default=2.6, ge=0.1)  # m
    cg_to_front: float = Field(default=1.3, gt=0)  # m to the front axle; by default half the wheelbase
    cg_height: float = Field(default=0.0, ge=0, le=3)  # m; above 0, drive and brakes shift load between the axles
    inertia: float = Field(default=2088.0, ge=1e-4, le=1e7)  # kg m^2; by default that of a uniform box
    tyres: Literal["saturating", "linear"] = "saturating"
    grip: float = Field(default=1.1, ge=0.05, le=5)  # g
    front_stiffness: float = Field(default=13.6, ge=0.5, le=50)  # side force per radian of slip, in axle loads
    rear_stiffness: float = Field(default=13.6, ge=0.5, le=50)
    drive_force: float = Field(default=7000.0, gt=0, le=1e6)  # N
    brake_force: float = Field(default=12_000.0, ge=0, le=1e6)  # N
    top_speed: float = Field(default=39.0, ge=1, le=150)  # m/s
    # m/s. Above 0, the drive falls as 1 / speed from here, and a limiter holds the top speed in place of drag.
    full_drive_speed: float = Field(default=0.0, ge=0, le=150)
    max_steering: float = Field(default=0.55, gt=0, le=1)  # rad
    steering_rate: float = Field(default=2.5, gt=0, le=100)  # rad/s
    steering_delay: float = Field(default=0.0, ge=0, le=1)  # s, taken to the nearest substep

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: object) -> object:
        return {"name": given.lower()} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _with_defaults_that_suit_it(self) -> Self:
        if self.name == "f1tenth":
            self._default_to(**_F1TENTH)
        else:
            if self.length < _MODEL_LENGTH:
                self._default_to_a_model()
            self._default_to(cg_to_front=self.wheelbase / 2, inertia=inertia_of(self.mass, self.length, self.width))
        if max(self.wheelbase, self.width) > self.length:
            raise ValueError(f"wheelbase and width cannot exceed the length of {self.length} m")
        if not 0.1 * self.wheelbase <= self.cg_to_front <= 0.9 * self.wheelbase:
            raise ValueError(f"cg_to_front must be from 0.1 to 0.9 of the wheelbase of {self.wheelbase} m")
        if self.inertia < inertia_of(self.mass, self.length, self.width) / 20:
            raise ValueError(f"an inertia of {self.inertia:g} kg m^2 is too small for this car's mass and size")
        return self

    def _default_to(self, **values: object) -> None:
        """Set the fields that were not given. They still count as not given, so they follow later changes."""
        vars(self).update({name: value for name, value in values.items() if name not in self.model_fields_set})

    def _default_to_a_model(self) -> None:
        standard = {name: field.default for name, field in Car.model_fields.items()}
        self._default_to(**{name: standard[name] * self.scale for name in ("width", "wheelbase")})
        if "mass" not in self.model_fields_set:
            # Mass follows the volume, to the nearest power of two: that leaves every bit of the motion as it is.
            footprint = self.scale * self.width / _STANDARD_WIDTH
            share = 2.0 ** round(math.log2(footprint**1.5))
            self._default_to(**{name: standard[name] * share for name in ("mass", "drive_force", "brake_force")})

    @property
    def scale(self) -> float:
        """1 for a full-size car, and for a model its length over the standard car's. Sensors and drivers follow it."""
        return self.length / _STANDARD_LENGTH if self.length < _MODEL_LENGTH else 1.0

    @property
    def drag(self) -> float:
        """The air drag, in N per (m/s)^2."""
        return 0.0 if self.full_drive_speed else drag_of(self.acceleration, self.mass, self.top_speed)

    @property
    def acceleration(self) -> float:
        """The acceleration from rest, in m/s^2."""
        return acceleration_of(self.drive_force, self.mass, math.inf if self.tyres == "linear" else self.grip)

    @property
    def box_side(self) -> float:
        """The side of the square obstacles that this car meets, in m."""
        return 0.8 * self.width

    @property
    def radius(self) -> float:
        """The distance from the centre to a corner, in m."""
        return math.hypot(self.length, self.width) / 2
