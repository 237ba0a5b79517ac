"""What the two front ends of the pymunk engine share: `gym.make`'s environment and PettingZoo's."""

import numpy as np
from gymnasium.utils import seeding

from neurocar_base.protocols import Options
from neurocar_env.config import Config
from neurocar_env.envs.base import Driving
from neurocar_env.envs.pymunk_engine import PymunkEngine
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.starts import read_starts


class OneWorld(Driving):
    """An environment that is a single world, whose cars pymunk moves."""

    _REBUILT = (*Driving._REBUILT, "_engine")

    def _simulate(self, given: Config) -> Simulation:
        return Simulation(given, given.cars)

    def _build(self, given: Config) -> None:
        super()._build(given)
        self._engine = PymunkEngine(self._sim)
        self._running = [False] * given.cars  # for each learner

    def _start_episode(self, seed: int | None, options: Options) -> None:
        everyone = np.ones(self._sim.count, bool)
        starts = read_starts(options, everyone, self.config.car) if options else None
        with self._undone_if_refused(starts):
            if seed is not None:
                self._np_random, self._np_random_seed = seeding.np_random(seed)
                self._sim.reseed([0], seed % 2**64)
            elif not self._sim.started:
                self._draw_seeds()
            self._restart(everyone, starts)
        self._engine.observe()
        self._place_bodies()

    def _place_bodies(self) -> None:
        self._engine.place_bodies()
        self._running = self._engine.running()

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        """Carry on from what `get_state` returned, here or in an environment with the same options."""
        super().set_state(state)
        self._place_bodies()

    def render(self) -> np.ndarray | None:
        """Draw the first car that is still driving. Returns the frame, or in "human" mode shows it in a window."""
        car = self._running.index(max(self._running))
        frames = self._draw(range(car, car + 1))
        return frames[0] if frames else None

    def close(self) -> None:
        """Close the window, if there is one, and free pymunk's spaces."""
        self._close_view()
        self._engine.close()
