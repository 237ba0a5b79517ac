"""Other cars and obstacles in a car's rays."""

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import FLOATS, called, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH, load, maximum, splat, store
from neurocar_base.simd.structs import Floats64, advanced, lane_of, on_stack, pointer_at
from neurocar_env.config import MAX_OBSTACLES
from neurocar_env.sim.memory import BATCH_POINTER, Batch, Spot
from neurocar_env.sim.racing.worlds import on_the_road, rivals_within, seen_from
from neurocar_env.sim.sensing.chains import Box, Corners, box_corners
from neurocar_env.sim.sensing.fans import RAYS_A_FAN
from neurocar_env.sim.sensing.rays import FOUND_FLOATS, cast, largest_of_each

_BOX_VALUES = 6
BOX_LIST = (WIDTH + MAX_OBSTACLES) * _BOX_VALUES  # doubles in one car's list of boxes
_PACK_LISTS = WIDTH * BOX_LIST
_SINGLE = np.float32(0)


@inlined
def obstacle_of(batch: Batch, index: int, number: int) -> Spot:
    """Return where one of the obstacles of car `index` stands."""
    return batch.spots[batch.obstacles[index * batch.obstacle_count + number]]


@inlined
def _append(boxes: Floats64, count: int, box: Box) -> int:
    for value in range(_BOX_VALUES):
        boxes[count * _BOX_VALUES + value] = box[value]
    return count + 1


@called
def list_boxes(batch: Batch, pack: int, lane: int, boxes: Floats64) -> int:
    """Write the cars and obstacles that one car's rays may reach, in its frame, and return their number."""
    cars, chassis, count = batch.cars[pack], batch.chassis, 0
    car, reach = lane_of(cars, lane), batch.ray_range + chassis.half_length + chassis.half_width
    if batch.world_size > 1:
        for other in each_lane(rivals_within(batch, cars, lane, reach) & on_the_road(cars)):
            count = _append(
                boxes, count, (*seen_from(car, lane_of(cars, other)), chassis.half_length, chassis.half_width)
            )
    for number in range(batch.obstacle_count):
        spot = obstacle_of(batch, pack * WIDTH + lane, number)
        if (spot.x - car.x) ** 2 + (spot.y - car.y) ** 2 < reach**2:
            count = _append(boxes, count, (*seen_from(car, spot), chassis.half_box, chassis.half_box))
    return count


@inlined
def listed_corners(boxes: Floats64, first: int, count: int, sense: float) -> Corners:
    """Return the corners of two boxes of a list, from `first` on. A `sense` of -1 makes them clockwise."""
    a, b = advanced(boxes, first * _BOX_VALUES), advanced(boxes, min(first + 1, count - 1) * _BOX_VALUES)
    return box_corners(
        (a[0], a[1], a[2], a[3], a[4], sense * a[5]), (b[0], b[1], b[2], b[3], b[4], sense * b[5]), _SINGLE
    )


@range_kernel
def boxes_kernel(address: int, pack: int, lanes: int, nearness_address: int) -> None:
    """Shorten the fans of rays of these lanes where they meet another car or an obstacle."""
    batch, nearness = pointer_at(BATCH_POINTER, address), pointer_at(FLOATS, nearness_address)
    lists, counts, found = on_stack(0.0, _PACK_LISTS), on_stack(np.int64(0), WIDTH), on_stack(_SINGLE, FOUND_FLOATS)
    nothing, total = splat(_SINGLE), 0
    for lane in range(WIDTH):
        counts[lane] = list_boxes(batch, pack, lane, advanced(lists, lane * BOX_LIST)) if lanes >> lane & 1 else 0
        total += counts[lane]
    for index in range(batch.fan_count if total else 0):
        fan = batch.fans[index]
        slopes = fan.slopes[0], fan.slopes[1], fan.slopes[2], fan.slopes[3], fan.slopes[4]
        for lane in range(WIDTH):
            best, first = (nothing, nothing, nothing, nothing, nothing), 0
            while first < counts[lane]:
                corners = listed_corners(advanced(lists, lane * BOX_LIST), first, counts[lane], 1.0)
                best, first = cast(slopes, np.float32(fan.facing), corners, best), first + 2
            for k in range(RAYS_A_FAN):
                store(found, (k * WIDTH + lane) * WIDTH, best[k], WIDTH)
        for k in range(RAYS_A_FAN):
            row = fan.rows[k] * WIDTH
            store(nearness, row, maximum(load(nearness, row), largest_of_each(found, k * WIDTH) * fan.scales[k]), WIDTH)
