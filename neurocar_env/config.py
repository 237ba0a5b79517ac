"""Every option of the environments, with its unit and limits."""

import math
import os
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from neurocar_base.settings import OrNone, Settings
from neurocar_env.tracks.track import Track

GRAVITY = 9.81  # m/s^2
PEDAL_GRIP = 0.95  # the share of grip that drive or brakes may take, so that some is always left for steering
MAX_RAYS = 360
MAX_CARS = 2**22
MAX_TRACKS = 10_000

Sensor = Literal["distance", "proximity", "hit", "speed", "velocity", "steering", "yaw_rate", "lookahead"]
Actions = Literal["continuous", "gas", "opposed", "buttons", "discrete"]


def _as_sequence(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return list(value) if isinstance(value, np.ndarray | range) else value


class Car(Settings):
    """A car's build. Drive and brakes act on both axles alike."""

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
        """kg m^2, of a uniform box."""
        return self.mass * (self.length**2 + self.width**2) / 12

    @property
    def drag(self) -> float:
        """N per (m/s)^2: what balances the drive at top speed."""
        return self.acceleration * self.mass / self.top_speed**2

    @property
    def acceleration(self) -> float:
        """m/s^2 from rest: the drive, as far as the tyres can deliver it."""
        return min(self.drive_force / self.mass, PEDAL_GRIP * self.grip * GRAVITY)

    @property
    def radius(self) -> float:
        """m from the centre to a corner."""
        return math.hypot(self.length, self.width) / 2


class Config(Settings):
    """The options of `gym.make` and `gym.make_vec`; see docs/environments.md."""

    track: Any = "figure8"
    track_width: OrNone[Annotated[float, Field(gt=0)]] = None  # m
    track_scale: OrNone[Annotated[float, Field(gt=0)]] = None
    closed: OrNone[bool] = None
    split: Literal["train", "validation", "test"] = "train"
    pool_size: int = Field(default=100, ge=1, le=MAX_TRACKS)
    mirror: Literal[False, True, "both"] = False
    reverse: bool = False
    laps: OrNone[Annotated[int, Field(ge=1, le=10_000)]] = 1
    time_limit: OrNone[Annotated[float, Field(gt=0, le=1e7)]] = None  # s
    stall_steps: OrNone[Annotated[int, Field(ge=1, le=10**9)]] = 70
    random_start: bool = False
    rays: Annotated[
        tuple[Annotated[float, Field(ge=-360, le=360)], ...],
        Field(min_length=1, max_length=MAX_RAYS),
        BeforeValidator(_as_sequence),
    ] = (-90.0, -45.0, 0.0, 45.0, 90.0)  # degrees
    ray_range: float = Field(default=40.0, ge=0.1, le=500)  # m
    observe: Annotated[tuple[Sensor, ...], Field(min_length=1), BeforeValidator(_as_sequence)] = ("distance", "speed")
    actions: Actions = "continuous"
    reward: Literal["lap", "checkpoints", "distance"] = "lap"
    car: Car = Car()
    render_mode: Literal["human", "rgb_array"] | None = None

    @field_validator("track")
    @classmethod
    def _names_tracks(cls, value: Any) -> Any:
        several = isinstance(value, list | tuple)
        entries = tuple(value) if several else (value,)
        if not 1 <= len(entries) <= MAX_TRACKS:
            raise ValueError(f"a list needs 1 to {MAX_TRACKS} tracks")
        if not all(isinstance(entry, str | os.PathLike | Track | dict) for entry in entries):
            raise ValueError("it should be a name, a path, a Track or a list of them")
        return entries if several else value

    @field_validator("observe")
    @classmethod
    def _has_no_repeat(cls, value: tuple[Sensor, ...]) -> tuple[Sensor, ...]:
        if len(set(value)) < len(value):
            raise ValueError("each sensor may appear once")
        return value

    @property
    def track_entries(self) -> tuple[Any, ...]:
        return self.track if isinstance(self.track, tuple) else (self.track,)
