"""Where a car is along the centre line.

The position is followed from step to step, never searched for over the whole track. A car on the wrong branch
of a crossing, or past a short cut, leaves it where it was.
"""

import math
from collections import namedtuple
from typing import Any

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import called, gather_records, inlined
from neurocar_base.simd.lanes import bits, mask_of, where
from neurocar_base.simd.structs import Addresses, lane_of
from neurocar_env.sim.memory import Batch, Cars, Node, Road, RoadLookup

# Nearer than this share of a bend's radius to its centre, a position along the line is ill defined.
LEAST_SQUEEZE = 0.35
_WINDOW = 20  # nodes each way: two and a half road widths
_VERGE = 1.3  # half-widths from the line that still count as this stretch of road

Nodes = namedtuple("Nodes", Node.dtype.names)  # type: ignore[misc, arg-type]  # one a lane


@inlined
def node_index(road: Road, car: Cars) -> int:
    """Return the number of the node nearest to one car's place along the line."""
    return min(max(int(car.arc * road.nodes_per_metre + 0.5), 0), road.last_node)


@inlined
def relative_to(node: Any, car: Cars) -> tuple[Any, Any]:
    """Return how far the car is ahead of the node, and to its left: for one car, or a pack."""
    dx, dy = car.x - node.x, car.y - node.y
    return dx * node.cos + dy * node.sin, dy * node.cos - dx * node.sin


@inlined
def follow(batch: Batch, cars: Cars, lookup: RoadLookup, lanes: int, addresses: Addresses) -> None:
    """Update `cars.arc` after a move, from the nodes that `find_nodes` gave."""
    node: Any = Nodes(*gather_records(addresses))
    ahead, left = relative_to(node, cars)
    squeeze = 1.0 - node.curvature * left
    beside = (left < node.left) & (-left < node.right) & (squeeze > LEAST_SQUEEZE) & (abs(ahead) < lookup.reach)
    arc = where(beside & mask_of(lanes), node.arc + ahead / squeeze, cars.arc)
    cars.arc = arc
    unusual = lanes & ~bits(beside & (arc >= 0.0) & (arc < cars.lap_length))
    for lane in each_lane(unusual):
        car = lane_of(cars, lane)
        road = batch.tracks[int(car.track)]
        if not bits(beside) >> lane & 1:
            _search_window(road, car, node_index(road, car))
        if road.closed:
            laps = math.floor(car.arc / road.length)
            car.arc -= laps * road.length
            car.start_arc -= laps * road.length


@called
def _search_window(road: Road, car: Cars, middle: int) -> None:
    """Move to the nearest node close by along the line, if the car is on the road there."""
    window = _WINDOW + int(road.reach * road.nodes_per_metre)
    first, last = middle - window, middle + window
    if not road.closed:
        first, last = max(first, 0), min(last, road.last_node)
    else:
        first, last = max(first, middle - road.last_node // 3), min(last, middle + road.last_node // 3)
    nearest = math.inf
    for index in range(first, last + 1):
        node = road.nodes[index % road.last_node if road.closed else index]
        ahead, left = relative_to(node, car)
        distance = math.sqrt(ahead * ahead + left * left)
        if distance < nearest and distance < _VERGE * (node.left if left > 0 else node.right) + road.spacing:
            nearest = distance
            car.arc = index * road.spacing + min(max(ahead, -road.spacing), road.spacing)
