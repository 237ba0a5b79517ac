"""Which environment a run is on."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import gymnasium
from gymnasium.vector import VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.naming import FromFile, as_name, load
from neurocar_base.protocols import (
    AnyEnv,
    CountsScenarios,
    HasTraits,
    Options,
    Portable,
    SingleEnv,
    Split,
    StepsCompiled,
    Traits,
    cores_of,
)
from neurocar_base.settings import merged, plain_table
from trainers.environments.adapters import SerialVectorEnv, SingleOfVector
from trainers.environments.sources import FactorySource, IdSource, Registration, Source, found_in, short_id
from trainers.environments.wrappers import WrapperStack

# A function of no arguments that makes one environment, or of a number that makes a vector of that many.
Factory: TypeAlias = Callable[[], SingleEnv] | Callable[[int], VectorEnv]
EnvLike: TypeAlias = "str | Factory | EnvDescription"
KeepFile: TypeAlias = Callable[[str, str], str]

_OWN_PREFIX = "neurocar_env:"  # importing this project runs no stranger's code


@dataclass(frozen=True)
class EnvDescription:
    """An id, its options and its wrappers. It alone builds a run's training, validation and test environments.

    Attributes:
        id: a Gymnasium id. `module:Id` imports the module that registers it.
        options: the keywords of `gym.make`.
        wrappers: names of the form `module:Name`, innermost first.
        factory: the name of a function that builds the environment in place of `id` and `options`. Those then only
            record what lay under its wrappers.
    """

    id: str | None = None
    options: Options = field(default_factory=dict)
    wrappers: tuple[str, ...] = ()
    factory: str | None = None

    @classmethod
    def of(cls, table: Mapping[str, object]) -> "EnvDescription":
        """From an `[env]` table: `id`, `wrappers` and `factory`, and the options beside them."""
        options = dict(table)
        env_id = options.pop("id", None)
        wrappers = options.pop("wrappers", ())
        factory = options.pop("factory", None)
        if not isinstance(env_id, str | None):
            raise InputError(f"env.id should be the text of a Gymnasium id, not {env_id!r:.60}")
        return cls(env_id, plain_table(options), wrapper_names(wrappers), None if factory is None else as_name(factory))

    @property
    def table(self) -> Options:
        """The inverse of `of`."""
        named = {"id": self.id, "factory": self.factory, "wrappers": list(self.wrappers)}
        return {**{key: value for key, value in named.items() if value}, **self.options}

    def read_from_file(self) -> "EnvDescription":
        """The same, but refusing to import anything until the user names it again."""
        imports = self.id is not None and ":" in self.id and not self.id.startswith(_OWN_PREFIX)
        return replace(
            self,
            id=FromFile(self.id) if imports else self.id,
            wrappers=tuple(map(FromFile, self.wrappers)),
            factory=self.factory and FromFile(self.factory),
        )

    def changed(self, table: Mapping[str, object]) -> "EnvDescription":
        """With an `[env]` table laid over it. Keys may be dotted, and `wrappers` replaces the whole list."""
        given = EnvDescription.of(merged({}, table))
        env = self
        if given.factory:
            env = EnvDescription(wrappers=self.wrappers, factory=given.factory)
        elif given.id:
            env = self._moved_to(given.id)
        if "wrappers" in table:
            # Naming the wrappers is how users rebuild what a function made in another process.
            stale = isinstance(env.factory, FromFile) and env.id is not None
            env = replace(env, wrappers=given.wrappers, factory=None if stale else env.factory)
        if given.options and env.factory and not isinstance(env.factory, FromFile):
            raise InputError(
                f"env.{next(iter(given.options))} cannot be set: a function makes this environment; "
                "set it there, or pass an id and wrappers"
            )
        return replace(env, options=merged(env.options, given.options))

    def _moved_to(self, env_id: str) -> "EnvDescription":
        """Options follow to another place for the same kind of task, and to nothing else."""
        moved = replace(self, id=env_id, factory=None)
        if self.id is None or not self.options or short_id(env_id) == short_id(self.id):
            return moved
        traits = EnvDescription(env_id).traits
        if traits.place_option is None:
            return replace(moved, options={})
        return (
            moved.without(traits.place_option, *traits.place_details) if traits.place_option in self.options else moved
        )

    def without(self, *keys: str) -> "EnvDescription":
        """With these options back at their defaults."""
        return replace(self, options={key: value for key, value in self.options.items() if key not in keys})

    @property
    def name(self) -> str:
        """For messages."""
        return short_id(self.id) if self.id else self.factory or "no environment"

    @functools.cached_property
    def _source(self) -> Source:
        if self.factory:
            return FactorySource(self.factory, self.id)
        if self.id is None:
            raise InputError("no environment is named; give its id with --env (in Python, env=)")
        return IdSource(self.id, self.options)

    @property
    def core_type(self) -> type:
        """The class under all wrappers."""
        return self._source.core_type

    @property
    def traits(self) -> Traits:
        """What that class declares."""
        return self.core_type.traits() if issubclass(self.core_type, HasTraits) else Traits()

    @property
    def defaults(self) -> Options:
        """The options that the id was registered with."""
        return self._source.defaults

    @property
    def has_batch_engine(self) -> bool:
        """Whether `vector` gives a vector environment of its own, and not single ones in turn."""
        if not self._source.makes_singles:
            return True
        return self._source.batch_creator is not None and not WrapperStack.named(self.wrappers).singles

    @property
    def is_plain(self) -> bool:
        """Whether it has a compiled step on both engines, so that no code of the user's sees its steps."""
        return (
            not self.wrappers
            and StepsCompiled.compiled_step.__name__ in vars(self._source.batch_creator or object)
            and CountsScenarios.scenario_count.__name__ in vars(self.core_type)
        )

    @property
    def players(self) -> int:
        """How many consecutive sub-environments play each other."""
        count = (self.defaults | self.options).get(self.traits.players_option or "", 1)
        return count if isinstance(count, int) and count > 0 else 1

    def alone(self) -> "EnvDescription":
        """For one player, with fixed opponents in place of the others."""
        if self.factory:
            return self
        traits = self.traits
        if self.players == 1 or not (traits.players_option and traits.opponents_option):
            return self
        opponents = (self.defaults | self.options).get(traits.opponents_option, 0)
        assert isinstance(opponents, int)
        options = {traits.players_option: 1, traits.opponents_option: opponents + self.players - 1}
        return replace(self, options=self.options | options)

    def code(self) -> dict[str, object]:
        """The classes and functions that build it, by name."""
        return {**self._source.code(), **{name: load(name, "wrapper", "wrapper") for name in self.wrappers}}

    def registration(self) -> Registration:
        """What another process needs before it can build this."""
        return self._source.registration()

    def vector(self, count: int, split: Split = "train") -> VectorEnv:
        """`count` episodes side by side, on the environment's own batch engine where the wrappers allow it.

        Args:
            count: how many.
            split: where scenarios come from, unless the options say.
        """
        stack = WrapperStack.named(self.wrappers)
        batch = None if stack.singles and self._source.makes_singles else self._source.batch(count, split)
        if batch is None:
            batch = SerialVectorEnv(lambda: stack.wrap_single(self._source.single(split)), count)
        elif stack.singles:
            raise InputError(f"{self.name} makes only vector environments, which take only vector wrappers")
        return stack.wrap_vector(batch)

    def single(self, split: Split = "train") -> SingleEnv:
        """One environment as `gym.make` builds it, under all the wrappers of either kind. See `alone`."""
        if (alone := self.alone()) is not self:
            return alone.single(split)
        if not self._source.makes_singles:
            return SingleOfVector(self.vector(1, split))
        stack = WrapperStack.named(self.wrappers)
        env = stack.wrap_single(self._source.single(split))
        return SingleOfVector(stack.wrap_vector(SerialVectorEnv(lambda: env, 1))) if stack.vectors else env

    def portable(self, built: AnyEnv, keep: KeepFile | None = None) -> "EnvDescription":
        """The same with no need of the user's files.

        Args:
            built: an environment that this description made.
            keep: stores a file's text and returns its path. Without it, the options hold the data themselves.
        """
        env = self
        if self.factory:
            env = replace(EnvDescription.of(found_in(built, self.factory, len(self.wrappers))), wrappers=self.wrappers)
        core = cores_of(built)[0]
        if not isinstance(core, Portable):
            return env
        # What an id's own code passes on is not ours to record.
        settable = env.options.keys() | self.defaults.keys()
        bulky = settable & core.filed_options(lambda name, _text: name).keys()
        if not bulky:
            return env
        values = core.filed_options(keep) if keep else core.portable_options()
        return replace(env, options={**env.options, **{key: values[key] for key in sorted(bulky)}})

    def __getstate__(self) -> Options:
        return {key: value for key, value in vars(self).items() if key != "_source"}


def wrapper_names(wrappers: object) -> tuple[str, ...]:
    """From one wrapper or a list, as classes or names."""
    return tuple(map(as_name, wrappers if isinstance(wrappers, list | tuple) else [wrappers]))


def env_table(env: EnvLike, settings: object = None) -> Options:
    """The `[env]` table that an `env` argument stands for, under the one in the caller's `settings`."""
    if isinstance(env, gymnasium.Env | VectorEnv):
        raise InputError(
            "pass an environment's id, or a function that makes it, such as `lambda: gym.make(id)`: "
            "a run needs many copies, so one environment object is not enough"
        )
    if isinstance(env, EnvDescription):
        table: Options = {"factory": env.factory, "wrappers": env.wrappers} if env.factory else env.table
    else:
        table = {"id": env} if isinstance(env, str) else {"factory": env}
    if not isinstance(settings, Mapping | None):
        raise InputError("env should be a table, with keys such as env.laps")
    if settings and settings.get("id", table.get("id")) != table.get("id"):
        raise InputError(f"env.id is {settings['id']!r}, but another environment is given too; leave one out")
    return merged(table, settings or {})
