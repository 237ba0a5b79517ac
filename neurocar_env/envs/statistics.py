"""Episode statistics for a batch whose finished cars are parked."""

from typing import Any

import gymnasium.wrappers.vector
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, Info, Observation, Options


class _FirstEndings(VectorWrapper):
    """Reports each ending once, and keeps the flags as they came."""

    def reset(self, *, seed: Any = None, options: Options | None = None) -> tuple[Observation, Info]:
        results = self.env.reset(seed=seed, options=options)
        mask = (options or {}).get("reset_mask")
        self._ended: np.ndarray = np.zeros(self.num_envs, bool) if mask is None else self._ended & ~np.asarray(mask)
        return results

    def step(self, actions: Action) -> tuple[Any, ...]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        is_new, self._ended, self.flags = ~self._ended, terminated | truncated, (terminated, truncated)
        return observations, rewards, terminated & is_new, truncated & is_new, info


class RecordEpisodeStatistics(gymnasium.wrappers.vector.RecordEpisodeStatistics):
    """Gymnasium's wrapper of this name, for a batch with autoreset disabled.

    A parked car repeats its flags until it is reset, and Gymnasium's own wrapper counts each repeat as an episode.
    This one counts it once. In the other modes, use Gymnasium's.
    """

    def __init__(self, env: VectorEnv, buffer_length: int = 100, stats_key: str = "episode") -> None:
        if env.metadata.get("autoreset_mode") is not AutoresetMode.DISABLED:
            raise InputError("this wrapper needs autoreset_mode='Disabled'; otherwise use Gymnasium's own")
        self._endings = _FirstEndings(env)
        super().__init__(self._endings, buffer_length, stats_key)

    def step(self, actions: Action) -> tuple[Any, ...]:
        """Step the batch, and add the statistics of the episodes that have just ended to `info`."""
        observations, rewards, _, _, info = super().step(actions)
        return observations, rewards, *self._endings.flags, info
