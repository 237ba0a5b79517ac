"""Other cars in a car's rays, and the `rivals` sensor."""

import math

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import FLOATS, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH, load, maximum, splat, store
from neurocar_base.simd.structs import Floats32, lane_of, on_stack, pointer_at
from neurocar_env.sim.memory import BATCH_POINTER, Batch, Cars
from neurocar_env.sim.racing.worlds import lowest_lane, on_the_road, rivals_within, seen_from
from neurocar_env.sim.sensing.chains import rival_corners
from neurocar_env.sim.sensing.fans import RAYS_A_FAN
from neurocar_env.sim.sensing.rays import FOUND_FLOATS, cast, largest_of_each
from neurocar_env.sim.sensing.sensors import RIVAL_VALUES, RIVALS_SENSED

_SINGLE = np.float32(0)


@range_kernel
def see_kernel(address: int, pack: int, lanes: int, nearness_address: int) -> None:
    """Shorten the rays of these lanes where they meet another car."""
    batch, nearness = pointer_at(BATCH_POINTER, address), pointer_at(FLOATS, nearness_address)
    cars, found, near = batch.cars[pack], on_stack(_SINGLE, FOUND_FLOATS), on_stack(np.int64(0), WIDTH)
    present, anyone = on_the_road(cars), 0
    reach = batch.ray_range + batch.chassis.half_length + batch.chassis.half_width
    for lane in range(WIDTH):
        near[lane] = rivals_within(batch, cars, lane, reach) & present if lanes >> lane & 1 else 0
        anyone |= near[lane]
    nothing = splat(_SINGLE)
    for index in range(batch.fan_count if anyone else 0):
        fan = batch.fans[index]
        slopes = fan.slopes[0], fan.slopes[1], fan.slopes[2], fan.slopes[3], fan.slopes[4]
        for lane in range(WIDTH):
            car, left, best = lane_of(cars, lane), near[lane], (nothing, nothing, nothing, nothing, nothing)
            while left:  # two at a time
                one, left = lowest_lane(left), left & (left - 1)
                two, left = lowest_lane(left) if left else one, left & (left - 1)
                places = seen_from(car, lane_of(cars, one)), seen_from(car, lane_of(cars, two))
                best = cast(slopes, np.float32(fan.facing), rival_corners(batch, *places, _SINGLE), best)
            for k in range(RAYS_A_FAN):
                store(found, (k * WIDTH + lane) * WIDTH, best[k], WIDTH)
        for k in range(RAYS_A_FAN):
            row = fan.rows[k] * WIDTH
            store(nearness, row, maximum(load(nearness, row), largest_of_each(found, k * WIDTH) * fan.scales[k]), WIDTH)


@inlined
def _nearest(cars: Cars, car: Cars, among: int) -> int:
    least, nearest = math.inf, 0
    for lane in each_lane(among):
        other = lane_of(cars, lane)
        square = (other.x - car.x) ** 2 + (other.y - car.y) ** 2
        if square < least:
            least, nearest = square, lane
    return nearest


@inlined
def _describe(batch: Batch, car: Cars, other: Cars, rows: Floats32, start: int) -> None:
    ahead, left, _, _ = seen_from(car, other)
    dvx, dvy = (other.vx - car.vx) / batch.chassis.top_speed, (other.vy - car.vy) / batch.chassis.top_speed
    rows[start] = 1.0
    rows[start + WIDTH], rows[start + 2 * WIDTH] = ahead / batch.ray_range, left / batch.ray_range
    rows[start + 3 * WIDTH] = min(max(dvx * car.cos + dvy * car.sin, -1.0), 1.0)
    rows[start + 4 * WIDTH] = min(max(dvy * car.cos - dvx * car.sin, -1.0), 1.0)


@range_kernel
def sense_kernel(address: int, pack: int, lanes: int, rows_address: int) -> None:
    """Fill in the rows of the `rivals` sensor for these lanes. The rows hold zeros before."""
    batch, rows = pointer_at(BATCH_POINTER, address), pointer_at(FLOATS, rows_address)
    cars = batch.cars[pack]
    present = on_the_road(cars)
    for lane in each_lane(lanes & batch.race.learners):
        car, left = lane_of(cars, lane), rivals_within(batch, cars, lane, batch.ray_range) & present
        for rank in range(RIVALS_SENSED):
            if left:
                nearest = _nearest(cars, car, left)
                _describe(batch, car, lane_of(cars, nearest), rows, rank * len(RIVAL_VALUES) * WIDTH + lane)
                left &= ~(1 << nearest)
