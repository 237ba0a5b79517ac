"""Whether a road can be driven, found by letting the rule-based driver try."""

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env import DrivingVectorEnv, RuleBasedDriver, Track


class TrialLap:
    """A lap by the rule-based driver, played a few steps at a time.

    Attributes:
        over: whether the result is known.
        problem: why the lap failed, if it has.
        place: the x and y at which it failed.
    """

    def __init__(self, track: Track) -> None:
        self.over = False
        self.problem: str | None = None
        self.place: np.ndarray | None = None
        try:
            self._env = DrivingVectorEnv(autoreset_mode="Disabled", track=track)
        except InputError as error:
            self.over = True
            self.problem = str(error)
            return
        self._env.reset(seed=0)
        self._driver = RuleBasedDriver(self._env)

    def advance(self, steps: int) -> None:
        """Drive up to this many steps."""
        for _ in range(steps):
            if self.over:
                return
            *_, terminated, truncated, info = self._env.step(self._driver())
            self.over = bool(terminated[0] or truncated[0])
            if self.over and not info["is_success"][0]:
                what = "crashes" if info["crashed"][0] else "loses its way"
                self.problem = f"A careful driver {what} at the red ring. Ease that corner, or widen the road."
                self.place = self._env.pose[0, :2]
