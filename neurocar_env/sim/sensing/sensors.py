"""The sensors. Each is one entry here, from which the `observe` option, labels, spaces and the kernel's choice follow.

A sensor's code fills `rows`: a row for each label, with a lane for each car. Only the lanes in `live` are used.
`nearness` has a row of 1 / distance for each ray.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from neurocar_base.simd.kernels import call_kernel, clip, inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, convert, load, minimum, splat, store, where
from neurocar_base.simd.structs import Floats32, address_of
from neurocar_env.sim.car.chassis import builds_of
from neurocar_env.sim.car.dynamics import body_velocity, speed_of
from neurocar_env.sim.lookup import first_of
from neurocar_env.sim.memory import Batch, Cars
from neurocar_env.sim.sensing.lookahead import look_ahead, lookahead_labels

SensorCode: TypeAlias = Callable[[Batch, Cars, int, Floats32, Floats32], None]

FULL_YAW_RATE = 2.0  # rad/s
RIVALS_SENSED = 3
RIVAL_VALUES = ("near", "ahead", "left", "speed", "side speed")


@dataclass(frozen=True)
class Sensor:
    """One of the sensors that `observe` can name."""

    labels: Sequence[str]  # one that holds "{ray}" is repeated for each ray
    bounds: tuple[float, float]
    code: SensorCode

    def labels_for(self, rays: Sequence[float]) -> list[str]:
        """Return a label for each value, given the rays' angles in degrees."""
        labels = []
        for label in self.labels:
            labels += [label.format(ray=f"{ray:g}\N{DEGREE SIGN}") for ray in rays] if "{ray}" in label else [label]
        return labels


SENSORS: dict[str, Sensor] = {}


def sensor(name: str, labels: Sequence[str], bounds: tuple[float, float]) -> Callable[[SensorCode], SensorCode]:
    """Make the decorated function the code of the sensor of this name."""

    def register(code: SensorCode) -> SensorCode:
        SENSORS[name] = Sensor(labels, bounds, inlined(code))
        return SENSORS[name].code

    return register


@inlined
def _write_share(rows: Floats32, row: int, values: Lanes, full: float | Lanes) -> None:
    """Write the values as shares of `full`, from -1 to 1."""
    store(rows, row * WIDTH, clip(convert(values * (1 / full), np.float32(0)), -1.0, 1.0), WIDTH)


@inlined
def _share_of_range(batch: Batch, nearness: Floats32, ray: int) -> Lanes:
    return minimum(1 / (load(nearness, ray * WIDTH) * batch.ray_range), 1.0)


@sensor("distance", ["ray {ray}"], bounds=(0, 1))
def _distance(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    for ray in range(batch.ray_count):
        store(rows, ray * WIDTH, _share_of_range(batch, nearness, ray), WIDTH)


@sensor("proximity", ["near {ray}"], bounds=(0, 1))
def _proximity(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    for ray in range(batch.ray_count):
        store(rows, ray * WIDTH, 1.0 - _share_of_range(batch, nearness, ray), WIDTH)


@sensor("hit", ["hit {ray}"], bounds=(-1, 1))
def _hit(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    for ray in range(batch.ray_count):
        store(rows, ray * WIDTH, where(_share_of_range(batch, nearness, ray) < 1.0, np.float32(1), -1.0), WIDTH)


@sensor("speed", ["speed"], bounds=(0, 1))
def _speed(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    _write_share(rows, 0, speed_of(cars), batch.chassis.top_speed)


@sensor("velocity", ["forward speed", "side speed"], bounds=(-1, 1))
def _velocity(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    forward, leftward = body_velocity(cars)
    _write_share(rows, 0, forward, batch.chassis.top_speed)
    _write_share(rows, 1, leftward, batch.chassis.top_speed)


@sensor("steering", ["steering angle"], bounds=(-1, 1))
def _steering(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    _write_share(rows, 0, cars.steering, builds_of(batch, first_of(batch, cars)).max_steering)


@sensor("yaw_rate", ["yaw rate"], bounds=(-1, 1))
def _yaw_rate(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    _write_share(rows, 0, cars.yaw_rate, FULL_YAW_RATE)


@sensor("commands", ["last steering", "last pedal", "expected steering", "mean steering"], bounds=(-1, 1))
def _commands(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    _write_share(rows, 0, cars.last_steering, 1.0)
    _write_share(rows, 1, cars.last_pedal, 1.0)
    _write_share(rows, 2, cars.expected_steering, 1.0)
    _write_share(rows, 3, cars.mean_steering, 1.0)


@sensor("rivals", [f"rival {rank + 1} {value}" for rank in range(RIVALS_SENSED) for value in RIVAL_VALUES], (-1, 1))
def _rivals(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    if batch.world_size > 1:
        call_kernel(batch.race.sense, address_of(batch), first_of(batch, cars) // WIDTH, live, address_of(rows))
        return
    for row in range(RIVALS_SENSED * len(RIVAL_VALUES)):
        store(rows, row * WIDTH, splat(np.float32(0)), WIDTH)


sensor("lookahead", lookahead_labels(1.0), bounds=(-1, 1))(look_ahead)
