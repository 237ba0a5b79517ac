"""Frozen, validated settings whose errors are one readable line, and the nested tables that they are read from."""

import difflib
import os
import reprlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Self, TypeVar

import numpy as np
import pydantic

from neurocar_base.errors import OptionError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_Value = TypeVar("_Value")

_MOST_NAMES_LISTED = 11  # with more, an error names the nearest one, however far it is
_LEAST_LIKENESS = 0.5  # on difflib's scale from 0 to 1
# Text given for one of these tables is short for `{"name": text}`, so that keys laid over it do not drop it.
_NAMED_TABLES = ("car",)


def _none_from_text(value: object) -> object:
    return None if isinstance(value, str) and value.lower() == "none" else value


# TOML has no null, so the word "none" stands for it.
OrNone = Annotated[_Value | None, pydantic.BeforeValidator(_none_from_text)]
Share = Annotated[float, pydantic.Field(ge=0, le=1)]
Positive = Annotated[float, pydantic.Field(gt=0, le=1e6)]
NotNegative = Annotated[float, pydantic.Field(ge=0, le=1e6)]
Count = Annotated[int, pydantic.Field(ge=1)]


def suggestion(name: str, valid: Iterable[str]) -> str:
    """Return the end of an error message about an unknown name: the nearest valid name, or all of them."""
    names = {known.lower(): known for known in valid}
    cutoff = _LEAST_LIKENESS if len(names) <= _MOST_NAMES_LISTED else 0
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=cutoff)
    return f"did you mean {names[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names.values())}"


class Settings(pydantic.BaseModel):
    """Base of every group of options. Unknown keys, NaN and infinity are errors."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, object], prefix: str = "") -> Self:
        """Validate, or raise an InputError that names the first option at fault, with `prefix` before its key."""
        try:
            return cls.model_validate(dict(values))
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            key = prefix + ".".join(part for part in fault["loc"] if isinstance(part, str))
            raise OptionError(cls._explain(fault, key, prefix), key) from None

    def replaced(self, **changes: object) -> Self:
        """Return a validated copy in which the named fields have new values. A table is replaced whole."""
        return self.parse({**self.stated(), **changes})

    def stated(self) -> dict[str, object]:
        """Return the fields that were given a value, without those that were left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def idle_keys(self) -> set[str]:
        """Return the options that have no effect, given the values of the others."""
        return set()

    @classmethod
    def dotted_keys(cls) -> list[str]:
        """Return the key of every option, including those in nested tables."""
        keys = []
        for name, field in cls.model_fields.items():
            keys.append(name)
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                keys += [f"{name}.{key}" for key in field.annotation.dotted_keys()]
        return keys

    @classmethod
    def _explain(cls, fault: "ErrorDetails", key: str, prefix: str) -> str:
        if fault["type"] == "extra_forbidden":
            return f"unknown option {key!r}; {suggestion(key, (prefix + known for known in cls.dotted_keys()))}"
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if isinstance(fault["input"], dict) and fault["type"] == "value_error":
            return f"{key}: {reason}" if key else reason
        return f"option {key!r} cannot be {reprlib.repr(fault['input'])}: {reason}"


class Reset(dict[str, object]):
    """A table that replaces the one below it in `merged`. An empty table becomes one, and may then be given keys."""


def merged(base: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
    """Return `base` with `changes` laid over it, table by table.

    A key of `changes` may be dotted. An empty table in `changes` clears the table below it.
    """
    result = Reset(base) if isinstance(base, Reset) else dict(base)
    for key, value in changes.items():
        head, _, rest = key.partition(".")
        if rest:
            value = {rest: value}
        if isinstance(value, Mapping):
            below = Reset() if isinstance(value, Reset) or not value else result.get(head)
            if head in _NAMED_TABLES and isinstance(below, str):
                below = Reset(name=below)
            value = merged(below if isinstance(below, Mapping) else {}, value)
        result[head] = value
    return result


def flattened(table: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Return nested tables as one table with dotted keys. Empty tables leave no key."""
    flat: dict[str, object] = {}
    for key, value in table.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def plain(value: object) -> object:
    """Return a value as lists, dicts, text and Python's numbers. Any other object is left as it is."""
    if isinstance(value, pydantic.BaseModel):
        value = value.model_dump(exclude_unset=True)
    if isinstance(value, Mapping):
        return plain_table(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def plain_table(table: Mapping[str, object]) -> dict[str, object]:
    """Return a copy of a table whose values are `plain`."""
    return {key: plain(value) for key, value in table.items()}
