"""Slower cars on a straight road along x.

They drive in rows, all at one speed, and no row fills every traffic lane: so a way through always exists.
A row has two slots. Slot positions are fixed for an episode in the frame that moves with the traffic.
"""

import numpy as np

from neurocar_base.simd.kernels import called, inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, bits, count_bits, load, mask_of, where
from neurocar_env.sim.memory import Batch, Cars, Road
from neurocar_env.sim.task.draws import draw

SLOTS_A_ROW = 2
SPEED_SHARE = 0.3  # of the driven car's top speed
ROW_GAP = 10.0  # car lengths
EMPTY = 2.0**18  # m: the x and y of a slot with no car
_JITTER = 0.12  # of the gap between rows
_SECOND_CAR_CHANCE = 0.25
# The lanes of `row_corners`, lowest bit first. Corners go rear right, front right, front left, rear left.
_FIRST_CAR = 0b0000_0000_1111_1111
_FRONT_CORNERS = 0b0110_0110_0110_0110
_LEFT_CORNERS = 0b1100_1100_1100_1100


def slots_for(rows: int) -> int:
    """Rounded up to whole vectors."""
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
        for seat in range(1 + (draw(key, 12 + 5 * row) < _SECOND_CAR_CHANCE and choices > 2)):
            slot = start + row * SLOTS_A_ROW + seat
            jitter = _JITTER * (2 * draw(key, 13 + 5 * row + seat) - 1)
            batch.traffic[slot] = (row + 1 + jitter) * batch.row_gap
            batch.traffic[slot + batch.traffic_slots] = road.traffic_lane_ys[traffic_lane % choices]
            traffic_lane += 1 + int(draw(key, 15 + 5 * row) * (choices - 1))


@inlined
def position_in_traffic(batch: Batch, car: Cars) -> float:
    """The car's x in the traffic's frame."""
    return car.x - batch.traffic_speed * car.clock


@inlined
def nearby_rows(batch: Batch, road: Road, car: Cars) -> tuple[int, int]:
    """The range of rows that may be within the car's sight."""
    x, per_gap = position_in_traffic(batch, car), 1 / batch.row_gap
    sight = max(batch.ray_range, 2 * batch.chassis.half_length) + batch.chassis.half_length + _JITTER * batch.row_gap
    first_row, end_row = int((x - sight) * per_gap), int((x + sight) * per_gap)
    return min(max(first_row, 0), road.traffic_rows), min(max(end_row, 0), road.traffic_rows)


@inlined
def row_corners(batch: Batch, index: int, row: int) -> tuple[Lanes, Lanes]:
    """Twice round each of a row's two cars: the chains of corners that the rays test."""
    xs = 2 * index * batch.traffic_slots + row * SLOTS_A_ROW
    ys, first_car = xs + batch.traffic_slots, mask_of(_FIRST_CAR)
    x = where(first_car, np.float64(batch.traffic[xs]), batch.traffic[xs + 1])
    y = where(first_car, np.float64(batch.traffic[ys]), batch.traffic[ys + 1])
    half_length, half_width = batch.chassis.half_length, batch.chassis.half_width
    ahead, left = mask_of(_FRONT_CORNERS), mask_of(_LEFT_CORNERS)
    return x + where(ahead, half_length, -half_length), y + where(left, half_width, -half_width)


@inlined
def count_passed(batch: Batch, index: int, car: Cars) -> int:
    """How much of its traffic is wholly behind car `index`."""
    behind = position_in_traffic(batch, car) - 2 * batch.chassis.half_length
    passed = slot = 0
    while slot < batch.traffic_slots:
        passed += count_bits(bits(load(batch.traffic, 2 * index * batch.traffic_slots + slot) < behind))
        slot += WIDTH
    return passed
