"""Where a car is along the centre line.

The position is followed from step to step, never searched for over the whole track. A car on the wrong branch
of a crossing, or past a short cut, leaves it where it was.
"""

import math

from ncbase.kernels import called, inlined
from neurocar_env.sim.records import Cars, Node, Road

# Nearer than this share of a bend's radius to its centre, a position along the line is ill defined.
_LEAST_SQUEEZE = 0.35
_WINDOW = 20  # nodes each way: two and a half road widths
_VERGE = 1.3  # half-widths from the line that still count as this stretch of road


@inlined
def node_index(road: Road, car: Cars) -> int:
    return min(max(int(car.arc * road.nodes_per_metre + 0.5), 0), road.last_node)


@inlined
def relative_to(node: Node, car: Cars) -> tuple[float, float]:
    """How far the car is ahead of the node, and to its left."""
    dx, dy = car.x - node.x, car.y - node.y
    return dx * node.cos + dy * node.sin, dy * node.cos - dx * node.sin


@inlined
def follow(road: Road, car: Cars) -> None:
    index = node_index(road, car)
    node = road.nodes[index]
    ahead, left = relative_to(node, car)
    squeeze = 1 - node.curvature * left
    if (left < node.left) & (-left < node.right) & (squeeze > _LEAST_SQUEEZE) & (abs(ahead) < road.reach):
        car.arc = index * road.spacing + ahead / squeeze
    else:
        _search_window(road, car, index)
    if road.closed and not 0 <= car.arc < road.length:
        laps = math.floor(car.arc / road.length)
        car.arc -= laps * road.length
        car.origin -= laps * road.length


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
