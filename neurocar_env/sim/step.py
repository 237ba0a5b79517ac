"""The step kernel: the rules of a step in their order, for one pack of sixteen cars at a time.

A set of lanes is an integer with a bit for each. docs/development.md has the table of stages.
"""

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import call_kernel, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH, Lanes, bits, load, mask_of, splat, where
from neurocar_base.simd.structs import (
    CACHE_LINE,
    Addresses,
    Floats32,
    address_of,
    advanced,
    lane_of,
    on_stack,
    pointer_at,
    prefetch,
)
from neurocar_env.sim.car.chassis import builds_of
from neurocar_env.sim.car.delay import controls_due, drop_controls, queue_controls
from neurocar_env.sim.car.dynamics import Forces, integrate, throttle_toward, tyre_forces
from neurocar_env.sim.lookup import SQUARE_ITEMS, fetch_ahead, find_nodes, find_squares, lookup_of
from neurocar_env.sim.memory import BATCH_POINTER, DRIVE, FOLLOW_STEP, FOLLOW_SUBSTEP, OBSERVE, PENDING, RUNNING, Batch
from neurocar_env.sim.racing import stages as race
from neurocar_env.sim.results import report
from neurocar_env.sim.sensing.commands import note_commands
from neurocar_env.sim.sensing.contact import touched_by
from neurocar_env.sim.sensing.fans import MAX_RAYS
from neurocar_env.sim.sensing.observation import keep_last_observations, observe, repeat_last_observations
from neurocar_env.sim.sensing.rays import scan
from neurocar_env.sim.task.ending import decide_ending
from neurocar_env.sim.task.position import follow
from neurocar_env.sim.task.progress import record_progress
from neurocar_env.sim.task.rewards import call_reward, penalty, sideways_charge
from neurocar_env.sim.task.scenario import start_episode
from neurocar_env.sim.task.traffic import move_traffic

_RAY_SCRATCH = WIDTH * MAX_RAYS


@range_kernel
def step_kernel(address: int, first_pack: int, last_pack: int) -> None:
    """Carry out the job of the `Batch` at this address, for a range of its packs."""
    batch = pointer_at(BATCH_POINTER, address)
    nearness = on_stack(np.float32(0), _RAY_SCRATCH)
    for pack in range(first_pack, last_pack):
        cars = batch.cars[pack]
        if batch.track_count > 1 and pack + 1 < last_pack:
            fetch_ahead(batch, pack)
        running, starting, parked = _sort_lanes(batch, pack)
        observing = running | starting | batch.acting
        steps_before = where(mask_of(starting), 0.0, cars.steps)
        reward, still_running = _run_substeps(batch, pack, running, starting, observing, nearness)
        if batch.job == FOLLOW_SUBSTEP:
            continue
        waiting = race.held_back(batch, still_running)
        race.rank(batch, pack)
        if parked:
            repeat_last_observations(batch, pack)
        if observing:
            learners = observing & batch.learner_lanes  # opponents need no sensors
            if batch.finish_rays:
                call_kernel(batch.finish_rays, address, pack, learners, address_of(nearness))
            observe(batch, cars, pack * WIDTH, learners, nearness)
            keep_last_observations(batch, pack, running & ~still_running, waiting)
        report(batch, cars, pack * WIDTH, reward, steps_before, waiting)


@inlined
def _run_substeps(
    batch: Batch, pack: int, running: int, starting: int, observing: int, nearness: Floats32
) -> tuple[Lanes, int]:
    """Take a pack through the job's substeps. Return its rewards, and the lanes that are still running."""
    squares = on_stack(np.int64(0), SQUARE_ITEMS)
    integrates, closes_steps = batch.job == DRIVE, batch.job == DRIVE or batch.job == FOLLOW_STEP
    substeps_a_step, steps = (batch.substeps, batch.action_repeat) if integrates else (1, 1)
    left, left_of_step = substeps_a_step * steps if observing else 0, substeps_a_step
    reward = splat(0.0)
    while left:
        left, left_of_step = left - 1 if running else 0, left_of_step - 1
        moving = moving_lanes(batch, pack, running) if batch.job != OBSERVE else 0
        if integrates and moving:
            _move(batch, pack, moving, substeps_a_step - 1 - left_of_step)
        if starting and not left:
            _start_episodes(batch, pack, starting)
        _locate(batch, pack, moving, squares)
        # Before the last substep, or with a sweep to come, only contacts matter. One fan of rays finds those.
        scanning, fans = (moving, 1) if left or batch.sweeps else (observing, batch.fan_count)
        near_scenery = scan(batch, batch.cars[pack], pack * WIDTH, scanning, fans, squares, nearness)
        _find_contacts(batch, pack, moving, near_scenery, squares)
        if closes_steps and not left_of_step:
            earned, running = _close_step(batch, pack, running)
            reward, left_of_step = reward + earned, substeps_a_step
            if left:
                race.rank_within_action(batch, pack)
    if batch.history_length and starting:
        drop_controls(batch, pack, starting)
    return reward, running


@inlined
def running_lanes(batch: Batch, pack: int) -> int:
    """Return the lanes whose episodes go on. Opponents stop with their world's last learner."""
    running = bits(batch.cars[pack].outcome == RUNNING)
    return running & race.in_live_worlds(batch, running)


@inlined
def moving_lanes(batch: Batch, pack: int, running: int) -> int:
    """Return the `running` lanes that take the next substep. After a contact, a car waits for the step to close."""
    return running & bits(batch.cars[pack].contact == 0)


@inlined
def _sort_lanes(batch: Batch, pack: int) -> tuple[int, int, int]:
    """Return the lanes that are running, those that begin an episode in this call, and those that stay parked."""
    outcome = batch.cars[pack].outcome
    running, starting, ended = bits(outcome == RUNNING), bits(outcome == PENDING), bits(outcome > RUNNING)
    live = race.in_live_worlds(batch, running)
    if batch.autoreset and batch.job == DRIVE:
        starting |= (running | ended) & ~live
    return running & live, starting, ended & ~starting


@inlined
def find_forces(batch: Batch, pack: int, moving: int, substep: int) -> Forces:
    """Apply the controls that are due in this substep of a step, and return each car's force and torque."""
    race.steer_opponents(batch, pack, moving)
    steer, throttle = controls_due(batch, pack, substep)
    builds = builds_of(batch, pack * WIDTH)
    if batch.speed_lanes:
        holding = throttle_toward(batch.chassis, builds, batch.cars[pack], throttle)
        throttle = where(mask_of(batch.speed_lanes), holding, throttle)
    forces = tyre_forces(batch.chassis, builds, batch.cars[pack], mask_of(moving), steer, throttle, batch.substep)
    return race.add_slipstream(batch, pack, forces)


@inlined
def _move(batch: Batch, pack: int, moving: int, substep: int) -> None:
    """Move the cars by one substep. On the other engine, pymunk does this."""
    next_controls = advanced(batch.controls, 2 * WIDTH * (pack + 1))  # another core may have written them
    prefetch(next_controls, 0)
    prefetch(next_controls, CACHE_LINE)
    force_x, force_y, torque = find_forces(batch, pack, moving, substep)
    builds = builds_of(batch, pack * WIDTH)
    integrate(builds, batch.cars[pack], mask_of(moving), force_x, force_y, torque, batch.substep)


@inlined
def _start_episodes(batch: Batch, pack: int, starting: int) -> None:
    """Put cars at the start of their next episode. They come in after the last move, so they take no step."""
    for lane in each_lane(starting):
        start_episode(batch, batch.cars[pack], lane, pack * WIDTH + lane)
    race.place_on_grid(batch, pack, starting)
    if batch.obstacle_count:
        call_kernel(batch.place_obstacles, address_of(batch), pack, starting)


@inlined
def _locate(batch: Batch, pack: int, moving: int, squares: Addresses) -> None:
    """Find each car's square of the wall index, its place along the centre line, and its traffic."""
    cars, lookup, nodes = batch.cars[pack], lookup_of(batch, pack), on_stack(np.int64(0), WIDTH)
    find_squares(lookup, cars, squares)
    if moving:
        find_nodes(lookup, cars, nodes)
        follow(batch, cars, lookup, moving, nodes)
    if batch.traffic_slots:
        move_traffic(batch, cars, pack * WIDTH, moving)


@inlined
def _find_contacts(batch: Batch, pack: int, moving: int, near_scenery: int, squares: Addresses) -> None:
    """Mark what the cars touch: another car before an obstacle, and that before a wall. pymunk finds its own."""
    cars = batch.cars[pack]
    if batch.job != DRIVE:
        if moving:
            cars.contact = where(mask_of(moving), load(batch.hits, 0), cars.contact)
        return
    for lane in each_lane(near_scenery & moving):
        lane_of(cars, lane).contact = touched_by(batch, cars, pack * WIDTH, lane, squares)
    if batch.obstacle_count:
        call_kernel(batch.hit_obstacles, address_of(batch), pack, moving)
    race.collide(batch, pack, moving)


@inlined
def _close_step(batch: Batch, pack: int, running: int) -> tuple[Lanes, int]:
    """Settle progress and endings. Return the step's rewards, and the lanes that are still running."""
    cars, stepped = batch.cars[pack], mask_of(running)
    best_before = cars.best
    decide_ending(batch, cars, stepped, record_progress(batch, cars, stepped))
    ended = running & bits(cars.outcome > RUNNING)
    race.rank_where_ended(batch, pack, ended)
    reward = call_reward(batch.reward_kind, (batch, cars, best_before)) - penalty(batch, cars)
    if batch.sideways_penalty:
        reward = reward - sideways_charge(batch, builds_of(batch, pack * WIDTH), cars)
    if batch.notes_commands:
        note_commands(batch, pack, stepped)
    if batch.history_length:
        queue_controls(batch, pack)
    running &= ~ended
    return where(stepped, reward, 0.0), running & race.in_live_worlds(batch, running)
