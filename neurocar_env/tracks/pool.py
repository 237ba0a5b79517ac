"""Turns an environment's options into the tracks that its episodes are on."""

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_env.config import MAX_TRACKS, Config
from neurocar_env.tracks.catalogue import TrackEntry, is_built_in, load_track, track_cache, track_changes, track_file
from neurocar_env.tracks.generated.series import SERIES
from neurocar_env.tracks.importing.pipeline import Reading, read_track
from neurocar_env.tracks.track import Track, content_key

HELD_OUT_SIZE = 100  # tracks of each series in the validation pool, and in the test pool
_FIRST_NUMBER = {"train": 0, "validation": MAX_TRACKS, "test": 2 * MAX_TRACKS}
_LEAST_ROOM = 1.15  # car widths for each lane, where the road is narrowest


def _load_as_configured(entry: TrackEntry, config: Config) -> Track:
    is_file = not is_built_in(entry)
    return load_track(
        entry,
        width=config.track_width,
        scale=config.track_scale,
        closed=config.closed,
        start=config.track_start,
        columns=config.track_columns if is_file else None,
        loop=config.track_loop if is_file else None,
        car=config.car,
    )


def read_as_configured(path: PathLike, config: Config, other_edge: PathLike | None = None) -> Reading:
    """Return the road that an environment with these options takes from a file, and the shape that it came from."""
    how = config.track_columns, config.track_loop, config.closed
    changes = track_changes(config.track_width, config.track_scale, config.closed, config.track_start)
    other = None if other_edge is None else track_file(other_edge, *how)
    return read_track(track_file(path, *how), changes, other, config.car)


def with_files_read(config: Config) -> Config:
    """Return the options with a `Track` in place of each path, so that they outlive the files."""
    if (config.track_columns or config.track_loop) and all(map(is_built_in, config.track_entries)):
        raise InputError("track_columns and track_loop say how to read a file, and no track is one")
    entries = [entry if is_built_in(entry) else _load_as_configured(entry, config) for entry in config.track_entries]
    return config.replaced(track=entries if isinstance(config.track, tuple) else entries[0])


def load_pool(config: Config) -> tuple[Track, ...]:
    """Return every track that an episode of the configured split may be on."""
    first, size = _FIRST_NUMBER[config.split], config.pool_size if config.split == "train" else HELD_OUT_SIZE
    entries: list[TrackEntry] = []
    for entry in config.track_entries:
        whole_pool = isinstance(entry, str) and entry.lower() in SERIES
        entries += [f"{entry}:{first + i}" for i in range(size)] if whole_pool else [entry]
    mirrors = (False, True) if config.mirror == "both" else (bool(config.mirror),)
    tracks = [_variant(entry, config, config.reverse, mirror) for entry in entries for mirror in mirrors]
    for track in tracks:
        _check_fit(track, config)
    if config.laps is None and len({track.closed for track in tracks}) > 1:
        raise InputError("option 'laps' cannot be None for a mix of open and closed tracks")
    if config.traffic not in (0, 1) and not any(track.lanes for track in tracks):
        raise InputError(f"option 'traffic' has no effect on {tracks[0].name}: only the highway has traffic")
    return tuple(tracks)


def _variant(entry: TrackEntry, config: Config, reverse: bool, mirror: bool) -> Track:
    """Return the entry's track resized, reversed and mirrored. It is cached by its source and those options."""

    def build() -> Track:
        if mirror:
            return _variant(entry, config, reverse, False).mirrored()
        track = _load_as_configured(entry, config)
        return track.reversed() if reverse else track

    source: str | bytes
    if is_built_in(entry):
        source = str(entry).lower()
    elif reverse or mirror:
        source = content_key((entry if isinstance(entry, Track) else _load_as_configured(entry, config)).arguments)
    else:
        return build()
    return track_cache.get(
        (source, config.track_width, config.track_scale, config.closed, config.track_start, reverse, mirror), build
    )


def _check_fit(track: Track, config: Config) -> None:
    if not track.closed and (config.laps or 1) > 1:
        raise InputError(f"option 'laps' cannot be {config.laps}: {track.name} is an open track")
    needed = _LEAST_ROOM * config.car.width * max(len(track.lanes), 1)
    narrowest = 2 * float(track.sides.min())
    if narrowest < needed:
        raise InputError(
            f"{track.name} narrows to {narrowest:.3g} m about its centre line, and this car needs {needed:.3g} m; "
            "raise track_width or track_scale"
        )
