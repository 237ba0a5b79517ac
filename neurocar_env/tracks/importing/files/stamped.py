"""Delimited text, and the stamp that NeuroCar puts on the first line of its own.

Format 1 is a road at full size, and its stamp says only whether it is a loop. Format 2 is exact: its rows are the
points and widths as they were given, and its stamp ends with the track's other arguments as JSON.
"""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.files import decode
from neurocar_env.tracks.importing.files.tables import read_table
from neurocar_env.tracks.importing.shapes import Line, Shape, TrackFile
from neurocar_env.tracks.track import Track, TrackArguments

_FULL_SIZE, _EXACT = 1, 2  # format versions
_STAMP = re.compile(r"neurocar-track format=(\d+) closed=(true|false)", re.IGNORECASE)
_STAMP_WITHIN = 1000  # characters from the start


def is_stamped(content: bytes) -> bool:
    """Whether a file that begins like this is one of NeuroCar's own."""
    return bool(_STAMP.search(decode(content), 0, _STAMP_WITHIN))


def full_size_text(points: np.ndarray, sides: np.ndarray, closed: bool) -> str:
    """Format 1, which other programs read as a plain table in metres."""
    return _text(_stamp(_FULL_SIZE, closed), "x_m,y_m,w_tr_right_m,w_tr_left_m", np.hstack([points, sides]))


def exact_text(track: Track) -> str:
    """Format 2, which loads as this very track under any width and scale, as its source would."""
    given = track.arguments
    details = {
        "scale": track.scale,
        "road_width": None if given["road_width"] is None else float(given["road_width"]),
        "lanes": track.lanes,
        "name": track.name,
        "start": given["start"],
        "adapt": track.adapt,
    }
    stamp = f"{_stamp(_EXACT, track.closed)} {json.dumps(details)}"
    if given["widths"] is None:
        return _text(stamp, "x,y", np.asarray(given["points"]))
    return _text(stamp, "x,y,right_width,left_width", np.hstack([given["points"], given["widths"]]))


def _stamp(version: int, closed: bool) -> str:
    return f"neurocar-track format={version} closed={str(closed).lower()}"


def _text(stamp: str, header: str, table: np.ndarray) -> str:
    rows = (",".join(map(repr, row)) for row in table.tolist())
    return "\n".join([f"# {stamp}", f"# {header}", *rows, ""])


def read_text(file: TrackFile) -> Shape:
    """A table, with whatever its stamp adds."""
    text = decode(file.content)
    stamp = _STAMP.search(text, 0, _STAMP_WITHIN)
    if stamp is None:
        return read_table(text, str(file.path), file.columns)
    version = int(stamp[1])
    if version > _EXACT:
        raise InputError(f"{file.path} has track format {version}, newer than this NeuroCar reads; upgrade it")
    # The table's reader must not see the details: a name could pass for a header.
    details, line_break, rest = text[stamp.end() :].partition("\n")
    line = read_table(text[: stamp.end()] + line_break + rest, str(file.path), file.columns, sure=True)
    if not isinstance(line, Line):
        raise InputError(f"{file.path} does not hold the track that its stamp describes: it holds {line.kind}")
    exact = _details(details, file.path) if version == _EXACT else TrackArguments(scale=1.0)
    return replace(line, kind="a saved track", closed=stamp[2].lower() == "true", exact=exact)


def _details(text: str, path: Path) -> TrackArguments:
    try:
        details = json.loads(text)
        return TrackArguments(
            scale=float(details["scale"]),
            road_width=None if details["road_width"] is None else float(details["road_width"]),
            start=float(details["start"]),
            adapt=bool(details["adapt"]),
            lanes=tuple(map(float, details["lanes"])),
            name=str(details["name"]),
        )
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{path} does not hold the track that its stamp describes: {error}") from None
