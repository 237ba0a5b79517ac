"""Track files. A reader turns a file's bytes into the arguments of a `Track`, and the suffix chooses the reader."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from neurocar_base.errors import InputError
from neurocar_env.tracks.formats.geojson import read_geojson
from neurocar_env.tracks.formats.npy import read_npy
from neurocar_env.tracks.formats.stamped import read_text
from neurocar_env.tracks.track import Track, TrackArguments

Reader: TypeAlias = Callable[[bytes, Path], TrackArguments]

MAX_FILE_MB = 64
# Any other suffix is read as delimited text.
READERS: dict[str, Reader] = {
    ".csv": read_text,
    ".geojson": read_geojson,
    ".json": read_geojson,
    ".npy": read_npy,
}


def parse_track(content: bytes, path: Path, changes: TrackArguments) -> Track:
    """The track in a file's content, with `changes` laid over what the file says. Errors name the file."""
    reader = READERS.get(path.suffix.lower(), read_text)
    arguments: TrackArguments = {"name": path.stem, **reader(content, path), **changes}
    try:
        return Track(**arguments)
    except InputError as error:
        raise InputError(str(error).replace(arguments["name"], str(path), 1)) from None
