"""Every option of the environments, with its unit and limits."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal, Self, cast

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from neurocar_base.settings import NotNegative, OrNone, Positive, Settings, Share, suggestion
from neurocar_base.simd.lanes import WIDTH
from neurocar_env.car import VARIABLE, Car
from neurocar_env.clock import STEPS_PER_SECOND
from neurocar_env.sim.car.controls import Actions
from neurocar_env.sim.sensing.fans import MAX_RAYS
from neurocar_env.sim.sensing.lookahead import STATIONS
from neurocar_env.sim.sensing.sensors import SENSORS
from neurocar_env.sim.task.rewards import REWARDS
from neurocar_env.sim.task.traffic import MOST_DENSITY
from neurocar_env.tracks.catalogue import TrackEntry
from neurocar_env.tracks.track import Track

MAX_TRACKS = 10_000
MAX_ACTION_REPEAT = 300
MAX_IMAGE_SIDE = 256
MAX_OBSTACLES = 100
PIXELS = "pixels"  # in `observe`, beside the sensors
RENDER_OPTIONS = ("render_mode", "render_size", "render_camera")
_IMAGE_METRES = 80.0  # along a picture's longer side, for a full-size car
_IMAGE_OPTIONS = ("image_size", "image_grey", "image_metres")
_Pixels = Annotated[int, Field(ge=4, le=MAX_IMAGE_SIDE)]
_Deviation = Annotated[float, Field(ge=0, le=10)]
_Delay = Annotated[int, Field(ge=0, le=MAX_ACTION_REPEAT)]
_Frame = Annotated[int, Field(ge=64, le=8192)]

if TYPE_CHECKING:
    SensorName = str
    RewardName = str
else:
    SensorName = Literal[(*SENSORS, PIXELS)]
    RewardName = Literal[tuple(REWARDS)]


def _as_sequence(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return list(value) if isinstance(value, np.ndarray | range) else value


def _as_pair(value: object) -> object:
    return (value, value) if isinstance(value, int | np.integer) else _as_sequence(value)


class _EvenFan(Settings):
    count: int = Field(ge=1, le=MAX_RAYS)
    span: float = Field(gt=0, le=360)  # degrees


def _as_rays(value: object) -> object:
    """Spread `{"count": n, "span": degrees}` evenly about straight ahead, from right to left."""
    if not isinstance(value, Mapping):
        return _as_sequence(value)
    fan = _EvenFan.parse(value, prefix="rays.")
    gaps = fan.count if fan.span == 360 else max(fan.count - 1, 1)  # a full circle has no ray twice
    return ((np.arange(fan.count) - (fan.count - 1) / 2) * (fan.span / gaps)).tolist()


class Config(Settings):
    """The options of `gym.make` and `gym.make_vec`; see docs/environments.md."""

    track: object = "figure8"
    track_width: OrNone[Annotated[float, Field(gt=0)]] = None  # m
    track_scale: OrNone[Annotated[float, Field(gt=0)]] = None
    track_start: OrNone[Annotated[float, Field(ge=0, lt=1)]] = None  # of the way round
    track_columns: OrNone[Annotated[tuple[str, ...], BeforeValidator(_as_sequence)]] = None
    track_loop: OrNone[Annotated[int, Field(ge=1)]] = None
    closed: OrNone[bool] = None
    split: Literal["train", "validation", "test"] = "train"
    pool_size: int = Field(default=100, ge=1, le=MAX_TRACKS)
    mirror: Literal[False, True, "both"] = False
    reverse: bool = False
    laps: OrNone[Annotated[int, Field(ge=1, le=10_000)]] = 1
    time_limit: OrNone[Annotated[float, Field(gt=0, le=1e7)]] = None  # s
    goal: Literal["finish", "survive"] = "finish"  # with laps=None on a loop, it is always to survive
    stall_steps: OrNone[Annotated[int, Field(ge=1, le=10**9)]] = 70
    random_start: bool = False
    rays: Annotated[
        tuple[Annotated[float, Field(ge=-360, le=360)], ...],
        Field(min_length=1, max_length=MAX_RAYS),
        BeforeValidator(_as_rays),
    ] = (-90.0, -45.0, 0.0, 45.0, 90.0)  # degrees
    ray_range: float = Field(default=40.0, ge=0.1, le=500)  # m
    observe: Annotated[tuple[SensorName, ...], Field(min_length=1), BeforeValidator(_as_sequence)] = (
        "distance",
        "speed",
    )
    lookahead_range: OrNone[Annotated[float, Field(ge=1, le=1000)]] = None  # m; default: 95, less for a model car
    sensor_noise: _Deviation | dict[str, _Deviation] = 0.0  # for all sensors, or for each by name
    image_size: Annotated[tuple[_Pixels, _Pixels], BeforeValidator(_as_pair)] = (96, 96)  # height and width
    image_grey: bool = False
    image_metres: OrNone[Annotated[float, Field(ge=1, le=1000)]] = None  # default: 80, less for a model car
    steps_per_second: int = Field(default=STEPS_PER_SECOND, ge=5, le=1000)
    actions: Actions = "continuous"
    action_repeat: int = Field(default=1, ge=1, le=MAX_ACTION_REPEAT)  # simulation steps
    action_delay: _Delay | tuple[_Delay, _Delay] = 0  # simulation steps, or the least and the most
    reward: RewardName = "lap"
    crash_penalty: NotNegative = 0.0
    stall_penalty: NotNegative = 0.0
    sideways_limit: OrNone[Positive] = None  # m/s^2; default: the car's grip
    sideways_penalty: NotNegative = 0.0  # a second, for each m/s^2 above that limit
    car: Car = Car()
    car_ranges: dict[str, Annotated[tuple[float, float], BeforeValidator(_as_sequence)]] = {}  # noqa: RUF012
    cars: int = Field(default=1, ge=1, le=WIDTH)  # learners in each world
    opponents: int = Field(default=0, ge=0, lt=WIDTH)
    opponent_pace: Share = 0.0  # from careful, on lines of their own, to quick, on the racing line
    slipstream: Share = 0.0  # of its drag that a car loses right behind another
    grid_variation: Share = 0.0  # how far the seed moves cars from their places on the grid
    reverse_gear: OrNone[bool] = None  # default: only with buttons
    contact: Literal["crash", "solid"] = "crash"
    traffic: float = Field(default=1.0, ge=0, le=MOST_DENSITY)
    obstacles: int = Field(default=0, ge=0, le=MAX_OBSTACLES)  # boxes in each episode
    render_size: Annotated[tuple[_Frame, _Frame], BeforeValidator(_as_sequence)] = (640, 400)  # width and height
    render_camera: Literal["follow", "whole"] = "follow"
    render_mode: Literal["human", "rgb_array"] | None = None

    @field_validator("track")
    @classmethod
    def _names_tracks(cls, value: object) -> object:
        entries = tuple(value) if isinstance(value, list | tuple) else (value,)
        if not 1 <= len(entries) <= MAX_TRACKS:
            raise ValueError(f"a list needs 1 to {MAX_TRACKS} tracks")
        if not all(isinstance(entry, str | os.PathLike | Track | dict) for entry in entries):
            raise ValueError("it should be a name, a path, a Track or a list of them")
        return entries if isinstance(value, list | tuple) else value

    @field_validator("observe")
    @classmethod
    def _has_no_repeat(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(value)) < len(value):
            raise ValueError("each sensor may appear once")
        return value

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for name, (low, high) in self.car_ranges.items():
            if name not in VARIABLE:
                raise ValueError(f"car_ranges cannot vary {name!r}; {suggestion(name, VARIABLE)}")
            if low > high:
                raise ValueError(f"car_ranges.{name} runs from {low:g} down to {high:g}; give the lower end first")
            for end in (low, high):
                Car.parse({**self.car.stated(), name: end}, prefix="car_ranges.")
        idle = [name for name in _IMAGE_OPTIONS if getattr(self, name) != Config.model_fields[name].default]
        idle = [name for name in idle if getattr(self, name) != _IMAGE_METRES]
        if idle and not self.has_pixels:
            raise ValueError(f"{idle[0]} has no effect unless observe has {PIXELS!r}")
        if self.world_size > WIDTH:
            raise ValueError(
                f"a world holds {WIDTH}: with {self.opponents} opponents, at most {WIDTH - self.opponents} cars"
            )
        if self.crash_penalty and self.contact == "solid":
            raise ValueError("crash_penalty has no effect with contact='solid', where nothing is a crash")
        if not isinstance(self.sensor_noise, dict) and self.sensor_noise and not self.sensors:
            raise ValueError("sensor_noise has no effect on pixels, and observe has no other sensor")
        for name in self.sensor_noise if isinstance(self.sensor_noise, dict) else ():
            if name not in SENSORS:
                raise ValueError(f"sensor_noise names no sensor with {name!r}; {suggestion(name, SENSORS)}")
            if name not in (*self.observe, "distance"):  # that is the rays' noise, and there are always rays
                raise ValueError(f"sensor_noise.{name} has no effect unless observe has {name!r}")
        if self.lookahead_range and "lookahead" not in self.observe:
            raise ValueError("lookahead_range has no effect unless observe has 'lookahead'")
        if self.sideways_limit and not self.sideways_penalty:
            raise ValueError("sideways_limit has no effect without a sideways_penalty")
        if self.delays[0] > self.delays[1]:
            raise ValueError("action_delay's range must give the lower end first")
        if self.actions == "speed" and self.reverse_gear:
            raise ValueError("reverse_gear has no effect with actions='speed', whose least target is to stand still")
        return self

    @property
    def delays(self) -> tuple[int, int]:
        """The least and the most simulation steps by which an action is delayed."""
        return self.action_delay if isinstance(self.action_delay, tuple) else (self.action_delay, self.action_delay)

    def noise_on(self, sensor: str) -> float:
        """Return the standard deviation of the noise on this sensor's values."""
        if not isinstance(self.sensor_noise, dict):
            return self.sensor_noise
        return self.sensor_noise.get(sensor, self.noise_on("distance") if sensor == "proximity" else 0.0)

    @property
    def lookahead_scale(self) -> float:
        """The look-ahead's distances, as a share of those that a full-size car has by default."""
        return self.lookahead_range / STATIONS[-1] if self.lookahead_range else self.car.scale

    @property
    def picture_metres(self) -> float:
        """The metres of ground along a picture's longer side."""
        return self.image_metres or _IMAGE_METRES * self.car.scale

    @property
    def steps_vary(self) -> bool:
        """Whether the seed changes how one car's actions or sensors work."""
        return bool(self.car_ranges or any(map(self.noise_on, self.sensors)) or self.delays[0] < self.delays[1])

    @property
    def world_size(self) -> int:
        """The number of cars that share a road: learners and opponents."""
        return self.cars + self.opponents

    @property
    def has_reverse_gear(self) -> bool:
        """Whether the brake, held at rest, drives backward."""
        return self.actions == "buttons" if self.reverse_gear is None else self.reverse_gear

    @property
    def has_pixels(self) -> bool:
        """Whether cars see a picture."""
        return PIXELS in self.observe

    @property
    def sensors(self) -> tuple[str, ...]:
        """The sensors whose values make up the observed vector: all of `observe` but pixels."""
        return tuple(name for name in self.observe if name != PIXELS)

    @property
    def weakest_car(self) -> Car:
        """The heaviest car that `car_ranges` allows, with the least of all else."""
        return self.car.replaced(**{name: ends[name in ("mass", "inertia")] for name, ends in self.car_ranges.items()})

    @property
    def track_entries(self) -> tuple[TrackEntry, ...]:
        """The `track` option as a tuple, whether or not it was a list."""
        return self.track if isinstance(self.track, tuple) else (cast(TrackEntry, self.track),)
