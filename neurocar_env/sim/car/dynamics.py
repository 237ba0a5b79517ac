"""A single-track car: tyre forces for both engines, and the batch engine's integrator."""

import math

from neurocar_base.simd.kernels import clip, inlined, polynomial
from neurocar_base.simd.lanes import Lanes, Mask, fma, maximum, minimum, sqrt, where
from neurocar_env.car import PEDAL_GRIP
from neurocar_env.sim.memory import Builds, Cars, Chassis

# Slip is measured against at least this speed, in m/s, which keeps the tyres stable at rest.
SLIP_SPEED = 5.0
_FASTEST_SPIN = 15.0  # rad/s; a small, strong car at full lock could otherwise spin up without end
_REVERSE_SHARE = 0.4  # of the drive force
# The speed controller of f1tenth_gym: acceleration for each m/s of the gap to the target, in 1/s.
SPEED_UP_GAIN, SLOW_DOWN_GAIN, GAIN_FROM_REST = 4.755, 19.02, 0.2

# Taylor series, exact to rounding within a radian. Library calls would not be vectorised.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))
_ARCSINE = (5 / 112, 3 / 40, 1 / 6, 1.0)  # to 1e-4 within half a radian, which is more slip than a car can hold

Forces = tuple[Lanes, Lanes, Lanes]  # x and y in N, and torque in N m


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
def side_acceleration(cars: Cars) -> Lanes:
    """Return speed times yaw rate: the acceleration to the left, in m/s^2, of a car that holds its bend."""
    return speed_of(cars) * cars.yaw_rate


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
def throttle_toward(chassis: Chassis, builds: Builds, cars: Cars, target: Lanes) -> Lanes:
    """Return the throttle with which the speed controller closes the gap to `target`, a share of the top speed."""
    speed = speed_of(cars)
    gap = target * chassis.top_speed - speed
    gain = where(gap > 0.0, SPEED_UP_GAIN, SLOW_DOWN_GAIN) * where(speed > 0.0, 1.0, GAIN_FROM_REST)
    force = gap * minimum(gain * builds.mass, builds.mass_a_substep) + builds.drag * speed * speed
    return clip(force / where(force > 0.0, builds.drive_force, maximum(builds.brake_force, 1e-30)), -1.0, 1.0)


@inlined
def tyre_forces(
    chassis: Chassis, builds: Builds, cars: Cars, moving: Mask, steer: Lanes, throttle: Lanes, seconds: float
) -> Forces:
    """Turn the front wheels, and return the force (x, y) and torque on each car for the next `seconds`."""
    most, before = builds.steering_rate * seconds, cars.steering
    steering = before + clip(steer * builds.max_steering - before, -most, most)
    cars.steering = where(moving, steering, before)
    pedal = _pedal_force(chassis, builds, throttle, body_velocity(cars)[0])
    if chassis.full_drive_speed:
        pedal = _limited_drive(chassis, builds, cars, pedal)
    if chassis.has_linear_tyres:
        force_x, force_y, torque = _linear_tyres(chassis, builds, cars, before, steering, pedal)
    else:
        force_x, force_y, torque = _saturating_tyres(chassis, builds, cars, steering, pedal)
    drag, per_rate = -builds.drag * speed_of(cars), builds.inertia_a_substep
    torque = clip(torque, (-_FASTEST_SPIN - cars.yaw_rate) * per_rate, (_FASTEST_SPIN - cars.yaw_rate) * per_rate)
    return fma(drag, cars.vx, force_x), fma(drag, cars.vy, force_y), torque


@inlined
def _limited_drive(chassis: Chassis, builds: Builds, cars: Cars, pedal: Lanes) -> Lanes:
    """Return the pedal's force, within what the motor gives at this speed and the limiter allows."""
    speed, forward = speed_of(cars), body_velocity(cars)[0]
    of_motor = builds.drive_force * chassis.full_drive_speed / maximum(speed, chassis.full_drive_speed)
    most = minimum(of_motor, (chassis.top_speed - speed) * builds.mass_a_substep)
    return where(forward < 0.0, maximum(pedal, -most), minimum(pedal, most))


@inlined
def _axle_loads(chassis: Chassis, builds: Builds, pedal: Lanes) -> tuple[Lanes, Lanes]:
    """Return the front and the rear axle's load in N, as the pedal's force shifts it."""
    shift = clip(pedal * builds.cg_height * (1 / chassis.wheelbase), -builds.rear_load, builds.front_load)
    return builds.front_load - shift, builds.rear_load + shift


@inlined
def _share_out_grip(grip: Lanes, wanted: Lanes) -> tuple[Lanes, Lanes]:
    """Return the drive or braking that an axle with so much grip delivers, and the side force that it has left."""
    push = clip(wanted, -PEDAL_GRIP * grip, PEDAL_GRIP * grip)
    return push, sqrt(grip * grip - push * push)


@inlined
def _saturating_tyres(chassis: Chassis, builds: Builds, cars: Cars, steering: Lanes, pedal: Lanes) -> Forces:
    """Each axle's side force is linear in its slip, up to the friction circle."""
    front_load, rear_load = builds.front_load, builds.rear_load
    if chassis.has_equal_axles:
        front_push, front_most = rear_push, rear_most = _share_out_grip(builds.grip * front_load, 0.5 * pedal)
    else:
        deliverable = PEDAL_GRIP * builds.grip * (front_load + rear_load)
        front_load, rear_load = _axle_loads(chassis, builds, clip(pedal, -deliverable, deliverable))
        front_push, front_most = _share_out_grip(builds.grip * front_load, 0.5 * pedal)
        rear_push, rear_most = _share_out_grip(builds.grip * rear_load, 0.5 * pedal)
    wheel_cos, wheel_sin = _cos_sin(steering)
    forward, leftward = body_velocity(cars)
    slip_speed = maximum(abs(forward), SLIP_SPEED)
    front_slip = (leftward + cars.yaw_rate * builds.cg_to_front) * wheel_cos - forward * wheel_sin
    rear_slip = leftward - cars.yaw_rate * builds.cg_to_rear
    front_side = clip(front_slip * (-(builds.front_stiffness * front_load) / slip_speed), -front_most, front_most)
    rear_side = clip(rear_slip * (-(builds.rear_stiffness * rear_load) / slip_speed), -rear_most, rear_most)
    front_forward, front_leftward = rotate(front_push, front_side, wheel_cos, wheel_sin)
    force_x, force_y = rotate(front_forward + rear_push, front_leftward + rear_side, cars.cos, cars.sin)
    # The moment about the middle of the wheelbase, and then about the centre of gravity.
    torque = (front_leftward - rear_side) * (0.5 * chassis.wheelbase)
    return force_x, force_y, torque + (front_leftward + rear_side) * (builds.cg_to_front - 0.5 * chassis.wheelbase)


@inlined
def _linear_tyres(chassis: Chassis, builds: Builds, cars: Cars, before: Lanes, steering: Lanes, pedal: Lanes) -> Forces:
    """CommonRoad's single-track model: the pedal sets the speed, and side forces that never saturate bend the path.

    `before` is the wheels' angle as the substep begins. The forces bring about exactly one Euler step of that model.
    """
    forward, leftward = body_velocity(cars)
    speed = maximum(speed_of(cars), builds.rolling_speed)
    sideways_share = leftward / speed
    slip = sideways_share * polynomial(sideways_share * sideways_share, _ARCSINE)
    front_load, rear_load = _axle_loads(chassis, builds, pedal)
    turning = cars.yaw_rate / speed
    front = builds.grip * builds.front_stiffness * front_load * (before - slip - turning * builds.cg_to_front)
    rear = builds.grip * builds.rear_stiffness * rear_load * (turning * builds.cg_to_rear - slip)
    momentum = speed * builds.mass_a_substep
    turn_cos, turn_sin = _cos_sin(clip((front + rear) / momentum, -1.0, 1.0))
    growth = 1.0 + pedal / momentum
    vx, vy = rotate(cars.vx * growth, cars.vy * growth, turn_cos, turn_sin)
    torque = front * builds.cg_to_front - rear * builds.cg_to_rear

    # At walking pace and in reverse that model is unstable, and the car rolls where its wheels point.
    rolls = forward < builds.rolling_speed
    rolling, (wheel_cos, wheel_sin) = forward + pedal / builds.mass_a_substep, _cos_sin(steering)
    yaw_rate = rolling * wheel_sin / (wheel_cos * chassis.wheelbase)
    force_x = (where(rolls, rolling * cars.cos, vx) - cars.vx) * builds.mass_a_substep
    force_y = (where(rolls, rolling * cars.sin, vy) - cars.vy) * builds.mass_a_substep
    return force_x, force_y, where(rolls, (yaw_rate - cars.yaw_rate) * builds.inertia_a_substep, torque)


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
