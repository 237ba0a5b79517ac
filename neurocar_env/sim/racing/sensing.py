"""The `rivals` sensor."""

import math

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import FLOATS, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Floats32, lane_of, pointer_at
from neurocar_env.sim.memory import BATCH_POINTER, Batch, Cars
from neurocar_env.sim.racing.worlds import on_the_road, rivals_within, seen_from
from neurocar_env.sim.sensing.sensors import RIVAL_VALUES, RIVALS_SENSED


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
    for lane in each_lane(lanes & batch.learner_lanes):
        car, left = lane_of(cars, lane), rivals_within(batch, cars, lane, batch.ray_range) & present
        for rank in range(RIVALS_SENSED):
            if left:
                nearest = _nearest(cars, car, left)
                _describe(batch, car, lane_of(cars, nearest), rows, rank * len(RIVAL_VALUES) * WIDTH + lane)
                left &= ~(1 << nearest)
