"""The pymunk engine: one world of 1 to 16 cars. The kernel finds the forces and judges, and pymunk moves the cars."""

import functools
from typing import Any, TypeAlias

import numpy as np

from neurocar_base.protocols import Info, Observation
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import aligned_zeros
from neurocar_base.simd.threads import run_here
from neurocar_env.envs.frozen import FrozenOpponents
from neurocar_env.envs.pymunk_space import A_WALL, PymunkSpace
from neurocar_env.sim.entry_points import INVALID_ACTION, begin_action, follow_pymunk, step_batch
from neurocar_env.sim.memory import CAR, DRIVE, NOTHING, OBSERVE, OBSTACLE, RUNNING, WALL
from neurocar_env.sim.results import FLAG_ROWS, NUMBER_ROWS, REWARD_ROW, TERMINATED_ROW, TRUNCATED_ROW, fill_info
from neurocar_env.sim.simulation import Simulation

Step: TypeAlias = tuple[Observation, float, bool, bool, Info]

_SPACES_KEPT = 8
_SHARED_FIELDS = ("force_x", "force_y", "torque", "x", "y", "heading", "vx", "vy", "yaw_rate")


class PymunkEngine:
    """Steps a simulation of one world. Its learners are cars 0, 1 and so on, and its opponents follow them."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._is_solid = sim.config.contact == "solid"
        build = functools.partial(PymunkSpace, car=sim.config.car, count=sim.size, solid=self._is_solid)
        # A solver remembers its contacts, so each solid episode gets a new space.
        self._space_for = functools.lru_cache(0 if self._is_solid else _SPACES_KEPT)(build)
        observations = np.zeros((sim.size, len(sim.labels)), np.float32)
        numbers = aligned_zeros(NUMBER_ROWS * sim.size, float).reshape(NUMBER_ROWS, sim.size)
        flags = np.zeros((FLAG_ROWS, sim.size), bool)
        self._tables = observations, numbers, flags
        self._touched = np.zeros(WIDTH)  # what each lane has touched; with solid contact, during the last action
        hits = np.zeros(WIDTH) if self._is_solid else self._touched
        sim.batch.set(observations=observations, numbers=numbers, flags=flags, hits=hits, steps_before=np.zeros(WIDTH))
        # A memoryview reads and writes single numbers several times faster than an array does.
        self._fields = tuple(sim.cars[name][0].data for name in _SHARED_FIELDS)
        self._columns: list[Any] = [
            (observations[car], *(table[:, car].data for table in (numbers, flags, numbers.view(np.int64))))
            for car in range(sim.count)
        ]

    def place_bodies(self) -> None:
        """Put pymunk's bodies where the simulation's state says that the cars are."""
        self._space = self._space_for(self._sim.tracks[int(self._sim.cars["track"][0, 0])])
        self._space.place(self._sim)
        self._touched.fill(NOTHING)
        self._bodies = list(enumerate(self._space.bodies))  # those on the road, each with its lane
        self._lanes_on_road = 2 ** len(self._bodies) - 1

    def running(self) -> list[bool]:
        """Return whether each learner's episode goes on."""
        return (self._sim.field("outcome") == RUNNING).tolist()

    def observe(self) -> None:
        """Begin the episode that is due, if any, and write the results of a step that takes no time."""
        self._sim.batch.set(job=OBSERVE)
        self._touched.fill(NOTHING)
        run_here(self._sim.kernel, self._sim.address, 1)

    def step_among(self, opponents: FrozenOpponents, actions: np.ndarray) -> bool:
        """Do what `step` does, in a world with frozen opponents."""
        if not step_batch(self._sim.address, 0, DRIVE, actions, *self._tables):  # with no kernel, this only checks
            return False
        if self._is_solid:
            self._touched.fill(NOTHING)
        opponents.drive(lambda: self.step(actions, keeps_contacts=True), self._tables[1])
        return True

    def step(self, actions: np.ndarray, keeps_contacts: bool = False) -> bool:
        """Carry out an action for each learner. Returns False, with nothing changed, if one is invalid."""
        sim, space = self._sim, self._space
        force_x, force_y, torque, x, y, heading, vx, vy, yaw_rate = self._fields
        moving = begin_action(sim.address, actions)
        if moving == INVALID_ACTION:
            return False
        if self._is_solid and not keeps_contacts:
            self._touched.fill(NOTHING)
        while moving:
            if moving != self._lanes_on_road:
                self._keep_on_road(moving)
            for lane, body in self._bodies:
                body.force, body.torque = (force_x[lane], force_y[lane]), torque[lane]
            space.advance(sim.substep)
            if space.contacts:
                self._take_contacts()
            for lane, body in self._bodies:
                x[lane], y[lane] = body.position
                vx[lane], vy[lane] = body.velocity
                heading[lane], yaw_rate[lane] = body.angle, body.angular_velocity
            moving = follow_pymunk(sim.address, sim.kernel, moving)
        return True

    def results(self, car: int) -> Step:
        """Return what the last `step` or `observe` gave this learner, as `gymnasium.Env.step` does."""
        observation, numbers, flags, integers = self._columns[car]
        info = fill_info({}, numbers, flags, integers, self._sim.extra_rows)
        if self._is_solid:
            info["contact"] = int(self._touched[car])
        return observation.copy(), numbers[REWARD_ROW], flags[TERMINATED_ROW], flags[TRUNCATED_ROW], info

    def close(self) -> None:
        """Free the spaces of earlier tracks."""
        self._space_for.cache_clear()

    def _keep_on_road(self, lanes: int) -> None:
        """Take the other cars off the road, where they touch nothing."""
        for lane, _ in self._bodies:
            if not lanes >> lane & 1:
                self._space.take_off(lane)
        self._bodies = [(lane, body) for lane, body in self._bodies if lanes >> lane & 1]
        self._lanes_on_road = lanes

    def _take_contacts(self) -> None:
        """Note what each car has touched. Unless contact is solid, the kernel then ends its episode."""
        for one, other in self._space.contacts:
            if other >= 0:
                self._touched[one] = self._touched[other] = CAR
            elif self._touched[one] in (NOTHING, WALL):
                self._touched[one] = WALL if other == A_WALL else OBSTACLE
        if self._is_solid:
            cars = self._sim.cars
            for lane in {lane for contact in self._space.contacts for lane in contact if lane >= 0}:
                self._space.hold_within_walls(lane, (cars["x"][0, lane], cars["y"][0, lane]))
        self._space.contacts.clear()
