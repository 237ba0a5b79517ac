"""Where an environment comes from, before its wrappers: a registered id, or a function."""

import contextlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.naming import FromFile, import_module, load, require_trust
from neurocar_base.protocols import (
    AnyEnv,
    CountsScenarios,
    HasSplits,
    HasTraits,
    Options,
    Portable,
    SingleEnv,
    Split,
    cores_of,
    layers_of,
    promises,
)
from neurocar_base.settings import plain_table, suggestion

Built = TypeVar("Built", bound=AnyEnv)

_SET_BY_THE_RUN = {"num_envs", "autoreset_mode", "vectorization_mode", "vector_kwargs"}


class Registration(NamedTuple):
    """An id's spec and class, for a worker. Unpickling the class imports its package, which may register ids."""

    spec: EnvSpec | None
    core_type: type

    def install(self) -> None:
        """Make the id known in this process."""
        if self.spec:
            gymnasium.registry.setdefault(self.spec.id, self.spec)


class Source(ABC):
    """Builds environments without their wrappers.

    Attributes:
        makes_singles: whether it can build a single environment, and not only vectors.
        core_type: the class under any wrappers that the id or the function adds.
    """

    makes_singles: bool
    core_type: type
    batch_creator: Callable[..., AnyEnv] | None = None  # the id's vector entry point, if a trainer can use it
    defaults: Options  # the options that hold unless they are given

    @abstractmethod
    def single(self, split: Split) -> SingleEnv:
        """Build one environment. This needs `makes_singles`."""

    @abstractmethod
    def batch(self, count: int, split: Split) -> VectorEnv | None:
        """Build the source's own vector environment, or return None if it has none that a trainer can use."""

    @abstractmethod
    def registration(self) -> Registration:
        """Return what another process must install before it can build these environments."""


class IdSource(Source):
    """An id of Gymnasium's registry, with options."""

    def __init__(self, env_id: str, options: Options) -> None:
        if reserved := options.keys() & _SET_BY_THE_RUN:
            raise InputError(f"env.{reserved.pop()} cannot be set: the run chooses it")
        self._spec = _find_spec(env_id)
        self._options = options
        self.defaults = self._spec.kwargs
        self.makes_singles = self._spec.entry_point is not None
        self.core_type = self._find_core_type()
        traits = self.core_type.traits() if issubclass(self.core_type, HasTraits) else None
        self._parks = bool(traits and traits.parks_finished)
        spec = self._spec
        has_batch = traits and self._parks and spec.vector_entry_point and traits.has_batch(self.defaults | options)
        if not self.makes_singles or (has_batch and not spec.additional_wrappers):
            with self._explaining():
                self.batch_creator = _creator(spec.vector_entry_point)

    def _find_core_type(self) -> type:
        with self._explaining():
            creator = _creator(self._spec.entry_point or self._spec.vector_entry_point)
            wrapper = gymnasium.Wrapper | gymnasium.vector.VectorWrapper
            if isinstance(creator, type) and not issubclass(creator, wrapper):
                return creator
            make: Callable[..., AnyEnv] = gymnasium.make if self.makes_singles else gymnasium.make_vec
            with contextlib.closing(make(self._spec, **self._options)) as env:
                return type(cores_of(env)[0])

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            cause = str(error).partition(" was raised from")[0]
            prefix = "" if isinstance(error, InputError) else f"cannot make {self._spec.id}: "
            raise InputError(prefix + cause) from error

    def _keywords(self, entry_point: object, split: Split) -> Options:
        """Return the options, with the split if the entry point takes one. That saves building another split first."""
        if issubclass(self.core_type, HasSplits) and _binds(_creator(entry_point), split=split):
            return {"split": split, **self._options}
        return dict(self._options)

    def single(self, split: Split) -> SingleEnv:
        with self._explaining():
            keywords = self._keywords(self._spec.entry_point, split)
            return _on_split(gymnasium.make(self._spec, **keywords), keywords.get("split", split))  # type: ignore[arg-type]

    def batch(self, count: int, split: Split) -> VectorEnv | None:
        spec = self._spec
        if self.batch_creator is None:
            return None
        with self._explaining():
            keywords = self._keywords(spec.vector_entry_point, split)
            if self._parks and _binds(self.batch_creator, autoreset_mode=None):
                keywords["autoreset_mode"] = AutoresetMode.DISABLED
            return _on_split(gymnasium.make_vec(spec, count, **keywords), keywords.get("split", split))  # type: ignore[arg-type]

    def registration(self) -> Registration:
        return Registration(self._spec, self.core_type)


class FactorySource(Source):
    """A function: `make()` for one environment, or `make(n)` for a vector of n."""

    def __init__(self, name: str, underlying_id: str | None) -> None:
        if isinstance(name, FromFile):
            plainly = f"--env {underlying_id} for the plain environment" if underlying_id else "--env with an id"
            raise InputError(
                f"the environment was made by Python code, {name}, which a file cannot rebuild; pass its wrappers "
                f"with --wrapper module:Name, or {plainly}, or in Python the same function as env="
            )
        make = load(name, "environment function", "env")
        if not callable(make):
            raise InputError(f"{name} should be a function that makes an environment")
        self._make = make
        self.defaults = {}
        env = make() if _binds(make, complete=True) else make(1)
        self.makes_singles = isinstance(env, gymnasium.Env) and _binds(make, complete=True)
        if not (self.makes_singles or (isinstance(env, VectorEnv) and _binds(make, 1, complete=True))):
            raise InputError(
                f"{name} should take no argument and return a Gymnasium Env, or take a number and return a VectorEnv "
                f"of that many; it returns {type(env).__name__}"
            )
        self.core_type = type(cores_of(env)[0])
        env.close()

    def single(self, split: Split) -> SingleEnv:
        return _on_split(self._make(), split)

    def batch(self, count: int, split: Split) -> VectorEnv | None:
        if self.makes_singles:
            return None
        env = self._make(count)
        if env.num_envs != count:
            raise InputError(f"the environment function was asked for {count} environments, and made {env.num_envs}")
        return _on_split(env, split)

    def registration(self) -> Registration:
        return Registration(None, self.core_type)


def found_in(built: AnyEnv, factory: str, own_wrappers: int) -> Options:
    """Return an `[env]` table for what a function built. It names the function, unless id and options suffice."""
    *wrappers, core = layers_of(built)
    wrappers = wrappers[own_wrappers:]
    table: Options = {"id": core.spec.id if core.spec else None}
    if isinstance(core, Portable):
        table |= plain_table(core.portable_options())
        # A subclass may have options that its base does not know of, so only a class that makes promises counts.
        if core.spec and not wrappers and promises(core, CountsScenarios.scenario_count):
            return table
    layers = " around ".join(type(layer).__name__ for layer in [*wrappers, core])
    return {**table, "factory": FromFile(f"{factory} ({layers})")}


def short_id(env_id: str) -> str:
    """Return an id without the `module:` that may stand before it."""
    return env_id.rpartition(":")[2]


def _find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        require_trust(env_id, "id", "env")
        try:
            import_module(module)
        except (ImportError, SyntaxError) as error:
            raise InputError(f"cannot import the module of {env_id}: {error}") from error
    versions = [spec for spec in gymnasium.registry.values() if name in (spec.id, spec.id.rpartition("-v")[0])]
    if not versions:
        raise InputError(
            f"unknown environment {name!r}; {suggestion(name, gymnasium.registry)} "
            f"(to import the module that registers it, write module:{name})"
        )
    return max(versions, key=lambda spec: spec.version or 0)


def _creator(entry_point: object) -> Callable[..., AnyEnv]:
    return entry_point if callable(entry_point) else load_env_creator(str(entry_point))


def _binds(function: Callable[..., object], *arguments: object, complete: bool = False, **keywords: object) -> bool:
    """Return whether a function accepts these arguments; if `complete`, with no others."""
    signature = inspect.signature(function)
    try:
        (signature.bind if complete else signature.bind_partial)(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _on_split(env: Built, split: Split) -> Built:
    """Put `env` on a split. This works under any wrapper or function, even one that passes on no options."""
    if isinstance(base := env.unwrapped, AsyncVectorEnv) and all(base.call("has_wrapper_attr", "use_split")):
        base.call("use_split", split)
    for core in cores_of(env):
        if isinstance(core, HasSplits):
            core.use_split(split)
    return env
