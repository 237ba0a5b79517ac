"""Slower cars on a straight road along x.

They drive in rows, all at one speed, and no row fills every traffic lane: so a way through always exists.
A row has two slots. Slot positions are fixed for an episode in the frame that moves with the traffic.
"""

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import called, clip, inlined
from neurocar_base.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    convert,
    count_bits,
    floor,
    load,
    mask_of,
    maximum,
    store,
    store_whole,
    where,
)
from neurocar_base.simd.structs import Addresses, advanced, lane_of, on_stack
from neurocar_env.sim.memory import Batch, Cars, Road
from neurocar_env.sim.task.draws import draw

SLOTS_A_ROW = 2
ROW_RANGES = 2 * WIDTH
SPEED_SHARE = 0.3  # of the driven car's top speed
ROW_GAP = 10.0  # car lengths, at a density of 1
MOST_DENSITY = 2.5  # a car at the traffic's speed still has room to cross the road between two rows
EMPTY = 2.0**18  # m: the x and y of a slot with no car
JITTER = 0.12  # of the gap between rows, or of ROW_GAP if that is less
_ROUNDING = 0.01  # m
_SECOND_CAR_CHANCE = 0.25
# The lanes of two cars' chains, lowest bit first. Corners go rear right, front right, front left, rear left.
_FIRST_CAR = 0b0000_0000_1111_1111
_FRONT_CORNERS = 0b0110_0110_0110_0110
_LEFT_CORNERS = 0b1100_1100_1100_1100


def slots_for(rows: int) -> int:
    """Return the number of slots for so many rows of traffic, rounded up to whole vectors."""
    return -(-rows * SLOTS_A_ROW // WIDTH) * WIDTH


@called
def place_traffic(batch: Batch, road: Road, index: int, key: np.uint64) -> None:
    """Fill the slots of car `index` for the episode with this key."""
    start = 2 * index * batch.traffic_slots
    for slot in range(2 * batch.traffic_slots):
        batch.traffic[start + slot] = EMPTY
    choices = road.traffic_lane_count
    first_blocked = int(draw(key, 10) * choices)
    for row in range(road.traffic_rows):
        # The first rows block each traffic lane in turn, so holding one never works.
        traffic_lane = first_blocked + row if row < choices else int(draw(key, 11 + 5 * row) * choices)
        for nth in range(1 + (draw(key, 12 + 5 * row) < _SECOND_CAR_CHANCE and choices > 2)):
            slot = start + row * SLOTS_A_ROW + nth
            jitter = batch.row_jitter * (2 * draw(key, 13 + 5 * row + nth) - 1)
            batch.traffic[slot] = (row + 1 + jitter) * batch.row_gap
            batch.traffic[slot + batch.traffic_slots] = road.traffic_lane_ys[traffic_lane % choices]
            traffic_lane += 1 + int(draw(key, 15 + 5 * row) * (choices - 1))


@inlined
def first_row_reach(batch: Batch) -> float:
    """Return the least x at which a car could touch the first row of traffic at time 0."""
    return (1 - batch.row_jitter) * batch.row_gap - 2 * batch.chassis.half_length - _ROUNDING


@inlined
def position_in_traffic(batch: Batch, car: Cars) -> Lanes:
    """Return the x of one car, or of a pack, in the frame that moves with the traffic."""
    return car.x - batch.traffic_speed * car.clock


@inlined
def find_rows(batch: Batch, cars: Cars, behind: Lanes, ahead: Lanes, rows: Addresses) -> None:
    """Write the first and the end of the rows that each car may touch, or see within so many metres."""
    x, per_gap = position_in_traffic(batch, cars), 1 / batch.row_gap
    touch = 2 * batch.chassis.half_length
    slack = batch.chassis.half_length + batch.row_jitter * batch.row_gap + _ROUNDING
    store_whole(rows, 0, clip(floor((x - maximum(behind, touch) - slack) * per_gap), 0.0, batch.traffic_slots))
    store_whole(rows, WIDTH, clip(floor((x + maximum(ahead, touch) + slack) * per_gap), 0.0, batch.traffic_slots))


@inlined
def for_two_cars(first: float, second: float) -> Lanes:
    """Return one value in the lanes of the first car's chain, and the other in the second's."""
    return where(mask_of(_FIRST_CAR), first, second)


@inlined
def outline_of(half_length: Lanes, half_width: Lanes) -> tuple[Lanes, Lanes]:
    """Return how far each corner is ahead of its car's centre and to its left, twice round each of two cars."""
    ahead, left = mask_of(_FRONT_CORNERS), mask_of(_LEFT_CORNERS)
    return where(ahead, half_length, -half_length), where(left, half_width, -half_width)


@inlined
def row_corners(batch: Batch, index: int, row: int) -> tuple[Lanes, Lanes]:
    """Return the chains of corners of a row's two cars, in the traffic's frame."""
    xs = 2 * index * batch.traffic_slots + row * SLOTS_A_ROW
    ys = xs + batch.traffic_slots
    x = for_two_cars(np.float64(batch.traffic[xs]), batch.traffic[xs + 1])
    y = for_two_cars(np.float64(batch.traffic[ys]), batch.traffic[ys + 1])
    ahead, left = outline_of(batch.chassis.half_length, batch.chassis.half_width)
    return x + ahead, y + left


@inlined
def move_traffic(batch: Batch, cars: Cars, first: int, lanes: int) -> None:
    """Let a substep pass for these lanes, and count how much of its traffic is wholly behind each car."""
    cars.clock = where(mask_of(lanes), cars.clock + batch.substep, cars.clock)
    rears = on_stack(np.float32(0), WIDTH)
    store(rears, 0, convert(position_in_traffic(batch, cars) - 2 * batch.chassis.half_length, np.float32(0)), WIDTH)
    slots = batch.traffic_slots
    for lane in each_lane(lanes):
        xs = advanced(batch.traffic, 2 * (first + lane) * slots)
        passed = slot = 0
        while slot < slots:
            passed += count_bits(bits(load(xs, slot) < rears[lane]))
            slot += WIDTH
        lane_of(cars, lane).passed = passed
