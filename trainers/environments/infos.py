"""Splitting and joining Gymnasium's vector `info`, a dict of arrays in which each `key` has a mask `_key`."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from neurocar_base.protocols import Info

Rows = np.ndarray | slice
_FINAL = ("final_obs", "final_info")


def columns(info: Info, count: int) -> Iterator[tuple[str, np.ndarray | Info, np.ndarray | None]]:
    """Yield each key with its `count` values and its mask. A wrapper may add no mask, or one value for all."""
    for key, values in info.items():
        if key[0] == "_" and key[1:] in info:
            continue
        if not (type(values) is np.ndarray and values.ndim and len(values) == count) and not isinstance(values, dict):
            values = np.asarray(values) if np.shape(values)[:1] == (count,) else np.array([values] * count)
        yield key, values, info.get("_" + key)


def per_env(info: Info, count: int, rows: np.ndarray | None = None) -> list[Info]:
    """Split the info of `count` environments into a dict for each, or only for those in `rows`."""
    infos: list[Info] = [{} for _ in range(count if rows is None else len(rows))]
    for key, values, mask in columns(info, count):
        if key in _FINAL:
            continue
        if isinstance(values, dict):
            column: Sequence[object] = per_env(values, count, rows)
        else:
            values = values if rows is None else values[rows]
            column = values.tolist() if values.ndim == 1 else list(values)
        present = itertools.repeat(True) if mask is None else (mask if rows is None else mask[rows]).tolist()
        for one, value in itertools.compress(zip(infos, column), present):  # noqa: B905  (`strict` is slow)
            one[key] = value
    return infos


class Part(NamedTuple):
    """A piece for `assembled`: the rows `taken` from an info of `size` rows, which go to the rows `placed`."""

    info: Info
    size: int
    taken: Rows
    placed: Rows


def assembled(count: int, parts: Sequence[Part]) -> Info:
    """Return one info of `count` rows, made from parts of other infos."""
    whole: Info = {}
    nested: dict[str, list[Part]] = {}
    for part in parts:
        for key, values, mask in columns(part.info, part.size):
            if f"_{key}" not in whole:
                whole[f"_{key}"] = np.zeros(count, bool)
            whole[f"_{key}"][part.placed] = True if mask is None else mask[part.taken]
            if isinstance(values, dict):
                nested.setdefault(key, []).append(part._replace(info=values))
                continue
            if key not in whole:
                whole[key] = np.zeros((count, *values.shape[1:]), values.dtype)
            whole[key][part.placed] = values[part.taken]
    return whole | {key: assembled(count, inner) for key, inner in nested.items()}


def stacked(tables: Sequence[tuple[dict[str, np.ndarray], int]]) -> dict[str, np.ndarray]:
    """Join tables of arrays end to end. Each comes with its number of rows, and a missing key gives zeros."""
    ends = np.cumsum([count for _, count in tables]).tolist()
    parts = [
        Part(table, count, slice(None), slice(end - count, end))
        for (table, count), end in zip(tables, ends, strict=True)
    ]
    whole = assembled(ends[-1], parts)
    return {key: whole[key] for table, _ in tables for key in table}
