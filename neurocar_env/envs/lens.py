"""Lets a driver with its own sensors and actions take part in a shared race."""

from typing import Any

import numpy as np

from neurocar_base.observations import copy_of
from neurocar_base.protocols import Action, Observation, Options
from neurocar_env.envs.base import Driving
from neurocar_env.envs.vector import DrivingVectorEnv
from neurocar_env.sim.entry_points import step_batch
from neurocar_env.sim.memory import DRIVE, RUNNING


class Lens:
    """Shows the cars of `race` through other `senses`: options such as `rays`, `observe` and `actions`.

    Attributes:
        env: a batch of the race's cars. It is never stepped; its state is copied from the race.
    """

    def __init__(self, race: Driving, senses: Options) -> None:
        self._race = race
        options: dict[str, Any] = {**race.config.stated(), **senses, "contact": "crash"}
        self.env = DrivingVectorEnv(race.config.cars, **options)

    def observe(self, car: int) -> Observation:
        """Return what this car of the race sees now."""
        self.env._sim.mirror(self._race._sim)
        self.env._sim.cars["outcome"][0, car] = RUNNING  # a car whose episode has ended would see nothing
        return copy_of(self.env._look()[0], car)

    def controls(self, action: Action) -> np.ndarray:
        """Return the steering and throttle that one of the driver's actions stands for."""
        env, sim = self.env, self.env._sim
        row = env._as_array(action, env.single_action_space.shape or ())
        unused = np.empty((0, 0), np.float32), np.empty((0, 0)), np.empty((0, 0), bool)
        if not step_batch(sim.address, 0, DRIVE, np.tile(row, (sim.size, 1)), *unused):
            raise env._invalid(np.tile(row, (sim.count, 1)))
        return sim.controls[:2].copy()
