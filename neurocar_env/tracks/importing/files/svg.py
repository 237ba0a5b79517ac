"""Reads the outlines of an SVG file's shapes. `picture/drawings.py` picks the road among them."""

import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, tostring

import numpy as np
import svgelements

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.files.safe_xml import local_name, parse_xml
from neurocar_env.tracks.importing.picture.drawings import Stroke, road_in
from neurocar_env.tracks.importing.shapes import Edges, Line, TrackFile
from neurocar_env.tracks.track import MAX_COORDINATE

MAX_SVG_MB = 8
MAX_SEGMENTS = 100_000  # with every `<use>` written out
_ELEMENT_SEGMENTS = 5  # an element takes as long to read as this many segments
_CURVE = np.linspace(0, 1, 25)[1:]  # where a curved segment is sampled
_NUMBERS_PER_SEGMENT = {"h": 1, "v": 1, "s": 4, "q": 4, "c": 6, "a": 7}
_COMMAND = re.compile(r"([a-df-z])([^a-df-z]*)")
_NUMBER = re.compile(r"\d+\.?\d*|\.\d+")
_LINKS = ("href", "{http://www.w3.org/1999/xlink}href")


def read_svg(file: TrackFile) -> Line | Edges:
    """Return the road in an SVG file: a line, or the two outlines of a ring."""
    if len(file.content) > MAX_SVG_MB * 1e6:
        raise InputError(f"it has {len(file.content) / 1e6:.0f} MB; the limit for SVG is {MAX_SVG_MB} MB")
    root = parse_xml(file.content)
    if local_name(root) != "svg":
        raise InputError(f"it is not SVG: its first element is <{local_name(root)}>")
    try:
        _check_size(root)
        _hide_templates(root)
        drawing = svgelements.SVG.parse(io.BytesIO(tostring(root)), reify=False, on_error="raise")
        shapes = [shape for shape in drawing.elements() if isinstance(shape, svgelements.Shape)]
        strokes = [stroke for number, shape in enumerate(shapes) for stroke in _strokes(shape, number)]
    except InputError:
        raise
    except RecursionError:
        raise InputError("its elements are nested too deeply, or a <use> refers to itself") from None
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError):
        raise InputError("a path, size or transform in it is faulty; save it again as plain SVG") from None
    return road_in(strokes, file.loop, file.closed)


def _check_size(root: Element) -> None:
    named = {f"#{element.get('id')}": element for element in root.iter() if element.get("id")}
    counts: dict[Element, float] = {}

    def segments(element: Element) -> float:
        if element not in counts:
            used = [
                named[link]
                for key in _LINKS
                if local_name(element) == "use" and (link := element.get(key, "")) in named
            ]
            counts[element] = _own_segments(element) + sum(map(segments, [*element, *used]))
            if counts[element] > MAX_SEGMENTS:
                raise InputError(
                    f"it has over {MAX_SEGMENTS:,} path segments, which is the limit; delete all but the road"
                )
        return counts[element]

    segments(root)


def _own_segments(element: Element) -> float:
    commands = _COMMAND.findall(f"m{element.get('points', '')} {element.get('d', '')}".lower())
    if len(commands) > MAX_SEGMENTS:
        return len(commands)
    counts = (len(_NUMBER.findall(numbers)) / _NUMBERS_PER_SEGMENT.get(letter, 2) for letter, numbers in commands)
    return _ELEMENT_SEGMENTS + sum(max(count, 1) for count in counts)


def _hide_templates(root: Element) -> None:
    """Hide arrowheads, masks and symbols, which svgelements would draw where they are defined."""
    for parent in list(root.iter()):
        for index, child in enumerate(parent):
            if local_name(child) in ("marker", "mask", "symbol"):
                parent[index] = Element("defs")
                parent[index].append(child)


def _strokes(shape: svgelements.Shape, number: int) -> Iterator[Stroke]:
    stroked, filled = (paint is not None and bool(paint.alpha) for paint in (shape.stroke, shape.fill))
    # svgelements has no colour for a gradient.
    stroked |= str(shape.values.get("stroke")).startswith("url")
    filled |= str(shape.values.get("fill")).startswith("url")
    if not (stroked or filled) or shape.values.get("visibility") == "hidden":
        return
    pieces: list[list[np.ndarray]] = []
    previous = None
    for segment in shape.segments(transformed=False):
        if isinstance(segment, svgelements.Move):
            pieces.append([])
        elif isinstance(previous, svgelements.Close):
            pieces.append([np.array([[*previous.end]])])
        straight = isinstance(segment, svgelements.Move | svgelements.Linear)
        pieces[-1].append(np.array([[*segment.end]] if straight else segment.npoint(_CURVE), float))
        previous = segment
    matrix = shape.transform
    for piece in pieces:
        if not np.abs(points := np.vstack(piece)).max() < MAX_COORDINATE:
            raise ValueError("out of range")
        # Points are transformed, not segments, so that a skewed arc is right. The file's y is down.
        points = (points @ [[matrix.a, matrix.b], [matrix.c, matrix.d]] + [matrix.e, matrix.f]) * [1, -1]
        if 0 < np.ptp(points, axis=0).max() < MAX_COORDINATE:
            yield Stroke(points, stroked, filled, number, shape.id or "")
