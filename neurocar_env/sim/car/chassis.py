"""From a `Car` to the constants and the time step that the kernel moves it with."""

import math

from neurocar_base.simd.structs import Records
from neurocar_env.car import GRAVITY, Car
from neurocar_env.sim.car.dynamics import CORNERING_STIFFNESS, SLIP_SPEED
from neurocar_env.sim.memory import STEP_SECONDS, Chassis

_REVERSE_SHARE = 0.4  # of the drive force


def chassis_of(car: Car, reverse_gear: bool) -> Records:
    """One `Chassis` record."""
    axle_load = car.mass * GRAVITY / 2
    return Records(Chassis).set(
        half_length=car.length / 2,
        half_width=car.width / 2,
        half_wheelbase=car.wheelbase / 2,
        mass=car.mass,
        inertia=car.inertia,
        axle_grip=car.grip * axle_load,
        axle_stiffness=CORNERING_STIFFNESS * axle_load,
        drive_force=car.drive_force,
        brake_force=car.brake_force,
        reverse_force=_REVERSE_SHARE * car.drive_force if reverse_gear else 0.0,
        drag=car.drag,
        top_speed=car.top_speed,
        max_steering=car.max_steering,
        steering_rate=car.steering_rate,
    )


def substeps_for(car: Car) -> int:
    """Enough that the car cannot jump a wall, and that its tyres and drag stay stable."""
    against_jumps = car.top_speed * STEP_SECONDS / (0.75 * car.width)
    yaw_response = max(car.mass * car.wheelbase**2 / (4 * car.inertia), 1.0)
    against_wobble = yaw_response * CORNERING_STIFFNESS * GRAVITY / SLIP_SPEED * STEP_SECONDS
    against_overshoot = 4 * car.acceleration * STEP_SECONDS / car.top_speed
    return math.ceil(max(against_jumps, against_wobble, against_overshoot))
