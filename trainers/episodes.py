"""One policy, one episode, on an ordinary Gymnasium environment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium

# Three ranges of seeds that never meet. Validation and test scenarios count up from their first.
VALIDATION_SEED, TEST_SEED, FIRST_TRAINING_SEED = 1_000_000, 2_000_000, 3_000_000


@dataclass(frozen=True)
class Episode:
    total_reward: float
    steps: int
    success: bool
    info: dict[str, Any]  # of the last step


def play(
    policy: Callable[[Any], Any],
    env: gymnasium.Env[Any, Any],
    seed: int,
    on_step: Callable[[dict[str, Any]], None] | None = None,
) -> Episode:
    observation, info = env.reset(seed=seed)
    total, steps, ended = 0.0, 0, False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        total, steps, ended = total + float(reward), steps + 1, terminated or truncated
        if on_step:
            on_step(info)
    threshold = env.spec.reward_threshold if env.spec else None
    return Episode(total, steps, bool(info.get("is_success", threshold is not None and total >= threshold)), info)
