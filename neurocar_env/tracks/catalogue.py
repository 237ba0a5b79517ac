"""`load_track`: finds the track that a name, a path or a dict stands for. Equal input gives one shared `Track`."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias, cast

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, read_bytes
from neurocar_base.settings import suggestion
from neurocar_env.cache import WeakCache
from neurocar_env.car import Car
from neurocar_env.tracks import format_1
from neurocar_env.tracks.fitting import CarSize
from neurocar_env.tracks.generated import built_in
from neurocar_env.tracks.generated.series import SERIES
from neurocar_env.tracks.importing.pipeline import read_track
from neurocar_env.tracks.importing.shapes import MAX_FILE_MB, TrackFile
from neurocar_env.tracks.track import Track, TrackArguments, content_key

TrackEntry: TypeAlias = PathLike | Track | dict[str, object]

_LAYOUTS = {
    "figure8": built_in.figure8,
    "oval": built_in.oval,
    "circuit": built_in.circuit,
    "highway": built_in.highway,
}
BUILT_IN_NAMES = (*_LAYOUTS, *SERIES)
_GENERATED = re.compile(rf"(?:{'|'.join(SERIES)})(?::\d{{1,15}})?")
# A map is two files, so the content of one does not identify its road.
_NAME_OTHER_FILES = (".yaml", ".yml", ".png", ".pgm")
_MAY_BE_NONE = ("widths", "closed", "scale", "road_width", "default_width", "outlines")
TRACKS_KEPT = 400  # in the cache when nothing uses them; enough for the three splits of the default pool

track_cache: WeakCache[Track] = WeakCache(TRACKS_KEPT)


def is_built_in(entry: object) -> bool:
    """Return whether an entry of the `track` option names a built-in or generated track."""
    return isinstance(entry, str) and (entry.lower() in _LAYOUTS or bool(_GENERATED.fullmatch(entry.lower())))


def load_track(
    name_or_path: TrackEntry,
    *,
    width: float | None = None,
    scale: float | None = None,
    closed: bool | None = None,
    start: float | None = None,
    columns: Sequence[str] | None = None,
    loop: int | None = None,
    other_edge: PathLike | None = None,
    car: Car | None = None,
) -> Track:
    """Return a built-in track, a generated one such as `"random:7"`, a file's road, or a `Track` or dict under options.

    Args:
        name_or_path: the track. docs/tracks.md lists the kinds of file.
        width, scale, closed, start, columns, loop: the environments' options `track_width` and so on.
        other_edge: a second file. The road then lies between the two files' lines.
        car: the car that will drive it, which decides a scale or a width that a file or dict leaves open.
    """
    changes = track_changes(width, scale, closed, start)
    if is_built_in(name_or_path) and (columns or loop):
        raise InputError(f"track_columns and track_loop say how to read a file, and {name_or_path!r} is built in")
    if other_edge is not None and (isinstance(name_or_path, dict | Track) or is_built_in(name_or_path)):
        raise InputError("another edge goes with a track file, and this track is none")
    if isinstance(name_or_path, dict):
        return _from_dict(name_or_path, changes, car)
    if isinstance(name_or_path, Track):
        arguments = name_or_path.arguments
        is_unchanged = all(arguments.get(key) == value for key, value in changes.items())
        return name_or_path if is_unchanged else _from_arguments(arguments | changes)
    if is_built_in(name_or_path):
        return load_track(_built_in(str(name_or_path).lower()), width=width, scale=scale, closed=closed, start=start)
    file = track_file(name_or_path, columns, loop, closed)
    other = None if other_edge is None else track_file(other_edge, columns, loop, closed)
    if other or file.path.suffix.lower() in _NAME_OTHER_FILES:
        track = read_track(file, changes, other, car).track
        return track_cache.get((content_key(track.arguments), track.notes), lambda: track)
    key = hashlib.sha256(file.content).digest(), file.path.name, file.columns, loop, tuple(changes.items())
    return track_cache.get((*key, CarSize.of(car)), lambda: read_track(file, changes, car=car).track)


def track_changes(width: float | None, scale: float | None, closed: bool | None, start: float | None) -> TrackArguments:
    """Return the arguments of `Track` that the user's options set."""
    given = {"road_width": width, "scale": scale, "closed": closed, "start": start}
    return cast(TrackArguments, {key: value for key, value in given.items() if value is not None})


def track_file(name: PathLike, columns: Sequence[str] | None, loop: int | None, closed: bool | None) -> TrackFile:
    """Return a file's content, with the options that say how to read it."""
    path = Path(name).expanduser()
    if not path.suffix and not path.exists():
        raise InputError(f"no track or file is named {str(path)!r}; {suggestion(path.name, BUILT_IN_NAMES)}")
    if isinstance(columns, str):
        columns = [name.strip() for name in columns.split(",")]
    return TrackFile(path, read_bytes(path, MAX_FILE_MB), tuple(columns) if columns else None, loop, closed)


def _built_in(name: str) -> Track:
    if name in _LAYOUTS:
        return track_cache.get(name, _LAYOUTS[name])
    series, _, number = name.partition(":")
    return track_cache.get(name, lambda: SERIES[series](int(number or 0)))


def _from_arguments(arguments: TrackArguments, car: Car | None = None) -> Track:
    return track_cache.get((content_key(arguments), CarSize.of(car)), lambda: Track(**arguments, car=car))


def _from_dict(stored: dict[str, object], changes: TrackArguments, car: Car | None) -> Track:
    # TOML has no null, so the word "none" stands for it.
    nones = [key for key in _MAY_BE_NONE if isinstance(value := stored.get(key), str) and value.lower() == "none"]
    if "points" not in stored:
        raise InputError("a stored track is damaged: it has no points")
    try:
        arguments = format_1.upgraded(cast(TrackArguments, {**stored, **dict.fromkeys(nones), **changes}))
        is_settled = "adapt" in arguments and arguments.get("scale") is not None  # as `Track.to_dict` writes it
        return _from_arguments(arguments, None if is_settled else car)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"a stored track is damaged: {error}") from None
