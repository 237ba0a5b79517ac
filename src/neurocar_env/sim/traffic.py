"""Slower cars on a straight road along x.

They drive in rows, all at one speed, and no row fills every lane: so a way through always exists.
A row has two slots. Slot positions are fixed for an episode in the frame that moves with the traffic.
"""

from typing import Any

import numpy as np

from ncbase.kernels import called, inlined
from ncbase.lanes import WIDTH, Lanes, bits, convert, count_bits, load, load_halves, mask_of, where
from neurocar_env.sim.draws import draw
from neurocar_env.sim.records import Cars, Road, World

SLOTS_A_ROW = 2
SPEED_SHARE = 0.3  # of the driven car's top speed
ROW_GAP = 8.5  # car lengths
EMPTY = 1e5  # m: the x and y of a slot with no car
CARS_A_TEST = WIDTH // 2  # two faces each
_JITTER = 0.12  # of the gap between rows
_SECOND_CAR_CHANCE = 0.4
_END_FACES = (1 << CARS_A_TEST) - 1


def slots_for(rows: int) -> int:
    """With spare slots, so that a vector read that starts at any row stays inside."""
    return rows * SLOTS_A_ROW + WIDTH if rows else 0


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
def nearby_slots(world: World, road: Road, x: float) -> tuple[int, int]:
    """The range of slots whose cars may be within sight of a car at `x`."""
    sight = max(world.ray_range, 2 * world.half_length) + world.half_length + _JITTER * world.row_gap
    first_row = min(max(int((x - sight) / world.row_gap), 0), road.traffic_rows)
    end_row = min(max(int((x + sight) / world.row_gap), 0), road.traffic_rows)
    return first_row * SLOTS_A_ROW, end_row * SLOTS_A_ROW


@inlined
def facing_sides(world: World, index: int, slot: int, x: float, y: float) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Of eight cars, the end and the side that face the point, as segments relative to it."""
    slot += 2 * index * world.traffic_slots
    dx = convert(load_halves(world.traffic, slot, slot), np.float64(0)) - x
    dy = convert(load_halves(world.traffic, slot + world.traffic_slots, slot + world.traffic_slots), np.float64(0)) - y
    to_end = where(dx > 0, -world.half_length, world.half_length)
    to_side = where(dy > 0, -world.half_width, world.half_width)
    ends = mask_of(_END_FACES)
    return dx + to_end, dy + to_side, dx + where(ends, to_end, -to_end), dy + where(ends, -to_side, to_side)


@inlined
def count_passed(world: World, road: Road, index: int, x: float) -> int:
    passed = 0
    slots = road.traffic_rows * SLOTS_A_ROW
    for slot in range(0, slots, WIDTH):
        passed += count_bits(bits(load(world.traffic, 2 * index * world.traffic_slots + slot) < x - 2 * world.half_length))
    return passed
