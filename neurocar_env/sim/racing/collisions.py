"""What the cars of one world do to each other: contact, and the slipstream."""

import math

from neurocar_base.simd.kernels import DOUBLES, clip, range_kernel
from neurocar_base.simd.lanes import WIDTH, bits, mask_of, maximum, splat, store, where
from neurocar_base.simd.structs import pointer_at
from neurocar_env.sim.memory import BATCH_POINTER, CAR
from neurocar_env.sim.racing.worlds import lanes_with_neighbour, on_the_road, seen_from, shifted_bits, shifted_cars

_WAKE_LENGTH = 12.0  # car lengths behind a car, at which its slipstream has faded
_WAKE_WIDTH = 2.0  # car widths to either side, likewise


@range_kernel
def collide_kernel(address: int, pack: int, moving: int) -> None:
    """Mark both of each two `moving` cars that touch as crashed, by the test of separating axes."""
    batch = pointer_at(BATCH_POINTER, address)
    cars, length, width, out = batch.cars[pack], batch.chassis.half_length, batch.chassis.half_width, 0
    reach = 2 * math.sqrt(length**2 + width**2)
    for shift in range(1, batch.world_size):
        ahead, left, cos, sin = seen_from(cars, shifted_cars(cars, shift))
        near = moving & shifted_bits(moving, shift) & lanes_with_neighbour(batch, shift)
        near &= bits(maximum(abs(ahead), abs(left)) <= reach)
        if near:
            lengthways = maximum(abs(ahead), abs(ahead * cos + left * sin))
            sideways = maximum(abs(left), abs(left * cos - ahead * sin))
            touching = near & bits(lengthways <= length + length * abs(cos) + width * abs(sin))
            touching &= bits(sideways <= width + length * abs(sin) + width * abs(cos))
            out |= touching | touching << shift
    if out:
        cars.contact = where(mask_of(out), CAR, cars.contact)


@range_kernel
def shelter_kernel(address: int, pack: int, shares_address: int) -> None:
    """Write the share of its drag that each car loses in the slipstream of the cars ahead."""
    batch = pointer_at(BATCH_POINTER, address)
    cars, chassis, shelter = batch.cars[pack], batch.chassis, splat(0.0)
    per_length, per_width = 1 / (2 * _WAKE_LENGTH * chassis.half_length), 1 / (2 * _WAKE_WIDTH * chassis.half_width)
    for shift in range(1 - batch.world_size, batch.world_size):
        lanes = lanes_with_neighbour(batch, shift) & shifted_bits(on_the_road(cars), shift)
        if lanes:
            ahead, left, cos, _ = seen_from(shifted_cars(cars, shift), cars)
            depth = clip(1.0 + ahead * per_length, 0.0, 1.0) * maximum(1.0 - abs(left) * per_width, 0.0) * cos
            shelter = where(mask_of(lanes) & (ahead < -2 * chassis.half_length), maximum(shelter, depth), shelter)
    store(pointer_at(DOUBLES, shares_address), 0, shelter * batch.race.slipstream, WIDTH)
