"""From a track file to a road: a picture gives two edges, two edges give a line, and a line gives a `Track`."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks import fitting
from neurocar_env.tracks.importing.files import read_shape
from neurocar_env.tracks.importing.line.degrees import to_metres
from neurocar_env.tracks.importing.shapes import Edges, Line, Picture, Shape, TrackFile
from neurocar_env.tracks.track import Track, TrackArguments


@dataclass(frozen=True)
class Reading:
    """A track, and what it was made from.

    Attributes:
        track: the road. Its `notes` say what was chosen on the way.
        source: the file's shape. Multiplied by `track.scale`, its coordinates are the road's.
    """

    track: Track
    source: Shape


def read_track(file: TrackFile, changes: TrackArguments, other_edge: TrackFile | None = None) -> Reading:
    """The road in a file, or between the lines of two, with `changes` laid over what they say."""
    with _naming(file.path):
        shape = read_shape(file)
        if other_edge:
            with _naming(other_edge.path):
                shape = _between(shape, read_shape(other_edge))
        unit = shape.unit
        source = _in_metres(shape) if unit == "degrees" else shape
        line = _line_of(source if file.closed is None else replace(source, closed=file.closed))
        arguments: TrackArguments = {"points": line.points, "widths": line.widths, "closed": line.closed}
        arguments |= {"name": file.path.stem, **(line.exact or {}), **changes}
        notes = line.notes
        if "scale" not in arguments and unit != "metres":
            arguments["scale"] = (
                1.0 if unit == "degrees" else fitting.drawing_scale(line.points, line.widths, line.closed)
            )
        if isinstance(shape, Picture) and "scale" not in changes:
            assert line.widths is not None
            scale = arguments.get("scale") or fitting.fitting_scale(line.points, line.widths, closed=True)
            if unit == "drawing" or scale != 1:
                arguments["scale"] = scale = fitting.with_room_to_turn(scale, line.points, line.widths)
            if unit == "metres" and scale != 1:
                notes += (f"it is at model scale, so it is enlarged {scale:g} times; track_scale changes that",)
        if unit == "drawing" and "scale" not in changes:
            notes += (f"it has no scale, so a unit is taken as {arguments['scale']:g} m; track_scale changes that",)
        track = Track(**arguments)
    track.notes = (*notes, *track.notes)
    return Reading(track, source)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make every error begin with the file."""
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
        from neurocar_env.tracks.importing.picture.road import outline

        shape = outline(shape)
    if isinstance(shape, Edges):
        from neurocar_env.tracks.importing.edges.to_line import centre_line

        return centre_line(shape)
    assert isinstance(shape, Line)
    if shape.exact is not None:
        return shape
    from neurocar_env.tracks.importing.line.logs import cleaned

    return cleaned(shape)
