"""Which value of a setting wins. Values come in layers, and `Source` lists the layers from the weakest up.

A `Stack` lays them over one another, and remembers which layer gave each value.
"""

import contextlib
import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from neurocar_base.errors import InputError, OptionError
from neurocar_base.protocols import Options
from neurocar_base.settings import Reset, flattened, merged, plain, plain_table
from trainers.settings.config import TrainConfig


class Source(enum.IntEnum):
    """Where a value comes from. A later source wins over an earlier one."""

    DEFAULT = enum.auto()  # of the field, or of the algorithm
    ID = enum.auto()  # the options that the environment's id was registered with
    TUNED = enum.auto()  # tuned.toml, for the algorithm and its kind of budget
    COMMAND_DEFAULT = enum.auto()  # what a command chooses where the preset is silent
    PRESET = enum.auto()  # a preset, a stored run, or the environment of a champion
    IMPOSED = enum.auto()  # what a command, an algorithm or a starting champion needs
    USER = enum.auto()  # options, `--set` and `settings=`


class Layer(NamedTuple):
    """Settings from one source, as dotted keys or nested tables. `name` is how a message refers to the layer."""

    source: Source
    values: Mapping[str, object]
    name: str


class Stack:
    """Layers of settings laid over one another, with the layer that gave each value.

    It starts from the two layers that people write. Only between those two does an empty table clear what lies below
    it, or another id take away the options that belonged to the old one. `insert` adds any other layer.

    Args:
        preset: the preset, stored run or champion's environment.
        settings: the user's settings.
        preset_name: how a message refers to the preset.

    Attributes:
        env: the environment so far.
        values: all other settings so far, as nested tables.
        given: the user's settings by their dotted keys. A table that the user cleared is there as `{}`.
    """

    def __init__(self, preset: TrainConfig, settings: Mapping[str, object], preset_name: str = "the preset") -> None:
        below = Layer(Source.PRESET, preset.stated_table(), preset_name)
        user = Layer(Source.USER, merged({}, settings), "your settings")
        self.given = _leaves(user.values)
        self.values = merged(below.values, user.values)
        self.values.pop("env", None)
        self.env = preset.env.updated(user.values["env"]) if "env" in user.values else preset.env
        self._recorded = preset.env.options.keys() - _cleared(user.values) if preset.env.is_record else set()
        kept = flattened({**self.values, "env": self.env.table})
        self._layers = {key: layer for layer in (below, user) for key in flattened(layer.values) if key in kept}

    def insert(self, layer: Layer) -> None:
        """Take each value of `layer` that no stronger layer has given."""
        winners = {
            key: value for key, value in flattened(merged({}, layer.values)).items() if layer.source >= self.source(key)
        }
        self._layers |= dict.fromkeys(winners, layer)
        self.values = merged(self.values, winners)
        if options := self.values.pop("env", None):
            self.env = self.env.updated(options)

    def insert_id(self) -> None:
        """Take the layer of the environment's id.

        Gymnasium applies an id's options by itself, but lets a given table replace the id's whole table. So only the
        tables that a stronger layer changes in part are written out. A stored run's tables are complete already.
        """
        layer = Layer(Source.ID, {"env": self.env.defaults}, f"the id {self.env.name}")
        self._layers = dict.fromkeys(flattened(layer.values), layer) | self._layers
        self.env = replace(self.env, options=self._over_id(self.env.options, self._recorded))

    def groups_over_id(self, groups: Sequence[Options]) -> list[Options]:
        """Return the groups with the id's tables written out as in `insert_id`, where `env` does not have them."""
        if self.env.is_record and self.source("groups") != Source.USER:
            return list(groups)
        nested = [merged({}, group) for group in groups]
        return [self._over_id(group, {key for key in self.env.options if group.get(key)}) for group in nested]

    def _over_id(self, options: Options, complete: set[str]) -> Options:
        """Return `options` with each table laid over the id's, unless it is `complete`. An empty one gives the id's."""
        defaults, options = self.env.defaults, dict(options)
        for key in (options.keys() & defaults.keys()) - {*complete, self.env.traits.place_option}:
            if isinstance(table := options[key], Mapping):
                options |= plain_table(merged({key: plain(defaults[key])}, {key: table} if table else {}))
        return options

    def source(self, key: str) -> Source:
        """Return the source of the value that a dotted key has."""
        return self._layers[key].source if key in self._layers else Source.DEFAULT

    @contextlib.contextmanager
    def naming_sources(self) -> Iterator[None]:
        """Add to an option's error which layer gave its value, unless the user did."""
        try:
            yield
        except OptionError as error:
            # An environment's own errors name an option without the "env." before it.
            layer = self._layers.get(error.key) or self._layers.get(f"env.{error.key}")
            if layer is None or layer.source == Source.USER:
                raise
            raise InputError(f"{error} (it comes from {layer.name})") from None


def _leaves(table: Mapping[str, object], prefix: str = "") -> Options:
    """Return what `flattened` does, and also the keys of empty tables."""
    leaves: Options = {}
    for key, value in table.items():
        leaves |= _leaves(value, f"{prefix}{key}.") if isinstance(value, Mapping) and value else {prefix + key: value}
    return leaves


def _cleared(settings: Mapping[str, object]) -> set[str]:
    """Return the names of the environment's tables that the settings clear."""
    env = settings.get("env")
    options = env.items() if isinstance(env, Mapping) else ()
    return {key for key, value in options if isinstance(env, Reset) or isinstance(value, Reset)}
