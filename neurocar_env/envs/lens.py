"""A race as another set of sensors and controls has it, so that different drivers can share one."""

import numpy as np

from neurocar_base.observations import copy_of
from neurocar_base.protocols import Action, Observation, Options
from neurocar_env.envs.base import Driving
from neurocar_env.envs.vector import DrivingVectorEnv
from neurocar_env.sim.entry_points import step_batch
from neurocar_env.sim.memory import PUSH


class Lens:
    """Looks at the cars of `race` through `senses`: options such as `rays`, `observe` and `actions`.

    Attributes:
        env: a batch of the race's cars. It is never stepped, only put as the race stands.
    """

    def __init__(self, race: Driving, senses: Options) -> None:
        self._race = race
        options = {name: value for name, value in race.config if name in race.config.model_fields_set}
        self.env = DrivingVectorEnv(race.config.cars, **{**options, **senses, "contact": "crash"})

    def observe(self, car: int) -> Observation:
        """What this car sees now."""
        self.env._sim.mirror(self._race._sim)
        return copy_of(self.env._look()[0], car)

    def controls(self, action: Action) -> np.ndarray:
        """The steering and throttle that one of its actions stands for."""
        env, sim = self.env, self.env._sim
        row = env._as_array(action, env.single_action_space.shape or ())
        unused = np.empty((0, 0), np.float32), np.empty((0, 0)), np.empty((0, 0), bool)
        if not step_batch(sim.address, 0, PUSH, np.tile(row, (sim.seats, 1)), *unused):
            raise env._invalid(np.tile(row, (sim.count, 1)))
        return sim.controls[:2].copy()
