"""Contact between the cars of one world."""

import math
from typing import Any

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import gather_records, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH, mask_of, maximum, where
from neurocar_base.simd.structs import lane_of, on_stack, pointer_at
from neurocar_env.sim.car.dynamics import speed_of
from neurocar_env.sim.lookup import find_nodes, lookup_of
from neurocar_env.sim.memory import BATCH_POINTER, DRIVE, Batch, Cars
from neurocar_env.sim.racing.blame import blamed
from neurocar_env.sim.racing.worlds import rivals_within, seen_from
from neurocar_env.sim.sensing.chains import box_corners
from neurocar_env.sim.sensing.contact import overlaps
from neurocar_env.sim.task.position import Nodes, relative_to

_SETTLING_SECONDS = 1.0
_GENTLE_BRAKING = 2.0  # m/s^2


@inlined
def _note_habits(batch: Batch, pack: int, moving: int) -> None:
    """Record each car's recent line and speed, by which blame is judged."""
    cars, racers, addresses = batch.cars[pack], batch.race.racers[pack], on_stack(np.int64(0), WIDTH)
    find_nodes(lookup_of(batch, pack), cars, addresses)
    nodes: Any = Nodes(*gather_records(addresses))
    _, offset = relative_to(nodes, cars)
    moved, speed = mask_of(moving), speed_of(cars)
    is_new = ~moved & (cars.steps == 0.0) & ~(cars.contact > 0)
    settled = racers.settled_offset + (offset - racers.settled_offset) * (batch.substep / _SETTLING_SECONDS)
    recent = maximum(racers.recent_speed - _GENTLE_BRAKING * batch.substep, speed)
    racers.offset = where(moved | is_new, offset, racers.offset)
    racers.settled_offset = where(moved, settled, where(is_new, offset, racers.settled_offset))
    racers.recent_speed = where(moved, recent, where(is_new, speed, racers.recent_speed))


@inlined
def _touched_by(batch: Batch, cars: Cars, lane: int, among: int) -> int:
    half_length, half_width = batch.chassis.half_length, batch.chassis.half_width
    touched = 0
    for other in each_lane(among & rivals_within(batch, cars, lane, 2 * math.sqrt(half_length**2 + half_width**2))):
        box = (*seen_from(lane_of(cars, lane), lane_of(cars, other)), half_length, half_width)
        corners = box_corners(box, box, np.float64(0))
        touched |= (overlaps(corners, half_length, half_width) != 0) << other
    return touched


@range_kernel
def collide_kernel(address: int, pack: int, moving: int) -> None:
    """After a substep of the `moving` lanes, mark as crashed the cars that are to blame for a contact."""
    batch = pointer_at(BATCH_POINTER, address)
    cars, out = batch.cars[pack], 0
    _note_habits(batch, pack, moving)
    for lane in each_lane(moving):
        later = moving >> (lane + 1) << (lane + 1)
        if batch.job == DRIVE:
            touched = _touched_by(batch, cars, lane, later)
        else:
            touched, batch.race.touching[lane] = batch.race.touching[lane], 0
        for other in each_lane(touched & later):
            out |= blamed(batch, pack, lane, other, moving)
    cars.contact = where(mask_of(out), 1.0, cars.contact)
