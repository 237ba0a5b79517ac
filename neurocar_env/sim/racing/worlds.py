"""Which lanes of a pack share a world. A world has consecutive lanes: its learners, and then its opponents."""

from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import WIDTH, bits, count_bits, fma
from neurocar_base.simd.structs import address_of, lane_of, pointer_at
from neurocar_env.config import Config
from neurocar_env.sim.memory import RUNNING, TIMED_OUT, Batch, Cars, Spot

_CARS, _DOUBLE_BYTES = Cars.pointer, 8


def world_indices(config: Config, count: int) -> np.ndarray:
    """Return every car's index in the kernel's tables, as (worlds, cars in each). No world straddles two packs."""
    if count % config.cars:
        fewer = count - count % config.cars
        choices = " or ".join(str(number) for number in (fewer, fewer + config.cars) if number)
        raise InputError(f"{count} environments are no whole number of worlds of {config.cars} cars; use {choices}")
    packs, places = np.divmod(np.arange(count // config.cars), WIDTH // config.world_size)
    return (packs * WIDTH + places * config.world_size)[:, None] + np.arange(config.world_size)


def learner_lanes(config: Config) -> int:
    """Return the lanes of a pack that hold learners, as bits."""
    return sum(1 << lane for lane in range(WIDTH) if lane % config.world_size < config.cars)


@inlined
def _lowest_lane(lanes: int) -> int:
    return count_bits((lanes & -lanes) - 1)


@inlined
def lanes_of_worlds(batch: Batch, members: int) -> int:
    """Return every lane of the worlds that have a lane among `members`."""
    lanes = 0
    while members & ~lanes:
        lanes |= batch.race.worlds[_lowest_lane(members & ~lanes)]
    return lanes


@inlined
def on_the_road(cars: Cars) -> int:
    """Return the lanes whose cars can be seen. A time limit ends a whole world at once, so nobody leaves by it."""
    return bits((cars.outcome == RUNNING) | (cars.outcome >= TIMED_OUT))


@inlined
def lanes_with_neighbour(batch: Batch, shift: int) -> int:
    """Return the lanes that have a car of their own world `shift` lanes up, or down if it is negative."""
    return batch.race.neighbours[shift + WIDTH - 1]


@inlined
def shifted_bits(lanes: int, shift: int) -> int:
    """Return the lanes that have one of `lanes` so many lanes up."""
    return (lanes << WIDTH) >> (WIDTH + shift)


@inlined
def shifted_cars(cars: Cars, shift: int) -> Cars:
    """Return a pack in which each lane holds the car `shift` lanes up. Never read its first field, `outcome`."""
    return pointer_at(_CARS, address_of(cars) + _DOUBLE_BYTES * shift)


@inlined
def rivals_within(batch: Batch, cars: Cars, lane: int, metres: float) -> int:
    """Return the other lanes of this lane's world whose centres are within `metres` of its own."""
    car = lane_of(cars, lane)
    dx, dy = cars.x - car.x, cars.y - car.y
    return bits(fma(dx, dx, dy * dy) <= metres * metres) & batch.race.worlds[lane] & ~(1 << lane)


@inlined
def seen_from(car: Cars, other: Cars | Spot) -> tuple[Any, Any, Any, Any]:
    """Return the other car in `car`'s frame: metres ahead and to the left, and its heading's cosine and sine."""
    dx, dy = other.x - car.x, other.y - car.y
    ahead, left = dx * car.cos + dy * car.sin, dy * car.cos - dx * car.sin
    return ahead, left, other.cos * car.cos + other.sin * car.sin, other.sin * car.cos - other.cos * car.sin
