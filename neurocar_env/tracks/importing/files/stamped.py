"""Reads delimited text, which may be one of NeuroCar's own stamped files."""

import json
from dataclasses import replace

from neurocar_base.errors import InputError
from neurocar_base.files import decode
from neurocar_env.tracks import saving
from neurocar_env.tracks.fitting import DEFAULT_WIDTH
from neurocar_env.tracks.importing.files.tables.table import read_table
from neurocar_env.tracks.importing.shapes import Line, Shape, TrackFile
from neurocar_env.tracks.track import TrackArguments


def read_text(file: TrackFile) -> Shape:
    """Return the shape in a table. A stamped table gives exactly the track that was saved."""
    text = decode(file.content)
    stamp = saving.find_stamp(text)
    if stamp is None:
        return read_table(text, str(file.path), file.columns)
    version = int(stamp[1])
    if version > saving.NEWEST:
        raise InputError(f"{file.path} has track format {version}, newer than this NeuroCar reads; upgrade it")
    # The JSON is cut out, or the track's name could pass for a header.
    details, line_break, rest = text[stamp.end() :].partition("\n")
    line = read_table(text[: stamp.end()] + line_break + rest, str(file.path), file.columns, are_lengths=True)
    mismatch = f"{file.path} does not hold the track that its stamp describes"
    if not isinstance(line, Line):
        raise InputError(f"{mismatch}: it holds {line.kind}")
    try:
        exact = _arguments(details, version) if version >= saving.EXACT else TrackArguments(scale=1.0)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{mismatch}: {error}") from None
    return replace(line, kind="a saved track", closed=stamp[2].lower() == "true", exact=exact)


def _arguments(text: str, version: int) -> TrackArguments:
    details = json.loads(text)
    outlines = list(details["outlines"]) if version == saving.NEWEST else None
    if outlines is not None and len(details) == 1:
        return TrackArguments(scale=1.0, outlines=outlines)
    return TrackArguments(
        outlines=outlines,
        scale=float(details["scale"]),
        road_width=None if details["road_width"] is None else float(details["road_width"]),
        default_width=float(details.get("default_width", DEFAULT_WIDTH)),
        start=float(details["start"]),
        adapt=bool(details["adapt"]),
        lanes=tuple(map(float, details["lanes"])),
        name=str(details["name"]),
    )
