"""Finding the track that a name, a path or a dict stands for. Equal content gives one shared `Track`."""

import hashlib
import re
from pathlib import Path
from typing import TypeAlias, cast

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, read_bytes
from neurocar_base.settings import suggestion
from neurocar_env.sharing import Shared
from neurocar_env.tracks import layouts
from neurocar_env.tracks.formats import MAX_FILE_MB, parse_track
from neurocar_env.tracks.track import Track, TrackArguments, content_key

TrackEntry: TypeAlias = PathLike | Track | dict[str, object]

_LAYOUTS = {"figure8": layouts.figure8, "oval": layouts.oval, "circuit": layouts.circuit, "highway": layouts.highway}
BUILT_IN_NAMES = (*_LAYOUTS, "random")
_GENERATED = re.compile(r"random(?::(\d{1,15}))?")
_MAY_BE_NONE = ("widths", "closed", "scale", "road_width")
TRACKS_KEPT = 400  # when nothing uses them; enough for the three splits of the default pool

shared_tracks: Shared[Track] = Shared(TRACKS_KEPT)


def is_built_in(entry: object) -> bool:
    """Whether this is the name of a built-in or generated track."""
    return isinstance(entry, str) and (entry.lower() in _LAYOUTS or bool(_GENERATED.fullmatch(entry.lower())))


def load_track(
    name_or_path: TrackEntry, *, width: float | None = None, scale: float | None = None, closed: bool | None = None
) -> Track:
    """A built-in track, generated track `"random:N"`, a CSV, GeoJSON or .npy file, a `Track` or its `to_dict()`.

    The keywords are the environments' `track_width`, `track_scale` and `closed`.
    """
    given = {"road_width": width, "scale": scale, "closed": closed}
    changes = cast(TrackArguments, {key: value for key, value in given.items() if value is not None})
    if isinstance(name_or_path, dict):
        return _from_dict(name_or_path, changes)
    if isinstance(name_or_path, Track):
        return _from_arguments(name_or_path.arguments | changes) if changes else name_or_path
    if is_built_in(name_or_path):
        return load_track(_built_in(str(name_or_path).lower()), width=width, scale=scale, closed=closed)
    return _from_file(Path(name_or_path).expanduser(), changes)


def _built_in(name: str) -> Track:
    if name in _LAYOUTS:
        return shared_tracks.get(name, _LAYOUTS[name])
    return shared_tracks.get(name, lambda: layouts.generated(int(name.partition(":")[2] or 0)))


def _from_arguments(arguments: TrackArguments) -> Track:
    return shared_tracks.get(content_key(arguments), lambda: Track(**arguments))


def _from_dict(stored: dict[str, object], changes: TrackArguments) -> Track:
    # TOML has no null, so the word "none" stands for it.
    nones = [key for key in _MAY_BE_NONE if isinstance(value := stored.get(key), str) and value.lower() == "none"]
    if "points" not in stored:
        raise InputError("a stored track is damaged: it has no points")
    try:
        return _from_arguments(cast(TrackArguments, {**stored, **dict.fromkeys(nones), **changes}))
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"a stored track is damaged: {error}") from None


def _from_file(path: Path, changes: TrackArguments) -> Track:
    if not path.suffix and not path.exists():
        raise InputError(f"no track or file is named {str(path)!r}; {suggestion(path.name, BUILT_IN_NAMES)}")
    content = read_bytes(path, MAX_FILE_MB)
    key = hashlib.sha256(content).digest(), path.name, tuple(changes.items())
    return shared_tracks.get(key, lambda: parse_track(content, path, changes))
