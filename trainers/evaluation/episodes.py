"""One policy, one episode, on an ordinary Gymnasium environment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from neurocar_base.protocols import STEPS_KEY, Action, Info, Policy, Resets, SingleEnv, action_repeat
from trainers.evaluation.run_envs import success_threshold
from trainers.policies.policy import Predicts, as_policy

# Three ranges of seeds that never meet. Validation and test scenarios count up from their first.
VALIDATION_SEED = 1_000_000
TEST_SEED = 2_000_000
FIRST_TRAINING_SEED = 3_000_000


class Transition(NamedTuple):
    """A step that has just been taken."""

    action: Action
    reward: float
    info: Info


@dataclass(frozen=True)
class Episode:
    """How an episode went. `steps` are simulation steps, and `info` is the last step's."""

    total_reward: float
    steps: int
    success: bool
    info: Info


def play(
    policy: Policy | Predicts, env: SingleEnv, seed: int, on_step: Callable[[Transition], None] | None = None
) -> Episode:
    """Play one episode to its end.

    Args:
        policy: any callable from an observation to an action, or a model with `predict`. If it has a `reset`
            method, that is called first.
        env: what `gym.make` gives.
        seed: chooses the scenario.
        on_step: called after each step.
    """
    act = as_policy(policy)
    observation, info = env.reset(seed=seed)
    if isinstance(act, Resets):
        act.reset()
    total = 0.0
    steps = 0
    repeat = action_repeat(env)
    ended = False
    while not ended:
        action = act(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        total += float(reward)
        steps += int(info.get(STEPS_KEY, repeat)) if repeat > 1 else 1
        ended = terminated or truncated
        if on_step:
            on_step(Transition(action, float(reward), info))
    return Episode(total, steps, bool(info.get("is_success", total >= success_threshold(env))), info)
