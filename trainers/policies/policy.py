"""Turning a user's function, class or model into a policy."""

from typing import Protocol, runtime_checkable

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, Observation, Policy


@runtime_checkable
class Predicts(Protocol):
    """A model in Stable-Baselines3's form, recurrent or not."""

    def predict(
        self, observation: Observation, state: object, episode_start: np.ndarray, deterministic: bool
    ) -> tuple[Action, object]:
        """Return the action, and the memory to pass in next time."""


class _ModelPolicy:
    def __init__(self, model: Predicts) -> None:
        self._model = model
        self.reset()

    def reset(self) -> None:
        self._memory: object = None
        self._is_first = True

    def __call__(self, observation: Observation) -> Action:
        action, self._memory = self._model.predict(
            observation, state=self._memory, episode_start=np.array([self._is_first]), deterministic=True
        )
        self._is_first = False
        return action


def as_policy(thing: object, what: str = "a policy") -> Policy:
    """Return a callable as it is, an instance of a class, or the deterministic policy of a model with `predict`."""
    if isinstance(thing, type):
        try:
            thing = thing()
        except TypeError as error:
            raise InputError(f"{what} is a class that needs arguments; name an instance of it ({error})") from error
    if callable(thing):
        return thing
    if isinstance(thing, Predicts):
        return _ModelPolicy(thing)
    raise InputError(f"{what} should be a callable from an observation to an action, not {type(thing).__name__}")
