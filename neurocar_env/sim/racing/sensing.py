"""The `rivals` sensor."""

import math

import numpy as np

from neurocar_base.simd.kernels import FLOATS, clip, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH, Lanes, Mask, bits, convert, load, mask_of, splat, store, where
from neurocar_base.simd.structs import Floats64, on_stack, pointer_at
from neurocar_env.sim.memory import BATCH_POINTER
from neurocar_env.sim.racing.worlds import lanes_with_neighbour, on_the_road, seen_from, shifted_bits, shifted_cars
from neurocar_env.sim.sensing.sensors import RIVAL_VALUES, RIVALS_SENSED

_VALUES = len(RIVAL_VALUES)  # while they are sorted, the first is the square of the distance
_TABLE = RIVALS_SENSED * _VALUES * WIDTH


@inlined
def _swap(table: Floats64, row: int, is_nearer: Mask, values: Lanes) -> Lanes:
    kept = load(table, row * WIDTH)
    store(table, row * WIDTH, where(is_nearer, values, kept), WIDTH)
    return where(is_nearer, kept, values)


@range_kernel
def sense_kernel(address: int, pack: int, lanes: int, rows_address: int) -> None:
    """Write the rows of the `rivals` sensor for these lanes, by an insertion sort of the other cars."""
    batch, rows = pointer_at(BATCH_POINTER, address), pointer_at(FLOATS, rows_address)
    cars, table, top_speed = batch.cars[pack], on_stack(0.0, _TABLE), batch.chassis.top_speed
    for row in range(RIVALS_SENSED * _VALUES):
        store(table, row * WIDTH, splat(0.0 if row % _VALUES else math.inf), WIDTH)
    for shift in range(1 - batch.world_size, batch.world_size):
        other = shifted_cars(cars, shift)
        dx, dy = other.x - cars.x, other.y - cars.y
        square = dx * dx + dy * dy
        seeing = (
            lanes & batch.learner_lanes & lanes_with_neighbour(batch, shift) & shifted_bits(on_the_road(cars), shift)
        )
        seeing &= bits(square <= batch.ray_range**2)
        if seeing:
            ahead, left, _, _ = seen_from(cars, other)
            dvx, dvy = (other.vx - cars.vx) / top_speed, (other.vy - cars.vy) / top_speed
            faster, drift = dvx * cars.cos + dvy * cars.sin, dvy * cars.cos - dvx * cars.sin
            ahead, left, is_nearer = ahead / batch.ray_range, left / batch.ray_range, mask_of(0)
            for row in range(0, RIVALS_SENSED * _VALUES, _VALUES):
                is_nearer = is_nearer | (mask_of(seeing) & (square < load(table, row * WIDTH)))
                square = _swap(table, row, is_nearer, square)
                ahead, left = _swap(table, row + 1, is_nearer, ahead), _swap(table, row + 2, is_nearer, left)
                faster, drift = _swap(table, row + 3, is_nearer, faster), _swap(table, row + 4, is_nearer, drift)
    for row in range(RIVALS_SENSED * _VALUES):
        values = load(table, row * WIDTH)
        values = clip(values, -1.0, 1.0) if row % _VALUES else where(values < math.inf, 1.0, 0.0)
        store(rows, row * WIDTH, convert(values, np.float32(0)), WIDTH)
