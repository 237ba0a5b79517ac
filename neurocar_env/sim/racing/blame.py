"""Who is out when two cars touch. docs/racing.md states the rule.

Whoever drives into the other is out. So is one that caused it, by cutting in or by braking for no reason: nobody
gains a place by making a crash happen.
"""

import math

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import called, inlined
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import lane_of
from neurocar_env.sim.memory import Batch, Cars, Racers
from neurocar_env.sim.racing.worlds import lead_of, seen_from
from neurocar_env.sim.task.position import node_index

_SHARE = 0.5  # a car that closes the gap at least this fast, against the other, has a part in the blame
_SAME_STRETCH = 3.0  # car lengths along the road
_ACROSS = 0.7  # a contact is side to side if the cosine between its direction and the road's is less
_CUT_IN = 0.25  # car widths of recent sideways movement
_SUDDEN_LOSS = 1.5  # m/s below `Racers.recent_speed`
_NEEDLESS = 0.9  # of a careful driver's speed there
_FOLLOWING_SECONDS = 1.5


@inlined
def _least_overlap(batch: Batch, car: Cars, other: Cars) -> tuple[float, float, float]:
    """Return the depth and direction of the overlap, along whichever of `car`'s two axes has less of it."""
    ahead, left, cos, sin = seen_from(car, other)
    length, width = batch.chassis.half_length, batch.chassis.half_width
    lengthways = length + length * abs(cos) + width * abs(sin) - abs(ahead)
    sideways = width + length * abs(sin) + width * abs(cos) - abs(left)
    if lengthways < sideways:
        return lengthways, math.copysign(1.0, ahead) * car.cos, math.copysign(1.0, ahead) * car.sin
    return sideways, -math.copysign(1.0, left) * car.sin, math.copysign(1.0, left) * car.cos


@inlined
def _moved_toward(racer: Racers, other: Racers) -> float:
    """Return how many metres a car has lately moved across the road, toward the side where the other was."""
    return max(
        (racer.offset - racer.settled_offset) * math.copysign(1.0, other.settled_offset - racer.settled_offset), 0.0
    )


@called
def _braked_for_nothing(batch: Batch, pack: int, lane: int, moving: int) -> bool:
    cars, racers = batch.cars[pack], batch.race.racers[pack]
    car, racer = lane_of(cars, lane), lane_of(racers, lane)
    speed = math.hypot(car.vx, car.vy)
    careful = batch.race.courses[int(car.track)].speeds[node_index(batch.tracks[int(car.track)], car)]
    if racer.recent_speed - speed < _SUDDEN_LOSS or speed > _NEEDLESS * min(careful, batch.chassis.top_speed):
        return False
    room = 3 * batch.chassis.half_length + _FOLLOWING_SECONDS * racer.recent_speed
    for ahead in each_lane(moving & batch.race.worlds[lane]):
        in_line = abs(lane_of(racers, ahead).offset - racer.offset) < 3 * batch.chassis.half_width
        if in_line and 0 < lead_of(batch, lane_of(cars, ahead), car) < room:
            return False
    return True


@called
def _provoked(batch: Batch, pack: int, lane: int, behind: int, moving: int) -> bool:
    """Return whether a car that was hit from behind brought that about."""
    racers, width = batch.race.racers[pack], 2 * batch.chassis.half_width
    racer, follower = lane_of(racers, lane), lane_of(racers, behind)
    moved = _moved_toward(racer, follower)
    cut_in = moved > _CUT_IN * width and moved >= _SHARE * _moved_toward(follower, racer)
    was_clear = abs(racer.settled_offset - follower.settled_offset) > _CUT_IN * width
    return (cut_in and was_clear) or _braked_for_nothing(batch, pack, lane, moving)


@called
def blamed(batch: Batch, pack: int, one: int, two: int, moving: int) -> int:
    """Return, as bits, which of two lanes whose cars touch are out. There is always at least one."""
    cars, racers = batch.cars[pack], batch.race.racers[pack]
    first, second = lane_of(cars, one), lane_of(cars, two)
    depth, x, y = _least_overlap(batch, first, second)
    other_depth, other_x, other_y = _least_overlap(batch, second, first)
    if other_depth < depth:
        x, y = -other_x, -other_y
    road = batch.tracks[int(first.track)]
    node = road.nodes[node_index(road, first)]
    same_stretch = abs(lead_of(batch, second, first)) < _SAME_STRETCH * 2 * batch.chassis.half_length
    is_across = same_stretch and abs(x * node.cos + y * node.sin) < _ACROSS

    closing = max(first.vx * x + first.vy * y, 0.0), max(-second.vx * x - second.vy * y, 0.0)
    if is_across:  # at speed, the smallest angle would decide; what counts is who left their line
        pair = lane_of(racers, one), lane_of(racers, two)
        closing = _moved_toward(pair[0], pair[1]), _moved_toward(pair[1], pair[0])
    first_is_out, second_is_out = closing[0] >= _SHARE * closing[1], closing[1] >= _SHARE * closing[0]
    if same_stretch and not is_across:
        first_is_out = first_is_out or _provoked(batch, pack, one, two, moving)
        second_is_out = second_is_out or _provoked(batch, pack, two, one, moving)
    return (first_is_out << one | second_is_out << two) & (2**WIDTH - 1)
