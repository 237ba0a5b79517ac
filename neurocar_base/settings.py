"""Frozen, validated settings whose errors are one readable line."""

import difflib
import os
import reprlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Self, TypeVar

import numpy as np
import pydantic

from neurocar_base.errors import InputError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_Value = TypeVar("_Value")


def _none_from_text(value: object) -> object:
    return None if isinstance(value, str) and value.lower() == "none" else value


# TOML has no null, so the word "none" stands for it.
OrNone = Annotated[_Value | None, pydantic.BeforeValidator(_none_from_text)]
Share = Annotated[float, pydantic.Field(ge=0, le=1)]
Positive = Annotated[float, pydantic.Field(gt=0, le=1e6)]
NotNegative = Annotated[float, pydantic.Field(ge=0, le=1e6)]
Count = Annotated[int, pydantic.Field(ge=1)]


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The end of an error about an unknown name: the nearest valid one, or all of them."""
    names = {known.lower(): known for known in valid}
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5 if len(names) < 12 else 0)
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
            raise InputError(cls._explain(error.errors()[0], prefix)) from None

    def idle_keys(self) -> set[str]:
        """The options that have no effect, given the values of the others."""
        return set()

    @classmethod
    def dotted_keys(cls) -> list[str]:
        """The key of every option, those in nested tables included."""
        keys = []
        for name, field in cls.model_fields.items():
            keys.append(name)
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                keys += [f"{name}.{key}" for key in field.annotation.dotted_keys()]
        return keys

    @classmethod
    def _explain(cls, fault: "ErrorDetails", prefix: str) -> str:
        key = prefix + ".".join(part for part in fault["loc"] if isinstance(part, str))
        if fault["type"] == "extra_forbidden":
            return f"unknown option {key!r}; {suggestion(key, (prefix + known for known in cls.dotted_keys()))}"
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if isinstance(fault["input"], dict) and fault["type"] == "value_error":
            return f"{key}: {reason}" if key else reason
        return f"option {key!r} cannot be {reprlib.repr(fault['input'])}: {reason}"


def merged(base: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
    """`base` with `changes` laid over it, table by table. A key of `changes` may be dotted."""
    result = dict(base)
    for key, value in changes.items():
        head, _, rest = key.partition(".")
        if rest:
            value = {rest: value}
        if isinstance(value, Mapping):
            below = result.get(head)
            value = merged(below if isinstance(below, Mapping) else {}, value)
        result[head] = value
    return result


def flattened(table: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Nested tables as one, with dotted keys."""
    flat: dict[str, object] = {}
    for key, value in table.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def plain(value: object) -> object:
    """As a file would give it back: lists, dicts, text and Python's numbers. Other objects are left as they are."""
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
    """A table with `plain` values."""
    return {key: plain(value) for key, value in table.items()}
