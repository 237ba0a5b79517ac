"""Rule-based opponents. Each holds a line and a pace, keeps its distance, and goes round what is slow."""

import math

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import advanced, lane_of, pointer_at
from neurocar_env.sim.car.chassis import builds_of
from neurocar_env.sim.car.delay import CONTROLS_A_PACK
from neurocar_env.sim.memory import BATCH_POINTER, Batch, Cars, Road
from neurocar_env.sim.racing.worlds import lead_of, on_the_road
from neurocar_env.sim.sensing.boxes import obstacle_of
from neurocar_env.sim.task.position import node_index
from neurocar_env.sim.task.traffic import EMPTY, position_in_traffic
from neurocar_env.tracks.reference.pursuit import (
    BOX_AHEAD,
    BOX_BEHIND,
    PACE,
    PEDAL_SECONDS,
    speed_near_box,
    throttle_for,
    wheel_angle,
)

_LINE_SHARE = 0.3  # of the room beside a car on the centre line
_MOST_OF_ROOM = 0.7
_SIDE_GAP = 0.55  # car widths between two cars that are side by side
_REACTION_SECONDS = 0.25
_BRAKING = 0.4  # of its grip, with which it plans to keep its distance
_MOST_ASIDE = 1.2  # car widths from where it is to where it aims; more would become a slide
_DAMPING = 1.5  # it steers against turning faster than it means to, or it would weave after each change of line
_MUCH_SLOWER = 0.6  # of the speed that it wants

# The least and the greatest offset that are free, the offset that it wants, and the speed that is safe.
Plan = tuple[float, float, float, float]

_wheel_angle, _throttle_for, _speed_near_box = map(inlined, (wheel_angle, throttle_for, speed_near_box))


@inlined
def _node_ahead(road: Road, car: Cars, metres: float) -> int:
    index = int((car.arc + metres) * road.nodes_per_metre + 0.5)
    return index % road.last_node if road.closed else min(max(index, 0), road.last_node)


@inlined
def _keep_clear(batch: Batch, plan: Plan, own: tuple[float, float, float], other: tuple[float, float, float]) -> Plan:
    """Return the plan, changed to keep clear of one other car.

    `own` is the opponent's offset, speed and deceleration; `other` is the other car's lead, offset and speed.
    """
    low, high, wanted, safe = plan
    offset, speed, braking = own
    lead, other_offset, other_speed = other
    length, apart = 2 * batch.chassis.half_length, 2 * batch.chassis.half_width * (1 + _SIDE_GAP)
    is_left = other_offset > offset
    if -1.3 * length - _REACTION_SECONDS * max(other_speed - speed, 0.0) < lead < 1.3 * length:
        low, high = (low, min(high, other_offset - apart)) if is_left else (max(low, other_offset + apart), high)
    if lead <= 0 or min(offset, wanted) - other_offset > apart or other_offset - max(offset, wanted) > apart:
        return low, high, wanted, safe
    gap = lead - 1.5 * length - _REACTION_SECONDS * speed
    following = math.sqrt(max(other_speed**2 + 2 * braking * gap, 0.0))
    if other_speed < _MUCH_SLOWER * safe and following < 1.5 * safe:
        right, left = other_offset - 1.05 * apart, other_offset + 1.05 * apart
        wanted = right if right >= low and (is_left or left > high) else left if left <= high else wanted
        if abs(wanted - other_offset) > apart and lead > 1.4 * length:
            following = max(following, 0.5 * length)  # it must keep rolling to steer round
    return low, high, wanted, min(safe, following)


@inlined
def _past_boxes(batch: Batch, index: int, car: Cars, wanted: float, safe: float) -> tuple[float, float]:
    """Return the offset that an opponent wants and its safe speed, changed to get past the next obstacle."""
    length, nearest, passing = 2 * batch.chassis.half_length, math.inf, wanted
    for number in range(batch.obstacle_count):
        spot = obstacle_of(batch, index, number)
        to_go = lead_of(batch, spot, car)
        if -BOX_BEHIND * length < to_go < nearest:
            nearest, passing = to_go, spot.passing_offset
    slowed = min(safe, _speed_near_box(nearest, length, batch.race.grip))
    return passing if nearest < BOX_AHEAD * length else wanted, slowed


@inlined
def _plan(batch: Batch, pack: int, lane: int, aim: int) -> Plan:
    cars, racers = batch.cars[pack], batch.race.racers[pack]
    car, racer = lane_of(cars, lane), lane_of(racers, lane)
    road, course, speed = batch.tracks[int(car.track)], batch.race.courses[int(car.track)], math.hypot(car.vx, car.vy)
    right, left = road.nodes[aim].right - batch.chassis.half_width, road.nodes[aim].left - batch.chassis.half_width
    wanted = _LINE_SHARE * racer.line * (left if racer.line > 0 else right)
    safe = course.speeds[_node_ahead(road, car, PEDAL_SECONDS * speed)] * math.sqrt(racer.pace / PACE)
    if batch.obstacle_count:
        wanted, safe = _past_boxes(batch, pack * WIDTH + lane, car, wanted, safe)
    plan = min(-_MOST_OF_ROOM * right, wanted), max(_MOST_OF_ROOM * left, wanted), wanted, safe
    own = racer.offset, speed, _BRAKING * batch.race.grip
    for other_lane in each_lane(on_the_road(cars) & batch.race.worlds[lane] & ~(1 << lane)):
        other = lane_of(cars, other_lane)
        node = road.nodes[node_index(road, other)]
        along = max(other.vx * node.cos + other.vy * node.sin, 0.0)
        plan = _keep_clear(batch, plan, own, (lead_of(batch, other, car), lane_of(racers, other_lane).offset, along))
    slots = batch.traffic_slots
    for slot in range(2 * (pack * WIDTH + lane) * slots, (2 * (pack * WIDTH + lane) + 1) * slots):
        if batch.traffic[slot] < EMPTY:
            lead = batch.traffic[slot] - position_in_traffic(batch, car)
            plan = _keep_clear(batch, plan, own, (lead, float(batch.traffic[slot + slots]), batch.traffic_speed))
    return plan


@range_kernel
def steer_kernel(address: int, pack: int, lanes: int) -> None:
    """Set the controls of the opponents in these lanes. `action_delay` does not apply to them."""
    batch = pointer_at(BATCH_POINTER, address)
    controls, chassis = advanced(batch.controls, pack * CONTROLS_A_PACK), batch.chassis
    for lane in each_lane(lanes):
        car = lane_of(batch.cars[pack], lane)
        road, course = batch.tracks[int(car.track)], batch.race.courses[int(car.track)]
        speed = math.hypot(car.vx, car.vy)
        reach = 2 * chassis.half_length + chassis.aim_seconds * speed
        aim = _node_ahead(road, car, reach)
        low, high, wanted, safe = _plan(batch, pack, lane, aim)
        offset, most = lane_of(batch.race.racers[pack], lane).offset, _MOST_ASIDE * 2 * chassis.half_width
        if low > high:  # squeezed: hold the line, and drop back
            wanted, safe = offset, min(safe, speed - 1.0)
        else:
            wanted = min(max(min(max(wanted, low), high), offset - most), offset + most)
        node = road.nodes[aim]
        beyond = 0.0 if road.closed else max(car.arc + reach - road.length, 0.0)
        dx = course.line[2 * aim] + beyond * node.cos - wanted * node.sin - car.x
        dy = course.line[2 * aim + 1] + beyond * node.sin + wanted * node.cos - car.y
        angle = _wheel_angle(dx * car.cos + dy * car.sin, dy * car.cos - dx * car.sin, chassis.wheelbase)
        angle += _DAMPING * (angle - car.yaw_rate * chassis.wheelbase / max(speed, 1.0))
        controls[2 * lane] = angle / lane_of(builds_of(batch, pack * WIDTH), lane).max_steering
        controls[2 * lane + 1] = _throttle_for(safe, speed, math.inf if chassis.full_drive_speed else chassis.top_speed)
