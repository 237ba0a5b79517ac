"""The positions of the cars in a race."""

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import range_kernel
from neurocar_base.simd.lanes import WIDTH, bits, count_bits, load, store, where
from neurocar_base.simd.structs import lane_of, on_stack, pointer_at
from neurocar_env.sim.memory import BATCH_POINTER, CRASHED, FINISHED, STALLED, UNUSED

_FAR_AHEAD = 1e10  # m: more than any race, so that finishers, racers and retired cars never mix
_METRES_A_STEP = 10.0  # more than a car can overshoot the line, which breaks ties within a step


@range_kernel
def rank_kernel(address: int, pack: int, lanes: int) -> None:
    """Rank these lanes: finishers by their time, then cars still racing, and then cars that are out, by distance."""
    batch = pointer_at(BATCH_POINTER, address)
    cars, racers, scores = batch.cars[pack], batch.race.racers[pack], on_stack(np.float64(0), WIDTH)
    distance = cars.arc - cars.start_arc
    is_out = (cars.outcome == CRASHED) | (cars.outcome == STALLED)
    on_the_way = where(is_out, cars.best - _FAR_AHEAD, distance) + racers.head_start
    finishing = _FAR_AHEAD - _METRES_A_STEP * cars.steps + (distance - cars.best)
    store(scores, 0, where(cars.outcome == FINISHED, finishing, on_the_way), WIDTH)
    for lane in each_lane(lanes & bits(cars.outcome > UNUSED)):
        everyone, own = load(scores, 0), scores[lane]
        ahead = bits(everyone > own) | bits(everyone == own) & ((1 << lane) - 1)
        lane_of(racers, lane).position = 1 + count_bits(ahead & batch.race.worlds[lane])
