"""The pymunk engine for one world of several cars, or for solid contact."""

import functools
import math
from typing import NamedTuple

import numpy as np

from neurocar_base.protocols import Info
from neurocar_base.simd.lanes import WIDTH
from neurocar_env.envs.pymunk import MOTION, SCENERY, PymunkWorld
from neurocar_env.sim.entry_points import step_batch
from neurocar_env.sim.memory import FOLLOW, JUDGE, OBSERVE_ONLY, PUSH, RUNNING, STEP_SECONDS
from neurocar_env.sim.results import (
    FLAG_ROWS,
    NUMBER_ROWS,
    REWARD_ROW,
    TERMINATED_ROW,
    TRUNCATED_ROW,
    extra_rows,
    info_columns,
)
from neurocar_env.sim.simulation import Simulation

_SPACES_KEPT = 8


class Results(NamedTuple):
    """A row for each learner."""

    observations: np.ndarray
    rewards: list[float]
    terminated: list[bool]
    truncated: list[bool]
    infos: list[Info]


class SharedRoad:
    """Steps a simulation of one world: the kernel finds the forces and judges, and pymunk moves the cars between."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._solid = sim.config.contact == "solid"
        build = functools.partial(PymunkWorld, car=sim.config.car, count=sim.seats, solid=self._solid)
        # A solver remembers its contacts, so each solid episode gets a new one.
        self._world_on = build if self._solid else functools.lru_cache(_SPACES_KEPT)(build)
        self._state = {name: sim.cars[name][0] for name in sim.cars.dtype.names or ()}
        self._observations = np.zeros((sim.seats, len(sim.labels)), np.float32)
        self._numbers, self._flags = np.zeros((NUMBER_ROWS, sim.seats)), np.zeros((FLAG_ROWS, sim.seats), bool)
        self._extra_rows = extra_rows(sim.config, bool(sim.traffic_slots))

    @property
    def is_on(self) -> bool:
        """Whether a learner is still driving."""
        return bool((self._state["outcome"][: self._sim.count] == RUNNING).any())

    def place_bodies(self) -> None:
        """Put pymunk's bodies where the simulation's state says they are."""
        self._world = self._world_on(self._sim.tracks[int(self._state["track"][0])])
        self._world.place(self._sim)
        self._moving = list(range(self._sim.seats))
        self._drop_those_out()

    def look(self) -> Results:
        """Begin an episode that is due, and observe."""
        self._call(OBSERVE_ONLY, np.zeros(0))
        return self._results(np.zeros(self._sim.count))

    def drive(self, actions: np.ndarray) -> Results | None:
        """Take `action_repeat` steps. None means that an action is invalid, and that nothing has changed."""
        sim, rewards = self._sim, np.zeros(self._sim.seats)
        actions = sim.seated(actions.reshape(sim.count, -1))
        for _ in range(sim.config.action_repeat):
            for left in reversed(range(sim.substeps)):
                if not self._call(PUSH, actions):
                    return None
                self._move()
                self._call(FOLLOW if left else FOLLOW | JUDGE, actions)
                self._drop_those_out()
            rewards += self._numbers[REWARD_ROW]
            if not self.is_on:
                break
        return self._results(rewards)

    def _call(self, phases: int, actions: np.ndarray) -> bool:
        sim = self._sim
        return step_batch(sim.address, sim.kernel, phases, actions, self._observations, self._numbers, self._flags)

    def _move(self) -> None:
        sim, state, world = self._sim, self._state, self._world
        for lane in self._moving:
            body = world.bodies[lane]
            body.force, body.torque = (state["force_x"][lane], state["force_y"][lane]), state["torque"][lane]
        world.contacts.clear()
        world.space.step(STEP_SECONDS / sim.substeps)
        if self._solid:
            for lane in {lane for contact in world.contacts for lane in contact} - {SCENERY}:
                world.hold_within_walls(lane, (state["x"][lane], state["y"][lane]))
        elif sim.race:
            sim.race.touching.fill(0)
            for one, other in world.contacts:
                sim.race.touching[one] |= 1 << (WIDTH if other == SCENERY else other)
                if other != SCENERY:
                    sim.race.touching[other] |= 1 << one
        for lane in self._moving:
            body = world.bodies[lane]
            for name, value in zip(
                MOTION, (*body.position, body.angle, *body.velocity, body.angular_velocity), strict=True
            ):
                state[name][lane] = value
            state["cos"][lane], state["sin"][lane] = math.cos(body.angle), math.sin(body.angle)

    def _drop_those_out(self) -> None:
        for lane in list(self._moving):
            if self._state["outcome"][lane] != RUNNING or self._state["contact"][lane]:
                self._world.take_off(lane)
                self._moving.remove(lane)

    def _results(self, rewards: np.ndarray) -> Results:
        count = self._sim.count
        columns = {
            key: values.tolist() for key, values in info_columns(self._numbers, self._flags, self._extra_rows).items()
        }
        return Results(
            self._observations[:count].copy(),
            rewards[:count].tolist(),
            self._flags[TERMINATED_ROW, :count].tolist(),
            self._flags[TRUNCATED_ROW, :count].tolist(),
            [{key: values[car] for key, values in columns.items()} for car in range(count)],
        )
