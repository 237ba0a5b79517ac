"""PPO, SAC and DQN as agents, whose policies export as ordinary networks."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from neurocar_base.errors import InputError
from trainers.archive import State
from trainers.global_random import borrowed_generators
from trainers.policies.kinds.convolutional import Convolutional
from trainers.policies.kinds.dense import Dense
from trainers.policies.layout import Layout
from trainers.reports.board import require_tensorboard
from trainers.rl.adapter import LeanVecEnv
from trainers.rl.agent import EVOLUTION_ONLY, AgentLearner
from trainers.rl.metered import MeteredEnv
from trainers.rl.settings import DQNSettings, OffPolicySettings, PPOSettings, RLSettings, SACSettings
from trainers.run.learner import Algorithm
from trainers.settings.config import TrainConfig

# isort: split
# The adapter's import has said what to do if these are missing.
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import configure_logger
from stable_baselines3.common.vec_env import VecNormalize

from trainers.rl import pictures

_WARM_UP_STEPS = 2000  # of random actions, for the off-policy learners
_REPLAY_STEPS = 300_000  # that their replay buffers hold
_ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}


class Baseline(ABC):
    """An agent that trains a Stable-Baselines3 model.

    Observations and rewards are normalised, and the observations' normaliser becomes part of the champion.
    """

    table: ClassVar[str]  # of config.toml
    settings_class: ClassVar[type[RLSettings]]
    default_steps: ClassVar[int]
    action_spaces: ClassVar[tuple[type, ...]]
    takes_pictures: ClassVar[bool] = False
    adam_epsilon: ClassVar[float] = 1e-8
    default_activation: ClassVar[str] = "relu"
    settings: RLSettings

    @classmethod
    def algorithm(cls) -> Algorithm:
        """Return the description from which a run trains with this class."""
        return Algorithm(
            learner=functools.partial(AgentLearner, cls),
            table=cls.table,
            settings_class=cls.settings_class,
            unused=EVOLUTION_ONLY | {"population", "network"},
            default_budget={"max_steps": cls.default_steps},
            needs_discrete_actions=cls.action_spaces == (spaces.Discrete,),
        )

    def __init__(self, make_env: Callable[[int], MeteredEnv], config: TrainConfig) -> None:
        self.settings = config.table(self.table, self.settings_class)
        self._seed = config.seed
        self._threads = config.threads or 1
        self._rounds = 0
        self.activation = self.settings.activation or self.default_activation
        env = make_env(self.settings.envs)
        self._meter = env.meter
        if not isinstance(env.single_action_space, self.action_spaces):
            kinds = " or ".join(kind.__name__ for kind in self.action_spaces)
            raise InputError(f"{config.algo} needs {kinds} actions, and the environment has {env.single_action_space}")
        self.squashed = isinstance(env.single_action_space, spaces.Box) and self.squashes()
        outputs = "tanh" if self.squashed else "linear"
        shape: dict[str, Any] = {"hidden": self.settings.hidden, "activation": self.activation, "outputs": outputs}
        observations, policy = env.single_observation_space, "MlpPolicy"
        extractor: dict[str, Any] = {}
        self._picture = pictures.picture_in(observations)
        if self._picture:
            if not self.takes_pictures:
                raise InputError(f"{config.algo}'s replay buffer has no room for pictures; use ppo")
            policy, extractor = pictures.policy_for(observations)
            observations = pictures.inputs_after_convolutions(observations)
            shape |= {"picture": self._picture, "features": pictures.FEATURES}
        self._layout = Layout.for_spaces(observations, env.single_action_space, **shape)
        self.env = VecNormalize(LeanVecEnv(env), gamma=self.settings.gamma, norm_obs=not self._picture)
        shared = {"learning_rate": self._learning_rate, **self.settings.model_dump(include={"gamma", "batch_size"})}
        with self._borrowed_globals():
            kind, arguments = self.recipe()
            arguments["policy_kwargs"] = {
                "activation_fn": _ACTIVATIONS[self.activation],
                "optimizer_kwargs": {"fused": True, "eps": self.adam_epsilon},
                **extractor,
                **arguments["policy_kwargs"],
            }
            try:
                self.model = kind(
                    policy,
                    self.env,
                    seed=self._seed % 2**32,
                    device="cpu",
                    **{**shared, **arguments, **self.settings.options},
                )
            except (TypeError, ValueError, AssertionError) as error:
                raise InputError(f"Stable-Baselines3 refuses the {config.algo} settings: {error}") from None
        self.model.set_logger(Logger(None, []))
        self._wants_logger = bool(self.model.verbose or self.model.tensorboard_log)
        if self.model.tensorboard_log:
            require_tensorboard()

    def _learning_rate(self, _progress: float) -> float:
        """Follow the run's budget, since Stable-Baselines3's own `progress` starts again with every round."""
        first, last = self.settings.learning_rate, self.settings.final_learning_rate
        return first if last is None else first + (last - first) * self._meter.budget.share_spent

    def squashes(self) -> bool:
        """Return whether Box actions go through tanh. Otherwise they are clipped."""
        return True

    @abstractmethod
    def recipe(self) -> tuple[Any, dict[str, Any]]:
        """Return the Stable-Baselines3 class, and the arguments that only it takes."""

    @abstractmethod
    def actor(self) -> list[torch.nn.Module]:
        """Return the modules that lead from an observation to the action."""

    @contextlib.contextmanager
    def _borrowed_globals(self) -> Iterator[None]:
        """Seed the global generators and set torch's threads for the block. Runs in several threads take turns."""
        seed = int(np.random.default_rng([self._seed, self._rounds]).integers(2**63))
        with contextlib.ExitStack() as restore:
            with self._meter.budget.paused():  # waiting for another run's turn to end is not training
                restore.enter_context(borrowed_generators(seed))
            restore.enter_context(torch.random.fork_rng(devices=[]))
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.manual_seed(seed)
            torch.set_num_threads(self._threads)
            yield

    def learn(self) -> None:
        """Train for one round."""
        self._rounds += 1
        if self._wants_logger:  # not before now, since it makes a folder
            self._wants_logger = False
            self.model.set_logger(configure_logger(self.model.verbose, self.model.tensorboard_log, self.table.upper()))
        with self._borrowed_globals():
            self.model.learn(self.settings.round_steps, reset_num_timesteps=False, log_interval=None)

    def losses(self) -> dict[str, float]:
        """Return the figures of the last update, and write them where `verbose` and `tensorboard_log` say."""
        logger, meter = self.model.logger, self._meter
        figures = {
            name.removeprefix("train/"): float(value)
            for name, value in logger.name_to_value.items()
            if name.startswith("train/")
        }
        if meter.returns:
            logger.record("rollout/ep_rew_mean", np.mean(meter.returns))
            logger.record("rollout/success_rate", np.mean(meter.successes))
        logger.record("time/total_timesteps", meter.budget.env_steps, exclude="tensorboard")
        logger.dump(meter.budget.env_steps)
        return figures

    def network(self) -> Dense | Convolutional:
        """Return the actor and its normaliser, as a network that needs no torch."""
        layers = self._layers()
        if self._picture:
            convolutions = pictures.convolutions_of(self.model.policy.features_extractor, self._picture)
            return Convolutional(convolutions, Dense.from_layers(self._layout, layers))
        seen: Any = self.env.obs_rms
        normaliser = {
            "shift": seen.mean.tolist(),
            "scale": (1 / np.sqrt(seen.var + self.env.epsilon)).tolist(),
            "clip": self.env.clip_obs,
        }
        shape = {"hidden": [len(biases) for _, biases in layers[:-1]]}
        return Dense.from_layers(self._layout.replaced(**shape, **normaliser), layers)

    def _layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the actor's weights and biases. Any part that they cannot stand for is refused."""
        activation = _ACTIVATIONS[self.activation]
        layers: list[tuple[np.ndarray, np.ndarray]] = []
        for part in (part for module in self.actor() for part in module.modules()):
            if isinstance(part, torch.nn.Linear):
                layers.append((part.weight.detach().numpy(), part.bias.detach().numpy()))
            elif isinstance(part, torch.nn.Hardtanh) and activation is torch.nn.ReLU:
                layers[-1:] = _clipped(*layers[-1], part.min_val, part.max_val)
            elif not isinstance(part, activation | torch.nn.Sequential):
                raise InputError(f"a champion cannot hold the {type(part).__name__} in this policy")
        return layers

    def _normalisers(self) -> list[Any]:
        return [self.env.ret_rms] if self._picture else [self.env.obs_rms, self.env.ret_rms]

    def get_state(self) -> State:
        """Return the networks and normalisers. Adam's moments and the replay buffer start afresh on resume."""
        return {
            "weights": {name: tensor.numpy() for name, tensor in self.model.policy.state_dict().items()},
            "normalisers": [vars(normaliser) for normaliser in self._normalisers()],
            "steps": self.model.num_timesteps,
            "rounds": self._rounds,
        }

    def set_state(self, state: State) -> None:
        """Carry on from what `get_state` returned."""
        self.model.policy.load_state_dict({name: torch.from_numpy(array) for name, array in state["weights"].items()})
        for normaliser, stored in zip(self._normalisers(), state["normalisers"], strict=True):
            vars(normaliser).update({name: stored[name] for name in ("mean", "var", "count")})
        self.model.num_timesteps, self._rounds = int(state["steps"]), int(state["rounds"])
        self.model.learning_starts = self.model.num_timesteps + _WARM_UP_STEPS
        self.env.seed(self._seed + self._rounds)


def _clipped(weights: np.ndarray, biases: np.ndarray, low: float, high: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return two layers that stand for one with clipped outputs: clip(x) = low + relu(x - low) - relu(x - high)."""
    identity = np.eye(len(biases))
    return [
        (np.vstack([weights, weights]), np.concatenate([biases - low, biases - high])),
        (np.hstack([identity, -identity]), np.full(len(biases), low)),
    ]


class PPO(Baseline):
    """Proximal policy optimisation, with Gaussian or state-dependent noise."""

    table = "ppo"
    settings_class = PPOSettings
    settings: PPOSettings
    default_steps = 1_000_000
    action_spaces = (spaces.Box, spaces.Discrete, spaces.MultiBinary)
    takes_pictures = True
    adam_epsilon = 1e-5
    default_activation = "tanh"

    def squashes(self) -> bool:
        # With fresh noise each step and clipped actions, the throttle sticks at full and braking is never tried.
        return self.settings.noise_steps > 0

    def recipe(self) -> tuple[Any, dict[str, Any]]:
        policy = {"net_arch": list(self.settings.hidden), "log_std_init": self.settings.log_std_init}
        return sb3.PPO, {
            "n_steps": self.settings.rollout_steps,
            "n_epochs": self.settings.epochs,
            "gae_lambda": self.settings.gae_lambda,
            "use_sde": self.squashed,
            "sde_sample_freq": self.settings.noise_steps,
            "policy_kwargs": {**policy, "squash_output": self.squashed},
        }

    def actor(self) -> list[torch.nn.Module]:
        return [self.model.policy.mlp_extractor.policy_net, self.model.policy.action_net]


def _off_policy_arguments(settings: OffPolicySettings) -> dict[str, Any]:
    return {
        "gradient_steps": settings.gradient_steps,
        "n_steps": settings.return_steps,
        "train_freq": 1,
        "buffer_size": _REPLAY_STEPS,
        "learning_starts": _WARM_UP_STEPS,
        "policy_kwargs": {"net_arch": list(settings.hidden)},
    }


class SAC(Baseline):
    """Soft actor-critic, with n-step returns."""

    table = "sac"
    settings_class = SACSettings
    settings: SACSettings
    default_steps = 200_000
    action_spaces = (spaces.Box,)

    def recipe(self) -> tuple[Any, dict[str, Any]]:
        settings = self.settings
        entropy = {
            "ent_coef": f"auto_{settings.first_entropy}",
            "target_entropy": settings.target_entropy * len(self._layout.outputs),
        }
        return sb3.SAC, {**_off_policy_arguments(settings), **entropy, "tau": settings.tau}

    def actor(self) -> list[torch.nn.Module]:
        return [self.model.actor.latent_pi, self.model.actor.mu]


class DQN(Baseline):
    """Deep Q-learning, with n-step returns."""

    table = "dqn"
    settings_class = DQNSettings
    settings: DQNSettings
    default_steps = 400_000
    action_spaces = (spaces.Discrete,)

    def recipe(self) -> tuple[Any, dict[str, Any]]:
        return sb3.DQN, {
            **_off_policy_arguments(self.settings),
            "target_update_interval": self.settings.target_interval,
        }

    def learn(self) -> None:
        # Stable-Baselines3's schedule would start again with every round.
        settings = self.settings
        self.model.exploration_schedule = lambda _: max(
            1 - self.model.num_timesteps / settings.exploration_steps, settings.final_exploration
        )
        super().learn()

    def actor(self) -> list[torch.nn.Module]:
        return [self.model.q_net.q_net]
