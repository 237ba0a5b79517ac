"""`EnvDescription`: an environment as plain data, from which any number of copies can be built."""

import functools
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import gymnasium
from gymnasium.vector import VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.naming import FromFile, as_name
from neurocar_base.protocols import (
    AnyEnv,
    CountsScenarios,
    HasTraits,
    Options,
    Portable,
    SingleEnv,
    Split,
    StepsCompiled,
    TakesOpponents,
    Traits,
    cores_of,
)
from neurocar_base.settings import Reset, merged, plain, plain_table
from trainers.environments.adapters import SerialVectorEnv, SingleOfVector
from trainers.environments.frozen import AGAINST, distrusted, entries_in, is_code, opponents_of
from trainers.environments.sources import FactorySource, IdSource, Registration, Source, found_in, short_id
from trainers.environments.wrappers import WrapperStack

# A function of no arguments that makes one environment, or of a number that makes a vector of that many.
Factory: TypeAlias = Callable[[], SingleEnv] | Callable[[int], VectorEnv]
EnvLike: TypeAlias = "str | Factory | EnvDescription"
KeepFile: TypeAlias = Callable[[str, str], str]

KEYS_THAT_NAME_CODE = ("id", "wrappers", "factory", AGAINST)  # of an `[env]` table
_OWN_PREFIX = "neurocar_env:"  # importing this project runs no stranger's code

_log = logging.getLogger("neurocar")


@dataclass(frozen=True)
class EnvDescription:
    """An id, its options and its wrappers. It alone builds a run's training, validation and test environments.

    Attributes:
        id: a Gymnasium id. `module:Id` imports the module that registers it.
        options: the keywords of `gym.make`; and `against`, the frozen drivers of its first opponents.
        wrappers: names of the form `module:Name`, innermost first.
        factory: the name of a function that builds the environment in place of `id` and `options`. Those then only
            record what lay under its wrappers.
        is_record: whether it records what a stored run or champion was built with. Its tables are then complete.
    """

    id: str | None = None
    options: Options = field(default_factory=dict)
    wrappers: tuple[str, ...] = ()
    factory: str | None = None
    is_record: bool = field(default=False, compare=False, repr=False)

    @classmethod
    def of(cls, table: Mapping[str, object]) -> "EnvDescription":
        """Read an `[env]` table. Every key other than `id`, `wrappers` and `factory` is an option."""
        options = dict(table)
        env_id = options.pop("id", None)
        wrappers = options.pop("wrappers", ())
        factory = options.pop("factory", None)
        if not isinstance(env_id, str | None):
            raise InputError(f"env.id should be the text of a Gymnasium id, not {env_id!r:.60}")
        return cls(env_id, plain_table(options), wrapper_names(wrappers), None if factory is None else as_name(factory))

    @property
    def table(self) -> Options:
        """The description as an `[env]` table."""
        named = {"id": self.id, "factory": self.factory, "wrappers": list(self.wrappers)}
        return {**{key: value for key, value in named.items() if value}, **self.options}

    def read_from_file(self, is_record: bool = True) -> "EnvDescription":
        """Return a copy that refuses to import any code until the user names that code again."""
        imports = self.id is not None and ":" in self.id and not self.id.startswith(_OWN_PREFIX)
        if hidden := [key for key in self.options if "." in key and key.partition(".")[0] in KEYS_THAT_NAME_CODE]:
            raise InputError(f"env has no option {hidden[0]!r}")  # a later merge would make it a trusted name
        against = [distrusted(entry) for entry in entries_in(self.options)]
        return replace(
            self,
            options={**self.options, AGAINST: against} if against else self.options,
            id=FromFile(self.id) if imports else self.id,
            wrappers=tuple(map(FromFile, self.wrappers)),
            factory=self.factory and FromFile(self.factory),
            is_record=is_record,
        )

    def updated(self, value: object) -> "EnvDescription":
        """Return the environment after the setting `env` is given `value`: a table of changes, or a description."""
        if not isinstance(value, Mapping | EnvDescription):
            raise InputError(f"env should be a table, with keys such as env.id and env.laps, not {value!r:.60}")
        return value if isinstance(value, EnvDescription) else self.changed(value)

    def changed(self, table: Mapping[str, object]) -> "EnvDescription":
        """Return a copy with an `[env]` table laid over it.

        Keys may be dotted. `wrappers` replaces the whole list. A `Reset` table first clears all the options.
        """
        env = replace(self, options={}) if isinstance(table, Reset) else self
        table = merged({}, {key: item if isinstance(item, Mapping) else plain(item) for key, item in table.items()})
        given = EnvDescription.of(table)
        if given.factory:
            env = EnvDescription(wrappers=self.wrappers, factory=given.factory)
        elif given.id:
            env = env._moved_to(given.id, keep=given.options)
        if "wrappers" in table:
            # Naming the wrappers is how users rebuild what a function made in another process.
            stale = isinstance(env.factory, FromFile) and env.id is not None
            env = replace(env, wrappers=given.wrappers, factory=None if stale else env.factory)
        if given.options and env.factory and not isinstance(env.factory, FromFile):
            raise InputError(
                f"env.{next(iter(given.options))} cannot be set: a function makes this environment; "
                "set it there, or pass an id and wrappers"
            )
        return replace(env, options=plain_table(merged(env.options, {key: table[key] for key in given.options})))

    def _moved_to(self, env_id: str, keep: Collection[str]) -> "EnvDescription":
        """Return a copy with another id. The options are kept only if the new id has a choice of place too."""
        moved = replace(self, id=env_id, factory=None)
        if self.id is None or not self.options or short_id(env_id) == short_id(self.id):
            return moved
        traits = EnvDescription(env_id).traits
        if traits.place_option is None:
            return replace(moved, options={})
        return moved.leaving_its_place(traits, keep)

    def leaving_its_place(self, traits: Traits, keep: Collection[str]) -> "EnvDescription":
        """Return a copy without the place that its options name, such as a track, and without that place's details.

        A detail such as a scale is dropped with a warning. It stays if it is in `keep`, or if no place is named.
        """
        if traits.place_option not in self.options:
            return self
        dropped = [key for key in traits.place_details if self.options.get(key) is not None and key not in keep]
        for key in dropped:
            setting = f"env.{key}={self.options[key]}"
            _log.warning(f"{setting} belonged to the old {traits.place_option}, and is dropped; set it to keep it.")
        return self.without(str(traits.place_option), *dropped)

    def without(self, *keys: str) -> "EnvDescription":
        """Return a copy with the named options back at their defaults."""
        return replace(self, options={key: value for key, value in self.options.items() if key not in keys})

    @property
    def name(self) -> str:
        """The name of the environment in messages."""
        return short_id(self.id) if self.id else self.factory or "no environment"

    @functools.cached_property
    def _source(self) -> Source:
        if self.factory:
            return FactorySource(self.factory, self.id)
        if self.id is None:
            raise InputError("no environment is named; give its id with --env (in Python, env=)")
        return IdSource(self.id, self.without(AGAINST).options)

    @property
    def core_type(self) -> type:
        """The class of the environment under all its wrappers."""
        return self._source.core_type

    @property
    def traits(self) -> Traits:
        """The traits that `core_type` declares."""
        return self.core_type.traits() if issubclass(self.core_type, HasTraits) else Traits()

    @property
    def defaults(self) -> Options:
        """The options that the id was registered with."""
        return self._source.defaults

    @property
    def has_batch_engine(self) -> bool:
        """Whether `vector` builds a true vector environment, rather than stepping single ones in turn."""
        if not self._source.makes_singles:
            return True
        return self._source.batch_creator is not None and not WrapperStack.named(self.wrappers).singles

    @property
    def is_plain(self) -> bool:
        """Whether it has a compiled step on both engines, so that no code of the user's sees its steps."""
        return (
            not (self.wrappers or any(map(is_code, entries_in(self.options))))
            and StepsCompiled.compiled_step.__name__ in vars(self._source.batch_creator or object)
            and CountsScenarios.scenario_count.__name__ in vars(self.core_type)
        )

    @property
    def players(self) -> int:
        """The number of consecutive sub-environments that play against each other."""
        count = (self.defaults | self.options).get(self.traits.players_option or "", 1)
        return count if isinstance(count, int) and count > 0 else 1

    def alone(self) -> "EnvDescription":
        """Return the environment for one player, with fixed opponents in place of the other players."""
        if self.factory:
            return self
        traits = self.traits
        if self.players == 1 or not (traits.players_option and traits.opponents_option):
            return self
        opponents = (self.defaults | self.options).get(traits.opponents_option, 0)
        assert isinstance(opponents, int)
        options = {traits.players_option: 1, traits.opponents_option: opponents + self.players - 1}
        return replace(self, options=self.options | options)

    def registration(self) -> Registration:
        """Return what another process must install before it can build the environment."""
        return self._source.registration()

    def vector(self, count: int, split: Split = "train") -> VectorEnv:
        """Build a vector environment, on the environment's own batch engine if the wrappers allow that.

        Args:
            count: the number of sub-environments.
            split: where scenarios come from, unless the options name a split.
        """
        stack = WrapperStack.named(self.wrappers)
        batch = None if stack.singles and self._source.makes_singles else self._source.batch(count, split)
        if batch is None:
            batch = SerialVectorEnv(lambda: stack.wrap_single(self._bare_single(split)), count)
        elif stack.singles:
            raise InputError(f"{self.name} makes only vector environments, which take only vector wrappers")
        else:
            self.give_opponents(batch)
        return stack.wrap_vector(batch)

    def single(self, split: Split = "train") -> SingleEnv:
        """Build one environment as `gym.make` does, under all the wrappers. It has one player; see `alone`."""
        if (alone := self.alone()) is not self:
            return alone.single(split)
        if not self._source.makes_singles:
            return SingleOfVector(self.vector(1, split))
        stack = WrapperStack.named(self.wrappers)
        env = stack.wrap_single(self._bare_single(split))
        return SingleOfVector(stack.wrap_vector(SerialVectorEnv(lambda: env, 1))) if stack.vectors else env

    def _bare_single(self, split: Split) -> SingleEnv:
        env = self._source.single(split)
        self.give_opponents(env)
        return env

    def give_opponents(self, built: AnyEnv) -> None:
        """Let the drivers of `against` play the opponents of a built environment, as many as it has places for."""
        if entries := entries_in(self.options):
            places = (self.defaults | self.options).get(self.traits.opponents_option or "", 0)
            opponents = opponents_of(entries[: places if isinstance(places, int) else 0])
            for core in cores_of(built) if opponents else ():
                if not isinstance(core, TakesOpponents):
                    raise InputError(f"{self.name} does not take frozen opponents, so it cannot use against")
                core.use_opponents(opponents)

    def portable(self, built: AnyEnv, keep: KeepFile | None = None) -> "EnvDescription":
        """Return a copy that needs none of the user's files.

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
        # An option that the id's own code passes on cannot be set from outside, so it is not recorded.
        settable = env.options.keys() | self.defaults.keys()
        bulky = settable & core.filed_options(lambda name, _text: name).keys()
        if not bulky:
            return env
        values = core.filed_options(keep) if keep else core.portable_options()
        return replace(env, options={**env.options, **{key: values[key] for key in sorted(bulky)}})

    def __getstate__(self) -> Options:
        return {key: value for key, value in vars(self).items() if key != "_source"}


def wrapper_names(wrappers: object) -> tuple[str, ...]:
    """Return the names of one wrapper or a list of them, each given as a class or a name."""
    return tuple(map(as_name, wrappers if isinstance(wrappers, list | tuple) else [wrappers]))


def env_table(env: EnvLike, settings: object = None) -> Options:
    """Return the `[env]` table that an `env` argument stands for, with the table `settings` laid over it."""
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
    return merged(Reset(table) if isinstance(settings, Reset) else table, settings or {})
