"""Finding the tracks that a name, a path or an environment's options stand for."""

import functools
import re
from pathlib import Path
from typing import Any

from neurocar_base.errors import InputError
from neurocar_base.settings import suggestion
from neurocar_env.config import MAX_TRACKS, Config
from neurocar_env.tracks import layouts
from neurocar_env.tracks.readers import read_track
from neurocar_env.tracks.track import Track

_LAYOUTS = {"figure8": layouts.figure8, "oval": layouts.oval, "circuit": layouts.circuit, "highway": layouts.highway}
BUILT_IN_NAMES = (*_LAYOUTS, "random")
_GENERATED = re.compile(r"random(?::(\d{1,15}))?")
_FIRST_OF_POOL = {"train": 0, "validation": MAX_TRACKS, "test": 2 * MAX_TRACKS}


def is_built_in(entry: Any) -> bool:
    return isinstance(entry, str) and (entry.lower() in _LAYOUTS or bool(_GENERATED.fullmatch(entry.lower())))


def load_track(
    name_or_path: Any, *, width: float | None = None, scale: float | None = None, closed: bool | None = None
) -> Track:
    """A built-in track, generated track `"random:N"`, or a CSV, GeoJSON or .npy file.

    The keywords are the environments' `track_width`, `track_scale` and `closed`.
    """
    given = {"road_width": width, "scale": scale, "closed": closed}
    changes = {key: value for key, value in given.items() if value is not None}
    if isinstance(name_or_path, dict):
        try:
            return Track(**{**name_or_path, **changes})
        except TypeError as error:
            raise InputError(f"a stored track is damaged: {error}") from None
    if is_built_in(name_or_path):
        return _built_in(name_or_path.lower(), **changes)
    if isinstance(name_or_path, Track):
        return name_or_path.replace(**changes) if changes else name_or_path
    path = Path(name_or_path).expanduser()
    if not path.suffix and not path.exists():
        raise InputError(f"no track or file is named {str(path)!r}; {suggestion(path.name, BUILT_IN_NAMES)}")
    return read_track(path, changes)


@functools.lru_cache(maxsize=1500)
def _built_in(name: str, **changes: Any) -> Track:
    if changes:
        return _built_in(name).replace(**changes)
    return _LAYOUTS[name]() if name in _LAYOUTS else layouts.generated(int(name.partition(":")[2] or 0))


def _load_as_configured(entry: Any, config: Config) -> Track:
    return load_track(entry, width=config.track_width, scale=config.track_scale, closed=config.closed)


def with_files_read(config: Config) -> Config:
    """The same options with a `Track` for each path, so that they outlive the files."""
    entries = tuple(
        entry if is_built_in(entry) else _load_as_configured(entry, config) for entry in config.track_entries
    )
    return config.model_copy(update={"track": entries if isinstance(config.track, tuple) else entries[0]})


def load_pool(config: Config) -> tuple[Track, ...]:
    """Every track that an episode may be on."""
    first = _FIRST_OF_POOL[config.split]
    entries = []
    for entry in config.track_entries:
        whole_pool = isinstance(entry, str) and entry.lower() == "random"
        entries += [f"random:{first + i}" for i in range(config.pool_size)] if whole_pool else [entry]
    tracks = [_load_as_configured(entry, config) for entry in entries]
    if config.reverse:
        tracks = [track.reversed() for track in tracks]
    if config.mirror == "both":
        tracks = [version for track in tracks for version in (track, track.mirrored())]
    elif config.mirror:
        tracks = [track.mirrored() for track in tracks]
    for track in tracks:
        _check_fit(track, config)
    if config.laps is None and len({track.closed for track in tracks}) > 1:
        raise InputError("option 'laps' cannot be None for a mix of open and closed tracks")
    return tuple(tracks)


def _check_fit(track: Track, config: Config) -> None:
    if not track.closed and (config.laps or 1) > 1:
        raise InputError(f"option 'laps' cannot be {config.laps}: {track.name} is an open track")
    needed = 1.15 * config.car.width * max(len(track.lanes), 1)
    narrowest = 2 * float(track.sides.min())
    if narrowest < needed:
        raise InputError(
            f"{track.name} narrows to {narrowest:.3g} m about its centre line, and this car needs {needed:.3g} m; "
            "raise track_width or track_scale"
        )
