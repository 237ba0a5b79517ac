"""The road ahead as a driver would read it from a map: where the car is on it, and how it bends."""

import math

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import clip, inlined
from neurocar_base.simd.lanes import WIDTH, load, sqrt, store
from neurocar_base.simd.structs import Floats32, lane_of
from neurocar_env.sim.memory import Batch, Cars
from neurocar_env.sim.task.position import node_index, relative_to

# It describes the stretch between each two of these distances along the centre line, in metres for a full-size car.
STATIONS = (0.0, 6.0, 14.0, 25.0, 40.0, 62.0, 95.0)
_STRETCHES = len(STATIONS) - 1
FULL_RADIUS = 10.0  # m: a bend this tight reads 1
NEARLY_STRAIGHT = 0.01  # of that curvature; below it readings are linear, so that noise is not magnified


def lookahead_labels(scale: float) -> list[str]:
    """Return a label for each value, where the distances are `scale` times the stations'."""
    ends = [f"{float(f'{scale * end:.3g}'):g} m" for end in STATIONS[1:]]
    return ["offset", "heading", *(f"{kind} to {end}" for kind in ("bend", "twist") for end in ends)]


@inlined
def _within_one(value: float) -> float:
    return min(max(value, -1.0), 1.0)


def look_ahead(batch: Batch, cars: Cars, live: int, nearness: Floats32, rows: Floats32) -> None:
    """Write the values of the `lookahead` sensor."""
    for lane in each_lane(live):
        car = lane_of(cars, lane)
        road = batch.tracks[int(car.track)]
        index = node_index(road, car)
        node = road.nodes[index]
        _, left = relative_to(node, car)
        # -1 at the right edge and 1 at the left; the heading is the sine of the angle to the line.
        rows[lane] = _within_one((2 * left + node.right - node.left) / (node.left + node.right))
        askew = car.sin * node.cos - car.cos * node.sin
        facing_on = car.cos * node.cos + car.sin * node.sin > 0
        rows[lane + WIDTH] = _within_one(askew) if facing_on else math.copysign(1.0, askew)
        before, nodes_a_station = road.turning[index], batch.lookahead_scale * road.nodes_per_metre
        for stretch in range(_STRETCHES):
            after = road.turning[index + int(STATIONS[stretch + 1] * nodes_a_station + 0.5)]
            per_radian = FULL_RADIUS / (STATIONS[stretch + 1] - STATIONS[stretch])
            rows[lane + (2 + stretch) * WIDTH] = (after.net - before.net) * per_radian
            rows[lane + (2 + _STRETCHES + stretch) * WIDTH] = (after.total - before.total) * per_radian
            before = after
    # The root of a curvature is proportional to 1 / the speed that it allows, so fast bends stay visible.
    for index in range(2, 2 + 2 * _STRETCHES):
        curvature = load(rows, index * WIDTH)
        store(rows, index * WIDTH, clip(curvature / sqrt(abs(curvature) + NEARLY_STRAIGHT), -1.0, 1.0), WIDTH)
