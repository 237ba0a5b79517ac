"""From a `Car` to the constants and the time step that the kernel moves it with."""

import math
from collections.abc import Mapping

import numpy as np

from neurocar_base.simd.kernels import DOUBLES, called, inlined, per_step
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records, address_of, lane_of, pointer_at
from neurocar_env.car import GRAVITY, VARIABLE, Car, acceleration_of, drag_of, inertia_of
from neurocar_env.sim.car.dynamics import SLIP_SPEED
from neurocar_env.sim.memory import BATCH_POINTER, Batch, Builds, Chassis
from neurocar_env.sim.task.draws import draw, mix
from neurocar_env.tracks.reference.pursuit import aim_seconds

CarRanges = Mapping[str, tuple[float, float]]

_STREAM = 2**40  # of an episode's draws, apart from those of its start and its traffic
_VARIABLE_COUNT = len(VARIABLE)
_OF_A_BOX = 0.0  # as an inertia in the table of ranges: it follows each car's mass
_LINEAR_SUBSTEP = 0.01  # s at most, as f1tenth_gym steps its linear tyres
_ROLLING_SPEED = 0.5  # m/s, as in f1tenth_gym
_STABLE_SHARE = 0.6  # Euler's method is stable above half of `slip_response` x substep


def slip_response(front: float, rear: float, to_front: float, to_rear: float, mass_per_inertia: float) -> float:
    """Return how fast tyres of these stiffnesses damp a slide or a spin, in 1/s, times the speed in m/s."""
    sliding = (front * to_rear + rear * to_front) / (to_front + to_rear)
    spinning = mass_per_inertia * to_front * to_rear * (front * to_front + rear * to_rear) / (to_front + to_rear)
    return GRAVITY * max(sliding, spinning)


_inertia_of, _acceleration_of, _drag_of = map(inlined, (inertia_of, acceleration_of, drag_of))
_slip_response = inlined(slip_response)


def chassis_of(car: Car, reverse_gear: bool, ranges: CarRanges, step_seconds: float) -> Records:
    """Return the `Chassis` record of this car."""
    is_balanced = car.cg_to_front == car.wheelbase / 2 and not car.cg_height
    return Records(Chassis).set(
        half_length=car.length / 2,
        half_width=car.width / 2,
        wheelbase=car.wheelbase,
        half_box=car.box_side / 2,
        top_speed=car.top_speed,
        full_drive_speed=car.full_drive_speed,
        has_reverse_gear=reverse_gear,
        has_linear_tyres=car.tyres == "linear",
        has_equal_axles=is_balanced and not ranges.keys() & {"cg_to_front", "cg_height"},
        aim_seconds=aim_seconds(car),
        steering_a_step=car.steering_rate * step_seconds / car.max_steering,
    )


def range_table(car: Car, ranges: CarRanges) -> np.ndarray:
    """Return the table for `Batch.car_ranges`. A field with no range has the car's own value at both ends."""
    fixed = {name: getattr(car, name) for name in VARIABLE}
    if car.inertia == inertia_of(car.mass, car.length, car.width):
        fixed["inertia"] = _OF_A_BOX
    return np.array([ranges.get(name, [fixed[name]] * 2) for name in VARIABLE], float)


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
    for field in range(_VARIABLE_COUNT):  # `Builds` begins with them
        pointer_at(DOUBLES, address_of(build))[field * WIDTH] = _drawn(batch, key, field)
    if build.inertia == _OF_A_BOX:
        build.inertia = _inertia_of(build.mass, 2 * chassis.half_length, 2 * chassis.half_width)
    build.cg_to_rear = chassis.wheelbase - build.cg_to_front
    build.front_load = build.mass * GRAVITY * (build.cg_to_rear / chassis.wheelbase)
    build.rear_load = build.mass * GRAVITY * (build.cg_to_front / chassis.wheelbase)
    acceleration = _acceleration_of(build.drive_force, build.mass, math.inf if chassis.has_linear_tyres else build.grip)
    build.drag = 0.0 if chassis.full_drive_speed else _drag_of(acceleration, build.mass, chassis.top_speed)
    axles = build.front_stiffness, build.rear_stiffness, build.cg_to_front, build.cg_to_rear
    response = build.grip * _slip_response(*axles, build.mass / build.inertia)
    build.rolling_speed = max(_ROLLING_SPEED, _STABLE_SHARE * response * batch.substep)
    build.per_mass, build.per_inertia = 1 / build.mass, 1 / build.inertia
    build.mass_a_substep, build.inertia_a_substep = build.mass / batch.substep, build.inertia / batch.substep


@per_step
def fill_builds(address: int, lanes: int) -> None:
    """Give every lane a build before its first episode, since idle lanes are computed too."""
    for index in range(lanes):
        draw_build(pointer_at(BATCH_POINTER, address), index, np.uint64(0))


def substeps_for(car: Car, ranges: CarRanges, step_seconds: float, bounces: bool) -> int:
    """Return how many substeps keep every car within the ranges from jumping a wall, and its tyres and drag stable.

    A car that `bounces` off solid walls must be stopped well before its middle reaches the wall.
    """
    low, high = (dict(zip(VARIABLE, ends, strict=True)) for ends in range_table(car, ranges).T)
    is_linear = car.tyres == "linear"
    against_jumps = car.top_speed * step_seconds / ((0.25 if bounces else 0.75) * car.width)
    mass_per_inertia = high["mass"] / low["inertia"] if low["inertia"] else car.mass / car.inertia
    response = max(
        slip_response(high["front_stiffness"], high["rear_stiffness"], front, car.wheelbase - front, mass_per_inertia)
        for front in (low["cg_to_front"], high["cg_to_front"])
    )
    against_wobble = response * (high["grip"] if is_linear else 1) / SLIP_SPEED * step_seconds
    acceleration = acceleration_of(high["drive_force"], low["mass"], math.inf if is_linear else high["grip"])
    against_overshoot = 4 * acceleration * step_seconds / car.top_speed
    least = round(step_seconds / _LINEAR_SUBSTEP, 6) if is_linear else 0
    return math.ceil(max(against_jumps, against_wobble, against_overshoot, least))
