"""Validating an environment's options, and writing them out again as plain data and track files."""

import functools
import operator
import os
import re
from collections.abc import Callable, Mapping
from enum import Enum

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.protocols import Options
from neurocar_base.settings import suggestion
from neurocar_env.car import Car
from neurocar_env.config import Config
from neurocar_env.tracks.catalogue import TrackEntry
from neurocar_env.tracks.pool import with_files_read
from neurocar_env.tracks.track import Track, content_key

_LONGEST_STEM = 60
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_PLAIN_TYPES = {bool, int, float, str, type(None)}


class UnknownOptionError(InputError, TypeError):
    """An unknown keyword. It is a TypeError too, since TorchRL probes `gym.make` with keywords and expects one."""

    def __init__(self, message: str) -> None:
        # `gym.make` raises it anew with every option appended, which may be thousands of points.
        super().__init__(message.partition(" was raised from the environment creator")[0])


def parse_options(options: Mapping[str, object]) -> Config:
    """Validate the options, and read the track files that they name."""
    for name in options:
        if name not in Config.model_fields:
            hint = suggestion(name, Config.dotted_keys())
            raise UnknownOptionError(f"unknown option {name!r}; {hint} (got an unexpected keyword argument {name!r})")
    return with_files_read(Config.parse(options))


def plain(value: object) -> object:
    """Return an option's value in JSON's types, with the same meaning. Any other kind of object is left as it is."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple | range | set | frozenset):
        items = [item if type(item) in _PLAIN_TYPES else plain(item) for item in value]
        # A track's points are many, so environments that were given the same list share it.
        return value if type(value) is list and all(map(operator.is_, items, value)) else items
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Track):
        return _shared_dict(value, content_key(value.arguments))
    if isinstance(value, Car):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.value if isinstance(value, Enum) else value


@functools.lru_cache(maxsize=64)
def _shared_dict(track: Track, _key: bytes) -> dict[str, object]:
    """Return one dict for all environments on a track. The key tells apart equal roads that were given differently."""
    return track.to_dict()


def dump_options(config: Config) -> Options:
    """Return the options that were given, as validated, with each of the user's own tracks as a dict."""
    options = config.model_dump(mode="json", exclude_unset=True, exclude={"track"})
    tracks = [entry.to_dict() if isinstance(entry, Track) else entry for entry in config.track_entries]
    return {**options, "track": tracks if isinstance(config.track, tuple) else tracks[0]}


def file_tracks(config: Config, keep: Callable[[str, str], str]) -> Options:
    """Return the `track` option with a file from `keep` for each of the user's own tracks; nothing if it has none."""
    paths: dict[str, str] = {}  # by text, so that a track that is listed twice is kept once
    taken: set[str] = set()

    def filed(entry: TrackEntry) -> TrackEntry:
        if not isinstance(entry, Track):
            return entry
        text = entry.exact_text()
        if text not in paths:
            stem = _free_stem(entry.name, taken)
            taken.add(stem.lower())
            paths[text] = keep(f"{stem}.csv", text)
        return paths[text]

    entries = [filed(entry) for entry in config.track_entries]
    if not paths:
        return {}
    return {"track": entries if isinstance(config.track, tuple) else entries[0]}


def _free_stem(name: str, taken: set[str]) -> str:
    """Return a file name that is safe on any system, and whose lower-case form is not `taken`."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:_LONGEST_STEM].strip("_-") or "track"
    if _WINDOWS_DEVICE.fullmatch(safe):
        safe += "_track"
    stem = safe
    number = 1
    while stem.lower() in taken:
        number += 1
        stem = f"{safe}-{number}"
    return stem
