"""A single-track car: tyre forces for both engines, and the batch engine's integrator."""

import math

from neurocar_base.simd.kernels import clip, inlined, polynomial
from neurocar_base.simd.lanes import Lanes, Mask, fma, maximum, minimum, sqrt, where
from neurocar_env.car import PEDAL_GRIP
from neurocar_env.sim.memory import Builds, Cars, Chassis

# Slip is measured against at least this speed, in m/s, which keeps the tyres stable at rest.
SLIP_SPEED = 5.0
CORNERING_STIFFNESS = 13.6  # side force per radian of slip, in axle loads
_FASTEST_SPIN = 15.0  # rad/s; a small, strong car at full lock could otherwise spin up without end
_REVERSE_SHARE = 0.4  # of the drive force

# Taylor series, exact to rounding within a radian. Library calls would not be vectorised.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))


@inlined
def _cos_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    square = angle * angle
    return polynomial(square, _COSINE), angle * polynomial(square, _SINE)


@inlined
def rotate(x: Lanes, y: Lanes, cos: Lanes, sin: Lanes) -> tuple[Lanes, Lanes]:
    """Return a vector, turned counter-clockwise by the angle with this cosine and sine."""
    return fma(x, cos, -(y * sin)), fma(x, sin, y * cos)


@inlined
def body_velocity(cars: Cars) -> tuple[Lanes, Lanes]:
    """Return the cars' forward and leftward speed."""
    return rotate(cars.vx, cars.vy, cars.cos, -cars.sin)


@inlined
def speed_of(cars: Cars) -> Lanes:
    """Return the cars' speed over the ground, in m/s."""
    return sqrt(fma(cars.vx, cars.vx, cars.vy * cars.vy))


@inlined
def _pedal_force(chassis: Chassis, builds: Builds, throttle: Lanes, forward: Lanes) -> Lanes:
    """Return the force of drive and brakes. Brakes stop the car and then hold it, unless it has a reverse gear."""
    pedal = maximum(-throttle, 0.0)
    brake_limit = pedal * builds.brake_force
    to_stop = forward * -builds.mass_a_substep
    if chassis.has_reverse_gear:
        backward = maximum(minimum(to_stop, -pedal * (_REVERSE_SHARE * builds.drive_force)), -brake_limit)
    else:
        backward = clip(to_stop, -brake_limit, brake_limit)
    return fma(maximum(throttle, 0.0), builds.drive_force, backward)


@inlined
def tyre_forces(
    chassis: Chassis, builds: Builds, cars: Cars, moving: Mask, steer: Lanes, throttle: Lanes, seconds: float
) -> tuple[Lanes, Lanes, Lanes]:
    """Turn the front wheels, and return the force (x, y) and torque on each car for the next `seconds`."""
    most = builds.steering_rate * seconds
    steering = cars.steering + clip(steer * builds.max_steering - cars.steering, -most, most)
    cars.steering = where(moving, steering, cars.steering)
    wheel_cos, wheel_sin = _cos_sin(steering)

    forward, leftward = body_velocity(cars)
    most_push = PEDAL_GRIP * builds.axle_grip
    axle_push = clip(0.5 * _pedal_force(chassis, builds, throttle, forward), -most_push, most_push)
    side_grip = sqrt(builds.axle_grip * builds.axle_grip - axle_push * axle_push)
    per_slip_speed = -builds.axle_stiffness / maximum(abs(forward), SLIP_SPEED)
    swing = cars.yaw_rate * chassis.half_wheelbase
    front_slip = (leftward + swing) * wheel_cos - forward * wheel_sin
    front_side = clip(front_slip * per_slip_speed, -side_grip, side_grip)
    rear_side = clip((leftward - swing) * per_slip_speed, -side_grip, side_grip)

    front_forward, front_leftward = rotate(axle_push, front_side, wheel_cos, wheel_sin)
    force_x, force_y = rotate(front_forward + axle_push, front_leftward + rear_side, cars.cos, cars.sin)
    drag = -builds.drag * speed_of(cars)
    torque = (front_leftward - rear_side) * chassis.half_wheelbase
    per_rate = builds.inertia_a_substep
    torque = clip(torque, (-_FASTEST_SPIN - cars.yaw_rate) * per_rate, (_FASTEST_SPIN - cars.yaw_rate) * per_rate)
    return fma(drag, cars.vx, force_x), fma(drag, cars.vy, force_y), torque


@inlined
def integrate(
    builds: Builds, cars: Cars, moving: Mask, force_x: Lanes, force_y: Lanes, torque: Lanes, seconds: float
) -> None:
    """Advance the moving cars by `seconds`: positions first, from the old velocities, as pymunk does it."""
    dt = where(moving, seconds, 0.0)
    cars.x = fma(cars.vx, dt, cars.x)
    cars.y = fma(cars.vy, dt, cars.y)
    turn = cars.yaw_rate * dt
    cars.heading = cars.heading + turn
    turn_cos, turn_sin = _cos_sin(turn)
    cars.cos, cars.sin = rotate(cars.cos, cars.sin, turn_cos, turn_sin)
    cars.vx = fma(force_x * builds.per_mass, dt, cars.vx)
    cars.vy = fma(force_y * builds.per_mass, dt, cars.vy)
    cars.yaw_rate = fma(torque * builds.per_inertia, dt, cars.yaw_rate)
