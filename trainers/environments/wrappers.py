"""Loading the user's Gymnasium wrappers by name, and applying them."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import gymnasium
from gymnasium.vector import VectorEnv, VectorWrapper

from neurocar_base.errors import InputError
from neurocar_base.naming import load
from neurocar_base.protocols import AnyEnv, SingleEnv

Wrapped = TypeVar("Wrapped", bound=AnyEnv)


class _Wrapper(NamedTuple):
    name: str
    wrap: Callable[..., AnyEnv]


class WrapperStack(NamedTuple):
    """A run's wrappers, innermost first: `singles` wrap each environment, and `vectors` wrap the whole vector."""

    singles: list[_Wrapper]
    vectors: list[_Wrapper]

    @classmethod
    def named(cls, names: Sequence[str]) -> "WrapperStack":
        """Load the named wrappers. Each is a class, or a `functools.partial` of a class."""
        stack = cls([], [])
        for name in names:
            wrap = load(name, "wrapper", "wrapper")
            kind = wrap.func if isinstance(wrap, functools.partial) else wrap
            if not (callable(wrap) and isinstance(kind, type) and issubclass(kind, gymnasium.Wrapper | VectorWrapper)):
                raise InputError(f"{name} is no subclass of gymnasium.vector.VectorWrapper or gymnasium.Wrapper")
            if stack.vectors and not issubclass(kind, VectorWrapper):
                raise InputError(f"{name} wraps a single environment, so it must come before {stack.vectors[0].name}")
            (stack.vectors if issubclass(kind, VectorWrapper) else stack.singles).append(_Wrapper(name, wrap))
        return stack

    def wrap_single(self, env: SingleEnv) -> SingleEnv:
        """Apply the single-env wrappers."""
        return functools.reduce(_wrapped, self.singles, env)

    def wrap_vector(self, env: VectorEnv) -> VectorEnv:
        """Apply the vector wrappers."""
        return functools.reduce(_wrapped, self.vectors, env)


def _wrapped(env: Wrapped, wrapper: _Wrapper) -> Wrapped:
    try:
        return wrapper.wrap(env)  # type: ignore[return-value]
    except (TypeError, ValueError, AssertionError) as error:
        raise InputError(f"the wrapper {wrapper.name} cannot be applied: {error}") from error
