"""The settings of the RL baselines. On NeuroCar's own environments, tuned values override these defaults."""

from typing import Annotated, Literal

from pydantic import Field

from neurocar_base.settings import Count, NotNegative, OrNone, Positive, Share
from trainers.settings.config import Layers
from trainers.settings.own_options import LearnerSettings


class RLSettings(LearnerSettings):
    """The settings that all baselines have. `options` go to Stable-Baselines3's constructor as they are."""

    envs: Annotated[int, Field(ge=1, le=65_536)]
    hidden: Layers = (64, 64)
    activation: OrNone[Literal["tanh", "relu"]] = None  # default: tanh for PPO, otherwise relu
    learning_rate: Positive
    final_learning_rate: OrNone[NotNegative] = None  # reached in a line as the budget is spent
    gamma: Share = 0.995
    batch_size: Annotated[int, Field(ge=2)] = 256
    round_steps: Count = 8192  # actions between two chances of validation
    options: dict[str, int | float | bool | str] = {}  # noqa: RUF012


class PPOSettings(RLSettings):
    """The `[ppo]` table of config.toml."""

    envs: Annotated[int, Field(ge=1, le=65_536)] = 32
    learning_rate: Positive = 1e-3
    rollout_steps: Count = 64  # of each env
    epochs: Count = 10
    noise_steps: Annotated[int, Field(ge=0)] = 16  # that gSDE holds its noise for; 0 for plain Gaussian noise
    log_std_init: float = -2.0
    gae_lambda: Share = 0.98


class OffPolicySettings(RLSettings):
    """The settings that SAC and DQN share."""

    envs: Annotated[int, Field(ge=1, le=65_536)] = 16
    learning_rate: Positive = 1e-3
    gradient_steps: Count = 1  # for each step of all the envs
    return_steps: Count = 20  # n-step returns


class SACSettings(OffPolicySettings):
    """The `[sac]` table of config.toml."""

    gamma: Share = 0.99
    return_steps: Count = 10
    tau: Annotated[float, Field(gt=0, le=1)] = 0.03
    first_entropy: Positive = 0.1  # the entropy coefficient, before it adapts
    target_entropy: float = -0.25  # for each action value


class DQNSettings(OffPolicySettings):
    """The `[dqn]` table of config.toml."""

    target_interval: Count = 500  # steps
    gamma: Share = 0.99
    exploration_steps: Count = 30_000
    final_exploration: Share = 0.05
