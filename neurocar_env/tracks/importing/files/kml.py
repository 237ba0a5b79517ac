"""Reads KML, as Google Earth saves paths, polygons and recorded tracks."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.files.safe_xml import positions, read_xml
from neurocar_env.tracks.importing.line.pieces import Piece, polygon, road_of
from neurocar_env.tracks.importing.shapes import Shape, TrackFile


def read_kml(file: TrackFile) -> Shape:
    """Return the road that a KML file's lines make, in degrees. Markers are ignored."""
    root = read_xml(file.content)
    pieces = [
        piece
        for number, mark in enumerate(list(root.iter("Placemark")) or [root], 1)
        for piece in _pieces(mark, f"placemark {number}", (mark.findtext("name") or "").strip())
        if len(piece.points)
    ]
    if not pieces:
        raise InputError("it holds no LineString, LinearRing, Polygon or gx:Track")
    return road_of(pieces, "a KML line", file.loop)


def _pieces(mark: Element, label: str, name: str) -> Iterator[Piece]:
    waiting = [mark]
    while waiting:
        node = waiting.pop()
        if node.tag in ("LineString", "LinearRing"):
            yield Piece(_coordinates(node, label), label, name)
        elif node.tag in ("Track", "MultiTrack"):
            yield Piece(positions([(fix.text or "").split() for fix in node.iter("coord")], label), label, name)
        elif node.tag == "Polygon":
            rings = [*node.iterfind("outerBoundaryIs/LinearRing"), *node.iterfind("innerBoundaryIs/LinearRing")]
            if rings:
                yield polygon([_coordinates(ring, label) for ring in rings], label, name)
        else:
            waiting += [child for child in reversed(node) if child.tag != "Placemark"]


def _coordinates(node: Element, label: str) -> np.ndarray:
    text = node.findtext("coordinates") or ""
    tuples = [word.split(",") for word in re.sub(" ?, ?", ",", " ".join(text.split())).split()]
    if all(len(numbers) in (2, 3) for numbers in tuples):
        return positions(tuples, label)
    # With one separator throughout, only the right grouping keeps all the points within a few degrees.
    words = text.replace(",", " ").split()
    groupings = [
        positions([words[start : start + size] for start in range(0, len(words), size)], label)
        for size in (3, 2)
        if words and len(words) % size == 0
    ]
    near = [points for points in groupings if len(points) > 1 and np.ptp(points, axis=0).max() < 3]
    if not near:
        raise InputError(f"{label}: its coordinates are not longitude,latitude or longitude,latitude,altitude")
    return min(near, key=lambda points: np.ptp(points, axis=0).max())
