"""Lets a driver with its own sensors and actions take part in a shared race."""

from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.observations import copy_of
from neurocar_base.protocols import Action, Observation, Options
from neurocar_base.simd.lanes import WIDTH
from neurocar_env.envs.base import Driving
from neurocar_env.envs.vector import DrivingVectorEnv
from neurocar_env.sim.entry_points import step_batch
from neurocar_env.sim.memory import DRIVE, RUNNING

_NO_RESULTS = np.empty((0, 0), np.float32), np.empty((0, 0)), np.empty((0, 0), bool)


class Lens:
    """Shows the cars of `race` through other `senses`: options such as `rays`, `observe` and `actions`.

    Attributes:
        env: a batch of the race's cars. It is never stepped; its state is copied from the race.
    """

    def __init__(self, race: Driving, senses: Options) -> None:
        self._race = race
        options: dict[str, Any] = {**race.config.stated(), **senses, "contact": "crash"}
        if options.get("actions") == "speed":  # another driver of the race may have asked for it
            options["reverse_gear"] = None
        self.env = DrivingVectorEnv(race._sim.count, **options)
        if "commands" in self.env.config.observe:
            race._sim.batch.set(notes_commands=True)

    def observe_rows(self, rows: np.ndarray) -> Observation:
        """Return what these sub-environments of a batch of races see now, a row each. They must be running."""
        self.env._sim.mirror(self._race._sim)
        return copy_of(self.env._look()[0], rows)

    def controls_for_rows(self, actions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the continuous actions of a batch of races, for the driver's `actions` in these sub-environments.

        With `actions="speed"`, the cars at those places hold a target speed in every world from now on.
        """
        env, sim, race = self.env, self.env._sim, self._race._sim.batch
        indices = np.arange(sim.size)[sim.learners][rows]
        size = env.config.world_size
        places = set((indices % WIDTH % size).tolist())
        lanes = sum(1 << lane for lane in range(WIDTH) if lane % size in places)
        race.set(speed_lanes=int(race.array["speed_lanes"][0]) & ~lanes | lanes * (env.config.actions == "speed"))
        padded = np.zeros((sim.size, *(env.single_action_space.shape or ())), np.float32)
        padded[indices] = actions
        if not step_batch(sim.address, 0, DRIVE, padded, *_NO_RESULTS):
            raise env._invalid(padded[sim.learners])
        return sim.controls.reshape(-1, 2)[indices]

    def observe(self, car: int) -> Observation:
        """Return what this car of the race sees now."""
        self.env._sim.mirror(self._race._sim)
        self.env._sim.cars["outcome"][0, car] = RUNNING  # a car whose episode has ended would see nothing
        return copy_of(self.env._look()[0], car)

    def controls(self, action: Action, car: int | None = None) -> np.ndarray:
        """Return the race's action for one of the driver's.

        A target speed is held by the car itself, so with `actions="speed"` it needs to know which `car` is meant.
        """
        holds_speed, race = self.env.config.actions == "speed", self._race._sim.batch
        if car is not None:
            race.set(speed_lanes=int(race.array["speed_lanes"][0]) & ~(1 << car) | holds_speed << car)
        elif holds_speed:
            raise InputError("with actions='speed', Lens.controls needs the number of the car")
        env, sim = self.env, self.env._sim
        row = env._as_array(action, env.single_action_space.shape or ())
        if not step_batch(sim.address, 0, DRIVE, np.tile(row, (sim.size, 1)), *_NO_RESULTS):
            raise env._invalid(np.tile(row, (sim.count, 1)))
        return sim.controls[:2].copy()
