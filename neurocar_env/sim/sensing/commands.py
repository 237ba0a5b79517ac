"""What a driver can know of its car from its own commands alone. Exported drivers repeat these rules."""

from neurocar_base.simd.kernels import clip, inlined
from neurocar_base.simd.lanes import Mask, where
from neurocar_env.sim.car.delay import controls_given
from neurocar_env.sim.memory import Batch

MEAN_SECONDS = 0.2  # the time constant of the mean steering, near that with which a small car settles into a bend


@inlined
def note_commands(batch: Batch, pack: int, stepped: Mask) -> None:
    """Record the controls of the simulation step that is closing, and where they should have turned the wheels."""
    cars, most = batch.cars[pack], batch.chassis.steering_a_step
    steer, pedal = controls_given(batch, pack, 0)
    expected = cars.expected_steering + clip(steer - cars.expected_steering, -most, most)
    mean = cars.mean_steering + (expected - cars.mean_steering) * min(batch.step_seconds / MEAN_SECONDS, 1.0)
    cars.last_steering, cars.last_pedal = (
        where(stepped, steer, cars.last_steering),
        where(stepped, pedal, cars.last_pedal),
    )
    cars.expected_steering = where(stepped, expected, cars.expected_steering)
    cars.mean_steering = where(stepped, mean, cars.mean_steering)
