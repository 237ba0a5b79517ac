"""The positions of the cars in a race."""

import numpy as np

from neurocar_base.simd.kernels import range_kernel
from neurocar_base.simd.lanes import WIDTH, load, mask_of, splat, store, where
from neurocar_base.simd.structs import on_stack, pointer_at
from neurocar_env.sim.memory import BATCH_POINTER, CAR, CRASHED, FINISHED, STALLED
from neurocar_env.sim.racing.worlds import lanes_with_neighbour

_SCORES = 3 * WIDTH
_FAR_AHEAD = 1e10  # m: more than any race, so that finishers, racers and retired cars never mix
_METRES_A_STEP = 10.0  # more than a car can overshoot the line, which breaks ties within a step


@range_kernel
def rank_kernel(address: int, pack: int, lanes: int) -> None:
    """Rank these lanes: finishers by their time, then cars still racing, and then cars that are out, by distance."""
    batch = pointer_at(BATCH_POINTER, address)
    cars, racers, scores = batch.cars[pack], batch.race.racers[pack], on_stack(np.float64(0), _SCORES)
    distance = cars.arc - cars.start_arc
    is_out = (cars.outcome == CRASHED) | (cars.outcome == STALLED)
    # Two cars that touch rank as they stood before, so nobody gains a place by it.
    reached = where(cars.contact == CAR, racers.last_distance, cars.best)
    on_the_way = where(is_out, reached - _FAR_AHEAD, distance) + racers.head_start
    finishing = _FAR_AHEAD - _METRES_A_STEP * cars.steps + (distance - cars.best)
    own = where(cars.outcome == FINISHED, finishing, on_the_way)
    store(scores, WIDTH, own, WIDTH)  # with room on both sides, to be read shifted
    position = splat(1.0)
    for apart in range(1, batch.world_size):  # of two equals, the car in the lower lane is ahead
        has_neighbour = lanes_with_neighbour(batch, apart)
        position = position + where(mask_of(has_neighbour) & (load(scores, WIDTH + apart) > own), 1.0, 0.0)
        position = position + where(mask_of(has_neighbour << apart) & (load(scores, WIDTH - apart) >= own), 1.0, 0.0)
    racers.position = where(mask_of(lanes), position, racers.position)
