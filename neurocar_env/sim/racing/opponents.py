"""Rule-based opponents. Each holds a line and a pace, keeps its distance, and goes round what is slow.

A pack's opponents are steered together, so conditions are masks. An offset is in metres left of the centre line.
"""

import math
from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import arctangent, called, clip, gather_records, inlined, range_kernel
from neurocar_base.simd.lanes import (
    WIDTH,
    Lanes,
    Mask,
    bits,
    convert,
    floor,
    load,
    mask_of,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from neurocar_base.simd.structs import Addresses, address_of, advanced, lane_of, on_stack, pointer_at
from neurocar_env.sim.car.chassis import builds_of
from neurocar_env.sim.car.delay import CONTROLS_A_PACK
from neurocar_env.sim.car.dynamics import speed_of
from neurocar_env.sim.lookup import find_nodes, lookup_of
from neurocar_env.sim.memory import BATCH_POINTER, Batch, Cars, Guide, Road
from neurocar_env.sim.racing.worlds import lanes_with_neighbour, on_the_road, shifted_bits, shifted_cars
from neurocar_env.sim.sensing.boxes import obstacle_of
from neurocar_env.sim.task.position import Nodes, relative_to
from neurocar_env.sim.task.traffic import EMPTY, position_in_traffic
from neurocar_env.tracks.reference.pursuit import (
    BOX_AHEAD,
    BOX_BEHIND,
    HARDEST_BRAKING,
    PACE,
    PEDAL_GAIN,
    PEDAL_SECONDS,
    speed_near_box,
)

_LINE_SHARE = 0.3  # of the room beside a car on the centre line
_MOST_OF_ROOM = 0.7
_SIDE_GAP = 0.55  # car widths between two cars that are side by side
_REACTION_SECONDS = 0.25
_BRAKING = 0.4  # of its grip, with which it plans to keep its distance
_MOST_ASIDE = 1.2  # car widths from where it is to where it aims; more would become a slide
_DAMPING = 1.5  # it steers against turning faster than it means to, or it would weave after each change of line
_MUCH_SLOWER = 0.6  # of the speed that it wants
_OFF_THE_LINE = 2.5  # car widths from the racing line, at which it has slowed to the centre line's speed
_LIFT_FROM = 0.72  # of its grip, used sideways
_PADDED, _SCRATCH = 3 * WIDTH, 4 * WIDTH

Guides = namedtuple("Guides", Guide.dtype.names)  # type: ignore[misc, arg-type]  # one a lane
_speed_near_box = inlined(speed_near_box)


class Plan(NamedTuple):
    """What each opponent means to do."""

    low: Lanes  # the least and the greatest offset that are free
    high: Lanes
    wanted: Lanes  # offset
    safe: Lanes  # speed


@inlined
def _node_ahead(road: Road, arc: float) -> int:
    index = int(arc * road.nodes_per_metre + 0.5)
    if road.closed:
        return index if index < road.last_node else index % road.last_node
    return min(max(index, 0), road.last_node)


@inlined
def _find_guides(batch: Batch, cars: Cars, lanes: int, aim_arcs: Lanes, pedal_arcs: Lanes, found: Addresses) -> Lanes:
    """Write rows of addresses: the node and the guide to aim at, the guide for the speed, and the guide here.

    Returns the length of each lane's road, which is negative if the road is open.
    """
    arcs, lengths = on_stack(0.0, _PADDED), on_stack(0.0, WIDTH)
    store(arcs, 0, aim_arcs, WIDTH)
    store(arcs, WIDTH, pedal_arcs, WIDTH)
    for lane in range(WIDTH):
        car = lane_of(cars, lane)
        road, guide = batch.tracks[int(car.track)], batch.race.courses[int(car.track)].guide
        is_steered = lanes >> lane & 1
        aim, pedal = (_node_ahead(road, arcs[lane]), _node_ahead(road, arcs[WIDTH + lane])) if is_steered else (0, 0)
        found[lane], found[WIDTH + lane] = address_of(road.nodes[aim]), address_of(guide[aim])
        found[2 * WIDTH + lane] = address_of(guide[pedal])
        found[3 * WIDTH + lane] = address_of(guide[_node_ahead(road, car.arc) if is_steered else 0])
        lengths[lane] = road.length if road.closed else -road.length
    return load(lengths, 0)


@inlined
def _lead(gap: Lanes, lengths: Lanes) -> Lanes:
    """Return a difference of places along the line as the shorter way round, if the road is a loop."""
    return where(lengths > 0.0, gap - lengths * floor(gap / lengths + 0.5), gap)


@called
def _keep_clear(batch: Batch, plan: Plan, minding: Mask, own: tuple[Lanes, Lanes], other: tuple[Lanes, ...]) -> Plan:
    """Return the plan, changed in the `minding` lanes to keep clear of one other car each.

    `own` is the opponent's offset and speed; `other` is the other car's lead, offset and speed along the road.
    """
    (low, high, wanted, safe), (offset, speed), (lead, other_offset, other_speed) = plan, own, other
    length, apart = 2 * batch.chassis.half_length, 2 * batch.chassis.half_width * (1 + _SIDE_GAP)
    is_left = other_offset > offset
    is_beside = minding & (lead > -1.3 * length - _REACTION_SECONDS * maximum(other_speed - speed, 0.0))
    is_beside = is_beside & (lead < 1.3 * length)
    low = where(is_beside & ~is_left, maximum(low, other_offset + apart), low)
    high = where(is_beside & is_left, minimum(high, other_offset - apart), high)

    is_aside = (minimum(offset, wanted) - other_offset > apart) | (other_offset - maximum(offset, wanted) > apart)
    is_in_the_way = minding & (lead > 0.0) & ~is_aside
    if not bits(is_in_the_way):
        return Plan(low, high, wanted, safe)
    gap = lead - 1.5 * length - _REACTION_SECONDS * speed
    following = sqrt(maximum(other_speed * other_speed + 2 * (_BRAKING * batch.race.grip) * gap, 0.0))
    goes_round = is_in_the_way & (other_speed < _MUCH_SLOWER * safe) & (following < 1.5 * safe)
    right, left = other_offset - 1.05 * apart, other_offset + 1.05 * apart
    way_round = where((right >= low) & (is_left | (left > high)), right, where(left <= high, left, wanted))
    wanted = where(goes_round, way_round, wanted)
    must_roll = goes_round & (abs(wanted - other_offset) > apart) & (lead > 1.4 * length)  # to steer round
    following = where(must_roll, maximum(following, 0.5 * length), following)
    return Plan(low, high, wanted, where(is_in_the_way, minimum(safe, following), safe))


@called
def _past_boxes(batch: Batch, pack: int, plan: Plan, lengths: Lanes) -> Plan:
    """Return the plan, changed to get past each car's next obstacle."""
    values, length = on_stack(0.0, _PADDED), 2 * batch.chassis.half_length
    nearest, passing = splat(math.inf), plan.wanted
    for number in range(batch.obstacle_count):
        for lane in range(min(batch.count - pack * WIDTH, WIDTH)):
            spot = obstacle_of(batch, pack * WIDTH + lane, number)
            values[lane], values[WIDTH + lane] = spot.arc, spot.passing_offset
        to_go = _lead(load(values, 0) - batch.cars[pack].arc, lengths)
        is_next = (to_go > -BOX_BEHIND * length) & (to_go < nearest)
        nearest, passing = where(is_next, to_go, nearest), where(is_next, load(values, WIDTH), passing)
    store(values, 0, nearest, WIDTH)
    for lane in range(WIDTH):
        values[lane] = _speed_near_box(values[lane], length, batch.race.grip)
    wanted = where(nearest < BOX_AHEAD * length, passing, plan.wanted)
    return Plan(minimum(plan.low, wanted), maximum(plan.high, wanted), wanted, minimum(plan.safe, load(values, 0)))


@called
def _through_traffic(batch: Batch, pack: int, lanes: int, plan: Plan, own: tuple[Lanes, Lanes]) -> Plan:
    places, slots = on_stack(0.0, _PADDED), batch.traffic_slots
    for slot in range(slots):
        for lane in each_lane(lanes):
            index = 2 * (pack * WIDTH + lane) * slots + slot
            places[lane], places[WIDTH + lane] = batch.traffic[index], batch.traffic[index + slots]
        x, y = load(places, 0), load(places, WIDTH)
        other = x - position_in_traffic(batch, batch.cars[pack]), y, splat(batch.traffic_speed)
        plan = _keep_clear(batch, plan, mask_of(lanes) & (x < EMPTY), own, other)
    return plan


@inlined
def _among_cars(batch: Batch, pack: int, lanes: int, plan: Plan, own: tuple[Lanes, ...], lengths: Lanes) -> Plan:
    """`own` is every car's offset, speed, and speed along the road."""
    cars, offsets, speeds = batch.cars[pack], on_stack(0.0, _PADDED), on_stack(0.0, _PADDED)
    store(offsets, WIDTH, own[0], WIDTH)
    store(speeds, WIDTH, own[2], WIDTH)
    for shift in range(1 - batch.world_size, batch.world_size):
        minding = lanes & lanes_with_neighbour(batch, shift) & shifted_bits(on_the_road(cars), shift)
        if minding:
            lead = _lead(shifted_cars(cars, shift).arc - cars.arc, lengths)
            other = lead, load(offsets, WIDTH + shift), load(speeds, WIDTH + shift)
            plan = _keep_clear(batch, plan, mask_of(minding), own[:2], other)
    return plan


@inlined
def _own_plan(batch: Batch, pack: int, offset: Lanes, aim: Any, found: Addresses) -> Plan:
    """Return what the opponents would do on an empty road."""
    racers, keenness = batch.race.racers[pack], batch.race.opponent_pace
    wanted = _LINE_SHARE * racers.line * where(racers.line > 0.0, aim.room_left, aim.room_right)
    ahead: Any = Guides(*gather_records(advanced(found, 2 * WIDTH)))
    safe = ahead.speed
    if keenness:
        here: Any = Guides(*gather_records(advanced(found, 3 * WIDTH)))
        astray = abs(offset - here.racing_offset) / (2 * _OFF_THE_LINE * batch.chassis.half_width)
        safe = safe + (ahead.racing_speed - safe) * maximum(1.0 - astray * astray, 0.0)
        wanted = wanted * (1 - keenness) + aim.racing_offset
    return Plan(-_MOST_OF_ROOM * aim.room_right, _MOST_OF_ROOM * aim.room_left, wanted, safe * sqrt(racers.pace / PACE))


@range_kernel
def steer_kernel(address: int, pack: int, lanes: int) -> None:
    """Set the controls of the opponents in these lanes, by the laws of tracks/reference/pursuit.py."""
    batch = pointer_at(BATCH_POINTER, address)
    cars, chassis, found = batch.cars[pack], batch.chassis, on_stack(np.int64(0), _SCRATCH)
    find_nodes(lookup_of(batch, pack), cars, found)
    here: Any = Nodes(*gather_records(found))
    offset, speed = relative_to(here, cars)[1], speed_of(cars)
    aim_arcs = cars.arc + (2 * chassis.half_length + chassis.aim_seconds * speed)
    lengths = _find_guides(batch, cars, lanes, aim_arcs, cars.arc + PEDAL_SECONDS * speed, found)
    aim: Any = Guides(*gather_records(advanced(found, WIDTH)))

    plan = _own_plan(batch, pack, offset, aim, found)
    if batch.obstacle_count:
        plan = _past_boxes(batch, pack, plan, lengths)
    along = maximum(cars.vx * here.cos + cars.vy * here.sin, 0.0)
    plan = _among_cars(batch, pack, lanes, plan, (offset, speed, along), lengths)
    if batch.traffic_slots:
        plan = _through_traffic(batch, pack, lanes, plan, (offset, speed))
    is_squeezed, most = plan.low > plan.high, _MOST_ASIDE * 2 * chassis.half_width  # then it drops back on its line
    wanted = where(is_squeezed, offset, clip(clip(plan.wanted, plan.low, plan.high), offset - most, offset + most))
    safe = where(is_squeezed, minimum(plan.safe, speed - 1.0), plan.safe)

    node: Any = Nodes(*gather_records(found))
    beyond = where(lengths > 0.0, 0.0, maximum(aim_arcs + lengths, 0.0))
    dx = aim.x + beyond * node.cos - wanted * node.sin - cars.x
    dy = aim.y + beyond * node.sin + wanted * node.cos - cars.y
    ahead, left = dx * cars.cos + dy * cars.sin, dy * cars.cos - dx * cars.sin
    angle = arctangent(2 * chassis.wheelbase * left / (ahead * ahead + left * left))
    angle = angle + _DAMPING * (angle - cars.yaw_rate * chassis.wheelbase / maximum(speed, 1.0))
    against_drag = speed / (math.inf if chassis.full_drive_speed else chassis.top_speed)
    throttle = clip(PEDAL_GAIN * (safe - speed) + against_drag * against_drag, HARDEST_BRAKING, 1.0)
    if batch.race.opponent_pace:  # near the limit of grip, full throttle would run it wide
        used = speed * cars.yaw_rate / batch.race.grip
        throttle = minimum(throttle, clip(1.0 - batch.race.opponent_pace * (abs(used) - _LIFT_FROM) * 4.0, 0.2, 1.0))
    _set_controls(batch, pack, lanes, angle / builds_of(batch, pack * WIDTH).max_steering, throttle)


@inlined
def _set_controls(batch: Batch, pack: int, lanes: int, steer: Lanes, throttle: Lanes) -> None:
    controls, values = advanced(batch.controls, pack * CONTROLS_A_PACK), on_stack(np.float32(0), CONTROLS_A_PACK)
    store(values, 0, convert(steer, np.float32(0)), WIDTH)
    store(values, WIDTH, convert(throttle, np.float32(0)), WIDTH)
    for lane in each_lane(lanes):
        controls[2 * lane], controls[2 * lane + 1] = values[lane], values[WIDTH + lane]
