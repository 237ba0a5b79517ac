"""What an environment can declare beyond Gymnasium's API, and what a policy is.

Capabilities belong to the *core*: the environment under all its wrappers. Wrappers keep those that they cannot break
(splits, portable options, drawing, telemetry). A promise that they may break is asked for through `promises`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, runtime_checkable

import gymnasium
import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

if TYPE_CHECKING:
    from neurocar_base.simd.structs import Records

# Gymnasium leaves the types of observations, actions and info to each environment.
Observation: TypeAlias = Any
Action: TypeAlias = Any
Info: TypeAlias = dict[str, Any]
SingleEnv: TypeAlias = gymnasium.Env[Observation, Action]
AnyEnv: TypeAlias = SingleEnv | VectorEnv

Policy: TypeAlias = Callable[[Observation], Action]
Split: TypeAlias = Literal["train", "validation", "test"]
Options: TypeAlias = dict[str, object]

STEPS_KEY = "steps"  # of `info`; see `HoldsActions`


@runtime_checkable
class Resets(Protocol):
    """A policy with a memory."""

    def reset(self) -> object:
        """Forget the last episode. It is called before each one."""


@dataclass(frozen=True)
class Traits:
    """The facts that hold for every instance of an environment's class."""

    # Its vector form takes a list of seeds and an `autoreset_mode`, and with that disabled lets finished episodes idle.
    parks_finished: bool = False
    # Returns go on rising after the first success, so a run does not stop there by itself.
    improves_after_success: bool = False
    # The option that chooses the place, such as a track, and those that only describe that place.
    place_option: str | None = None
    place_details: tuple[str, ...] = ()
    # The options that give it a Discrete action space.
    discrete_actions: Mapping[str, object] = field(default_factory=dict)
    # The options that help a learner and leave the task as it is.
    learner_options: tuple[str, ...] = ()
    # Whether its observations hold a picture under the given options.
    shows_pictures: Callable[[Mapping[str, object]], bool] = lambda _options: False
    # Whether its vector form takes the given options.
    has_batch: Callable[[Mapping[str, object]], bool] = lambda _options: True
    # The option that makes so many consecutive sub-environments play each other, and the one that adds fixed players.
    players_option: str | None = None
    opponents_option: str | None = None
    # The defaults, since changed, on which the given options relied in stored files of formats 1 and 2.
    former_defaults: Callable[[Mapping[str, object]], Options] = lambda _options: {}


@runtime_checkable
class HasTraits(Protocol):
    """An environment class that can be asked for its `Traits` before anything is built."""

    @classmethod
    def traits(cls) -> Traits:
        """Return the traits, which are the same for its single and its vector form."""


@runtime_checkable
class HasSplits(Protocol):
    """An environment with separate scenarios for training, validation and tests. Its constructor takes `split`."""

    def use_split(self, split: Split) -> None:
        """Take scenarios from this split after the next reset. If it is the present one, nothing changes."""


@runtime_checkable
class Portable(Protocol):
    """An environment that can say how to build it again elsewhere, with no file of the user's."""

    def portable_options(self) -> Options:
        """Return the options that were given as plain data, without the split, rendering and autoreset."""

    def filed_options(self, keep: Callable[[str, str], str]) -> Options:
        """Return the options that hold bulky data of the user's own, with a path in place of each piece.

        `keep(file name, text)` stores a piece and returns its path. Those paths build exactly the same environment.
        """


@runtime_checkable
class Labelled(Protocol):
    """An environment that names each observed value and each control."""

    observation_labels: list[str]
    action_labels: list[str]


@runtime_checkable
class HasTelemetry(Protocol):
    """An environment that reports its state by name."""

    def telemetry(self) -> Mapping[str, float | np.ndarray]:
        """Return a number for each name; in a vector environment, an array with one for each sub-environment."""


@runtime_checkable
class HoldsActions(Protocol):
    """An environment that takes several simulation steps for each action. Budgets and results count those.

    An episode may end between two actions. So `info["steps"]`, where it is given, has the steps that a call took.
    """

    action_repeat: int


@runtime_checkable
class Drawable(Protocol):
    """An environment that gives what a picture needs, without advancing anything."""

    def snapshot(self) -> object:
        """Return plain data on every episode at this moment."""

    def ray_ends(self) -> np.ndarray:
        """Return where each ray stops, as (episodes, rays, 2)."""


class BatchPolicy(Protocol):
    """A policy that plays many episodes side by side, each in a row."""

    def __call__(self, observations: Observation, due: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        """Return an action for each row in the mask `due`. The rows in `is_first` begin an episode."""


@dataclass(frozen=True, eq=False)
class Opponent:
    """A frozen policy that plays one of an environment's opponents.

    Attributes:
        options: those of the environment that the policy was made for. With None it senses and acts as a learner does.
        make_policy: builds the policy for a number of rows, an observation space and an action space.
    """

    name: str
    options: Options | None
    make_policy: Callable[[int, gymnasium.Space[Observation], gymnasium.Space[Action]], BatchPolicy]


@runtime_checkable
class TakesOpponents(Protocol):
    """An environment whose opponents can be played by frozen policies."""

    def use_opponents(self, opponents: Sequence[Opponent | None]) -> None:
        """From the next step on, let these play the first opponents. None leaves one to the environment."""


@runtime_checkable
class CountsScenarios(Protocol):
    """An environment that promises that consecutive seeds go round a fixed number of episodes."""

    def scenario_count(self) -> int | None:
        """Return that number: 1 if every seed gives the same episode, and None if there is no end of them."""


@runtime_checkable
class StepsCompiled(Protocol):
    """A vector environment that promises that compiled code can play its episodes, with the same results."""

    def compiled_step(self) -> "Records | None":
        """Return a new `neurocar_base.simd.pack.Pack` with its own state; None if the options allow none."""


def cores_of(env: AnyEnv) -> list[AnyEnv]:
    """Return the environment under all wrappers; for a SyncVectorEnv, each of its environments."""
    base = env.unwrapped
    return [single.unwrapped for single in base.envs] if isinstance(base, SyncVectorEnv) else [base]


def layers_of(env: AnyEnv) -> list[AnyEnv]:
    """Return the wrappers that may change an episode, outermost first, and then the core."""
    if isinstance(env, SyncVectorEnv):
        return layers_of(env.envs[0])
    if not isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        return [env]
    passive = isinstance(env, Passive) or type(env) in (OrderEnforcing, PassiveEnvChecker)
    return layers_of(env.env) if passive else [env, *layers_of(env.env)]


class Passive:
    """Marks a wrapper that changes nothing in an episode."""


def promises(env: AnyEnv, method: Callable[..., object]) -> bool:
    """Return whether a protocol's method speaks for `env`. A wrapper or a subclass does not inherit the promise."""
    layers = layers_of(env)
    return len(layers) == 1 and method.__name__ in vars(type(layers[0]))


def action_repeat(env: AnyEnv) -> int:
    """Return how many simulation steps a `step` of `env` takes, unless it ends an episode."""
    core = cores_of(env)[0]
    return core.action_repeat if isinstance(core, HoldsActions) else 1


def scenario_count(env: AnyEnv) -> int | None:
    """Return how many different episodes `env` has, if it promises a number."""
    core = cores_of(env)[0]
    if isinstance(core, CountsScenarios) and promises(env, CountsScenarios.scenario_count):
        return core.scenario_count()
    return None
