"""From a `Car` to the constants and the time step that the kernel moves it with."""

import math
from collections.abc import Mapping

import numpy as np

from neurocar_base.simd.kernels import called, inlined, per_step
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records, lane_of, pointer_at
from neurocar_env.car import GRAVITY, VARIABLE, Car, acceleration_of, drag_of, inertia_of
from neurocar_env.sim.car.dynamics import CORNERING_STIFFNESS, SLIP_SPEED
from neurocar_env.sim.memory import BATCH_POINTER, STEP_SECONDS, Batch, Builds, Chassis
from neurocar_env.sim.task.draws import draw, mix

CarRanges = Mapping[str, tuple[float, float]]

_STREAM = 2**40  # of an episode's draws, apart from those of its start and its traffic
_inertia_of, _acceleration_of, _drag_of = map(inlined, (inertia_of, acceleration_of, drag_of))


def chassis_of(car: Car, reverse_gear: bool) -> Records:
    """Return the `Chassis` record of this car."""
    return Records(Chassis).set(
        half_length=car.length / 2,
        half_width=car.width / 2,
        half_wheelbase=car.wheelbase / 2,
        top_speed=car.top_speed,
        has_reverse_gear=reverse_gear,
    )


def range_table(car: Car, ranges: CarRanges) -> np.ndarray:
    """Return the table for `Batch.car_ranges`. A field with no range has the car's own value at both ends."""
    return np.array([ranges.get(name, [getattr(car, name)] * 2) for name in VARIABLE], float)


@inlined
def builds_of(batch: Batch, first: int) -> Builds:
    """Return the `Builds` of the pack that holds the car with this index."""
    return batch.builds[first // WIDTH * batch.builds_vary]


@inlined
def _drawn(batch: Batch, key: np.uint64, field: int) -> float:
    low, high = batch.car_ranges[2 * field], batch.car_ranges[2 * field + 1]
    return low + (high - low) * draw(mix(key, _STREAM), field)


@called
def draw_build(batch: Batch, index: int, key: np.uint64) -> None:
    """Give car `index` its build for the episode with this key."""
    build, chassis = lane_of(builds_of(batch, index), index % WIDTH), batch.chassis
    build.grip, build.mass = _drawn(batch, key, 0), _drawn(batch, key, 1)
    build.drive_force, build.brake_force = _drawn(batch, key, 2), _drawn(batch, key, 3)
    build.max_steering, build.steering_rate = _drawn(batch, key, 4), _drawn(batch, key, 5)
    axle_load = build.mass * GRAVITY / 2
    build.inertia = _inertia_of(build.mass, 2 * chassis.half_length, 2 * chassis.half_width)
    build.axle_grip = build.grip * axle_load
    build.axle_stiffness = CORNERING_STIFFNESS * axle_load
    build.drag = _drag_of(_acceleration_of(build.drive_force, build.mass, build.grip), build.mass, chassis.top_speed)
    build.per_mass, build.per_inertia = 1 / build.mass, 1 / build.inertia
    build.mass_a_substep, build.inertia_a_substep = build.mass / batch.substep, build.inertia / batch.substep


@per_step
def fill_builds(address: int, lanes: int) -> None:
    """Give every lane a build before its first episode, since idle lanes are computed too."""
    for index in range(lanes):
        draw_build(pointer_at(BATCH_POINTER, address), index, np.uint64(0))


def substeps_for(car: Car, ranges: CarRanges, bounces: bool) -> int:
    """Return how many substeps keep every car within the ranges from jumping a wall, and its tyres and drag stable.

    A car that `bounces` off solid walls must be stopped well before its middle reaches the wall.
    """
    (_, grip), (mass, _), (_, drive_force), *_ = range_table(car, ranges)
    against_jumps = car.top_speed * STEP_SECONDS / ((0.25 if bounces else 0.75) * car.width)
    yaw_response = max(car.mass * car.wheelbase**2 / (4 * car.inertia), 1.0)
    against_wobble = yaw_response * CORNERING_STIFFNESS * GRAVITY / SLIP_SPEED * STEP_SECONDS
    against_overshoot = 4 * acceleration_of(drive_force, mass, grip) * STEP_SECONDS / car.top_speed
    return math.ceil(max(against_jumps, against_wobble, against_overshoot))
