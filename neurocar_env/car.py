"""A car's dimensions and limits, and the quantities that follow from them."""

import math
from typing import Self

from pydantic import Field, model_validator

from neurocar_base.settings import Settings

GRAVITY = 9.81  # m/s^2
PEDAL_GRIP = 0.95  # the share of grip that drive or brakes may take, so that some is always left for steering
# The fields of `Car` that `car_ranges` can draw. None of them changes its outline or its top speed.
VARIABLE = ("grip", "mass", "drive_force", "brake_force", "max_steering", "steering_rate")


def inertia_of(mass: float, length: float, width: float) -> float:
    """Return the moment of inertia of a uniform box, in kg m^2."""
    return mass * (length**2 + width**2) / 12


def acceleration_of(drive_force: float, mass: float, grip: float) -> float:
    """Return the acceleration from rest in m/s^2: the drive, as far as the tyres can deliver it."""
    return min(drive_force / mass, PEDAL_GRIP * grip * GRAVITY)


def drag_of(acceleration: float, mass: float, top_speed: float) -> float:
    """Return the drag, in N per (m/s)^2, that balances the drive at top speed."""
    return acceleration * mass / top_speed**2


class Car(Settings):
    """A car's dimensions and limits. Drive and brakes act on both axles alike."""

    length: float = Field(default=4.2, ge=0.2, le=12)  # m
    width: float = Field(default=1.8, ge=0.1, le=4)  # m
    mass: float = Field(default=1200.0, ge=0.5, le=50_000)  # kg
    wheelbase: float = Field(default=2.6, ge=0.1)  # m
    grip: float = Field(default=1.1, ge=0.05, le=5)  # g
    drive_force: float = Field(default=7000.0, gt=0, le=1e6)  # N
    brake_force: float = Field(default=12_000.0, ge=0, le=1e6)  # N
    top_speed: float = Field(default=39.0, ge=1, le=150)  # m/s; sets the drag
    max_steering: float = Field(default=0.55, gt=0, le=1)  # rad
    steering_rate: float = Field(default=2.5, gt=0, le=100)  # rad/s

    @model_validator(mode="after")
    def _has_a_car_shape(self) -> Self:
        if max(self.wheelbase, self.width) > self.length:
            raise ValueError(f"wheelbase and width cannot exceed the length of {self.length} m")
        return self

    @property
    def inertia(self) -> float:
        """The moment of inertia about the vertical axis, in kg m^2."""
        return inertia_of(self.mass, self.length, self.width)

    @property
    def drag(self) -> float:
        """The air drag, in N per (m/s)^2."""
        return drag_of(self.acceleration, self.mass, self.top_speed)

    @property
    def acceleration(self) -> float:
        """The acceleration from rest, in m/s^2."""
        return acceleration_of(self.drive_force, self.mass, self.grip)

    @property
    def radius(self) -> float:
        """The distance from the centre to a corner, in m."""
        return math.hypot(self.length, self.width) / 2
