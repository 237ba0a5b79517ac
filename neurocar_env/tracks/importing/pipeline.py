"""The import pipeline: a file gives a shape, a picture gives edges, edges give a line, and a line a `Track`."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.car import Car
from neurocar_env.tracks import fitting
from neurocar_env.tracks.importing.files.readers import read_shape
from neurocar_env.tracks.importing.line.degrees import to_metres
from neurocar_env.tracks.importing.line.logs import cleaned
from neurocar_env.tracks.importing.shapes import (
    NO_BAYS,
    NO_OBSTACLES,
    NO_SIDE_ROOMS,
    Edges,
    Line,
    Picture,
    Shape,
    TrackFile,
)
from neurocar_env.tracks.track import ENLARGED, Track, TrackArguments

_KEPT_BY_OWN_WALLS = (NO_BAYS, NO_OBSTACLES, NO_SIDE_ROOMS)
_OWN_WALLS = "its walls are the map's own, with any side rooms and obstacles; track_width gives a plain road"


@dataclass(frozen=True)
class Reading:
    """An imported track, and the shape that it was made from."""

    track: Track
    source: Shape  # multiplied by `track.scale`, its coordinates are the road's


def read_track(
    file: TrackFile, changes: TrackArguments, other_edge: TrackFile | None = None, car: Car | None = None
) -> Reading:
    """Return the road in a file, or between the lines of two files.

    `changes` override what the files say. A scale or a width that is still open is chosen to suit `car`.
    """
    with _naming(file.path):
        shape = read_shape(file)
        if other_edge:
            with _naming(other_edge.path):
                shape = _between(shape, read_shape(other_edge))
        source = _in_metres(shape) if shape.unit == "degrees" else shape
        line = _line_of(source if file.closed is None else replace(source, closed=file.closed))
        arguments: TrackArguments = {"points": line.points, "widths": line.widths, "closed": line.closed}
        arguments |= {"name": file.path.stem, **(line.exact or {}), **changes}
        notes = line.notes
        if "scale" not in arguments:
            arguments["scale"] = scale = _scale_of(shape, line, fitting.CarSize.of(car))
            if shape.unit == "drawing":
                notes += (f"it has no scale, so a unit is taken as {scale:g} m; track_scale changes that",)
            elif scale not in (None, 1):
                notes += (ENLARGED.format(scale),)
        is_true_to_scale = arguments["scale"] == 1 and arguments.get("road_width") is None
        if isinstance(source, Picture) and source.free is not None and is_true_to_scale:
            from neurocar_env.tracks.importing.picture.map_walls import map_outlines  # SciPy is slow to import

            arguments["outlines"] = map_outlines(source, line.points)
            notes = (*(note for note in notes if not note.startswith(_KEPT_BY_OWN_WALLS)), _OWN_WALLS)
        track = Track(**arguments, car=car)
    track.notes = (*notes, *track.notes)
    return Reading(track, source)


def _scale_of(shape: Shape, line: Line, size: fitting.CarSize) -> float | None:
    """Return the scale for the line that a file's shape gave, or None to let `Track` guess it."""
    if shape.unit == "degrees":
        return 1.0
    if shape.unit == "drawing":
        scale = fitting.drawing_scale(line.points, line.widths, bool(line.closed), size)
    elif not isinstance(shape, Picture):
        return None
    elif (scale := fitting.model_scale(line.points, line.widths, True, size)) == 1:
        return scale
    if isinstance(shape, Picture) and line.widths is not None:
        return fitting.with_room_to_turn(scale, line.points, line.widths, size)
    return scale


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the file's path at the start of every InputError."""
    try:
        yield
    except InputError as error:
        message = str(error)
        if str(path) not in message:
            named = message.startswith((f"{path.stem}:", f"{path.stem} "))
            message = message.replace(path.stem, str(path), 1) if named else f"{path}: {message}"
        raise InputError(message) from None


def _between(first: Shape, second: Shape) -> Edges:
    if not (isinstance(first, Line) and isinstance(second, Line) and first.unit == second.unit):
        raise InputError(f"two edges must be lines in one unit, not {first.kind} and {second.kind}")
    return Edges(kind="two edges", unit=first.unit, first=first.points, second=second.points, direction="order")


def _in_metres(shape: Shape) -> Shape:
    if isinstance(shape, Line):
        others = tuple(to_metres(line, shape.points) for line in shape.passed_over)
        return replace(shape, unit="metres", points=to_metres(shape.points), passed_over=others)
    assert isinstance(shape, Edges)
    first, second = (to_metres(edge, shape.first) for edge in (shape.first, shape.second))
    start = None if shape.start is None else to_metres(np.atleast_2d(shape.start), shape.first)[0]
    return replace(shape, unit="metres", first=first, second=second, start=start)


def _line_of(shape: Shape) -> Line:
    # These need SciPy, which is slow to import, and most files need none of them.
    if isinstance(shape, Picture):
        from neurocar_env.tracks.importing.picture.road import edges_of_picture

        shape = edges_of_picture(shape)
    if isinstance(shape, Edges):
        from neurocar_env.tracks.importing.edges.to_line import line_between

        return line_between(shape)
    assert isinstance(shape, Line)
    return cleaned(shape) if shape.exact is None else shape
