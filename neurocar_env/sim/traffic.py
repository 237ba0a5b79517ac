"""Slower cars on a straight road along x.

They drive in rows, all at one speed, and no row fills every lane: so a way through always exists.
A row has two slots. Slot positions are fixed for an episode in the frame that moves with the traffic.
"""

from typing import Any

import numpy as np

from neurocar_base.simd.kernels import called, inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, bits, count_bits, load, mask_of, where
from neurocar_env.sim.draws import draw
from neurocar_env.sim.records import Cars, Road, World

SLOTS_A_ROW = 2
SPEED_SHARE = 0.3  # of the driven car's top speed
ROW_GAP = 10.0  # car lengths
EMPTY = 2.0**18  # m: the x and y of a slot with no car
_JITTER = 0.12  # of the gap between rows
_SECOND_CAR_CHANCE = 0.25


def slots_for(rows: int) -> int:
    """Rounded up to whole vectors."""
    return -(-rows * SLOTS_A_ROW // WIDTH) * WIDTH


@called
def place_traffic(world: World, road: Road, index: int, key: Any) -> None:
    start = 2 * index * world.traffic_slots
    for slot in range(2 * world.traffic_slots):
        world.traffic[start + slot] = EMPTY
    first_lane = int(draw(key, 10) * road.lane_count)
    for row in range(road.traffic_rows):
        # The first rows block each lane in turn, so holding one lane never works.
        lane = first_lane + row if row < road.lane_count else int(draw(key, 11 + 5 * row) * road.lane_count)
        for seat in range(1 + (draw(key, 12 + 5 * row) < _SECOND_CAR_CHANCE and road.lane_count > 2)):
            slot = start + row * SLOTS_A_ROW + seat
            jitter = _JITTER * (2 * draw(key, 13 + 5 * row + seat) - 1)
            world.traffic[slot] = (row + 1 + jitter) * world.row_gap
            world.traffic[slot + world.traffic_slots] = road.lanes[lane % road.lane_count]
            lane += 1 + int(draw(key, 15 + 5 * row) * (road.lane_count - 1))


@inlined
def position_in_traffic(world: World, car: Cars) -> float:
    """The car's x in the traffic's frame."""
    return car.x - world.traffic_speed * car.clock


@inlined
def nearby_rows(world: World, road: Road, car: Cars) -> tuple[int, int]:
    """The range of rows that may be within the car's sight."""
    x, per_gap = position_in_traffic(world, car), 1 / world.row_gap
    sight = max(world.ray_range, 2 * world.half_length) + world.half_length + _JITTER * world.row_gap
    first_row, end_row = int((x - sight) * per_gap), int((x + sight) * per_gap)
    return min(max(first_row, 0), road.traffic_rows), min(max(end_row, 0), road.traffic_rows)


@inlined
def row_corners(world: World, index: int, row: int) -> tuple[Lanes, Lanes]:
    """Twice round each of a row's two cars: the chains of corners that the rays test."""
    xs = 2 * index * world.traffic_slots + row * SLOTS_A_ROW
    ys, first_car = xs + world.traffic_slots, mask_of(0x00FF)
    x = where(first_car, np.float64(world.traffic[xs]), world.traffic[xs + 1])
    y = where(first_car, np.float64(world.traffic[ys]), world.traffic[ys + 1])
    ahead, left = mask_of(0x6666), mask_of(0xCCCC)
    return x + where(ahead, world.half_length, -world.half_length), y + where(left, world.half_width, -world.half_width)


@inlined
def count_passed(world: World, index: int, car: Cars) -> int:
    behind = position_in_traffic(world, car) - 2 * world.half_length
    passed = slot = 0
    while slot < world.traffic_slots:
        passed += count_bits(bits(load(world.traffic, 2 * index * world.traffic_slots + slot) < behind))
        slot += WIDTH
    return passed
