"""Names for a policy's inputs and outputs."""

from typing import NamedTuple

from gymnasium import Space, spaces
from gymnasium.vector import VectorEnv

from neurocar_base.protocols import Action, AnyEnv, Labelled, Observation, cores_of


class Labels(NamedTuple):
    """A name for each observed value, and for each output of a network."""

    observations: list[str]
    actions: list[str]


def spaces_of(env: AnyEnv) -> tuple[Space[Observation], Space[Action]]:
    """Return the observation and action spaces of one episode."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def labels_of(env: AnyEnv) -> Labels:
    """Return the environment's own labels, or numbered ones where it has none or a wrapper changes the space."""
    core = cores_of(env)[0]
    observations, actions = spaces_of(env)
    labels = Labels(_numbered("input", observations), _numbered("output", actions))
    if not isinstance(core, Labelled):
        return labels
    own_observations, own_actions = spaces_of(core)
    is_flat = len(observations.shape or ()) == 1
    return Labels(
        core.observation_labels if observations == own_observations and is_flat else labels.observations,
        core.action_labels if actions == own_actions else labels.actions,
    )


def _numbered(word: str, space: Space[object]) -> list[str]:
    return [f"{word} {number + 1}" for number in range(spaces.flatdim(space))]
