"""Gymnasium's episode statistics, for vector environments whose finished episodes idle.

Such an episode repeats its flags until it is reset, which is how callers see that all have ended. Gymnasium's own
vector environments cannot be stepped in that state, so its `RecordEpisodeStatistics` takes each repeat for a new
episode. No flag can satisfy both, and the wrapper has no hook. So its `step` is extended, for that state alone.
"""

import functools
from types import SimpleNamespace
from typing import Any

from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics


@functools.cache
def count_parked_episodes_once() -> None:
    """Make `RecordEpisodeStatistics` pass over repeated flags where autoreset is disabled."""
    record = RecordEpisodeStatistics.step

    @functools.wraps(record)
    def step(self: Any, actions: Any) -> Any:
        env = self.env
        if env.metadata.get("autoreset_mode") is not AutoresetMode.DISABLED:
            return record(self, actions)
        results = observations, rewards, terminated, truncated, info = env.step(actions)
        fresh = ~self.prev_dones
        self.env = SimpleNamespace(step=lambda _: (observations, rewards, terminated & fresh, truncated & fresh, info))
        try:
            record(self, actions)  # which adds to `info`
        finally:
            self.env = env
        self.prev_dones = terminated | truncated
        return results

    RecordEpisodeStatistics.step = step  # type: ignore[method-assign]
