"""SVG drawings: the outlines of their shapes, from which `drawings` picks the road."""

import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, tostring

import numpy as np
import svgelements
from defusedxml import DefusedXmlException, ElementTree

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.picture.drawings import Stroke, road_in
from neurocar_env.tracks.importing.shapes import Edges, Line, TrackFile

MAX_SVG_MB = 8
MAX_SEGMENTS = 100_000  # with every `<use>` written out
_ELEMENT_SEGMENTS = 5  # what an element counts as, since it takes as long to read
_CURVE = np.linspace(0, 1, 25)[1:]
_NUMBERS_PER_SEGMENT = {"h": 1, "v": 1, "s": 4, "q": 4, "c": 6, "a": 7}
_COMMAND = re.compile(r"([a-df-z])([^a-df-z]*)")
_NUMBER = re.compile(r"\d+\.?\d*|\.\d+")
_LINKS = ("href", "{http://www.w3.org/1999/xlink}href")


def read_svg(file: TrackFile) -> Line | Edges:
    """The road in a drawing: a line, or the two outlines of a ring."""
    if len(file.content) > MAX_SVG_MB * 1e6:
        raise InputError(f"it has {len(file.content) / 1e6:.0f} MB; the limit for SVG is {MAX_SVG_MB} MB")
    try:
        root = ElementTree.fromstring(file.content)
    except DefusedXmlException:
        raise InputError("it declares XML entities, which are not read; save it as plain SVG") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"it is not well-formed XML: {error}") from None
    if _tag(root) != "svg":
        raise InputError(f"it is not SVG: its first element is <{_tag(root)}>")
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


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _check_size(root: Element) -> None:
    named = {f"#{element.get('id')}": element for element in root.iter() if element.get("id")}
    counts: dict[Element, float] = {}

    def segments(element: Element) -> float:
        if element not in counts:
            used = [named[link] for key in _LINKS if _tag(element) == "use" and (link := element.get(key, "")) in named]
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
    """svgelements would draw arrowheads, masks and symbols where they are defined."""
    for parent in list(root.iter()):
        for index, child in enumerate(parent):
            if _tag(child) in ("marker", "mask", "symbol"):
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
        if not np.abs(points := np.vstack(piece)).max() < 1e12:
            raise ValueError("out of range")
        # Points are transformed, not segments, so that a skewed arc is right. The file's y is down.
        points = (points @ [[matrix.a, matrix.b], [matrix.c, matrix.d]] + [matrix.e, matrix.f]) * [1, -1]
        if 0 < np.ptp(points, axis=0).max() < 1e12:
            yield Stroke(points, stroked, filled, number, shape.id or "")
