"""Reads GeoJSON: a line, a polygon, or the pieces of an OpenStreetMap export."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.files import decode
from neurocar_env.tracks.importing.line.pieces import Piece, polygon, road_of
from neurocar_env.tracks.importing.shapes import Shape, TrackFile

_NOT_ROADS = ("building", "barrier", "landuse", "amenity", "natural", "waterway", "railway", "leisure", "power")


def read_geojson(file: TrackFile) -> Shape:
    """Return the road that a GeoJSON file's lines make, in degrees. Markers are ignored."""
    try:
        found = list(_pieces(json.loads(decode(file.content)), "feature 1", {}))
    except json.JSONDecodeError as error:
        raise InputError(f"{file.path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except (TypeError, KeyError, AttributeError, RecursionError, OverflowError):
        raise InputError(f"{file.path} is JSON, but not GeoJSON") from None
    if not found:
        raise InputError(f"{file.path} holds no LineString or Polygon")
    has_raceway = any(tags.get("highway") == "raceway" for _, tags in found)
    return road_of([_tagged(piece, tags, has_raceway) for piece, tags in found], "a GeoJSON line", file.loop)


def _pieces(node: dict[str, Any], label: str, tags: dict[str, Any]) -> Iterator[tuple[Piece, dict[str, Any]]]:
    name = str(tags.get("Name") or tags.get("name") or "")
    match node["type"]:
        case "FeatureCollection":
            for number, feature in enumerate(node["features"], 1):
                yield from _pieces(feature, f"feature {number}", {})
        case "Feature" if node["geometry"]:
            properties = node.get("properties") or {}
            nested = properties.get("tags")
            yield from _pieces(node["geometry"], label, properties | (nested if isinstance(nested, dict) else {}))
        case "GeometryCollection":
            for geometry in node["geometries"]:
                yield from _pieces(geometry, label, tags)
        case "LineString" | "MultiLineString" as kind:
            for line in [node["coordinates"]] if kind == "LineString" else node["coordinates"]:
                yield Piece(_positions(line, label), label, name), tags
        case "Polygon" | "MultiPolygon" as kind:
            for rings in filter(None, [node["coordinates"]] if kind == "Polygon" else node["coordinates"]):
                yield polygon([_positions(ring, label) for ring in rings], label, name), tags
        case kind if kind not in ("Feature", "Point", "MultiPoint"):
            raise InputError(f"{label}: {kind!r:.40} is not a GeoJSON type")


def _positions(positions: object, label: str) -> np.ndarray:
    if not isinstance(positions, list) or len(positions) < 2:
        raise InputError(f"{label}: too few points: a track needs 2")
    for number, position in enumerate(positions, 1):
        if not (isinstance(position, list) and len(position) > 1 and all(type(v) in (int, float) for v in position)):
            raise InputError(f"{label}, point {number}: {position!r:.40} is not a pair of numbers")
    return np.array([position[:2] for position in positions], dtype=float)


def _tagged(piece: Piece, tags: dict[str, Any], has_raceway: bool) -> Piece:
    """Return the piece with the direction and the use that its OpenStreetMap tags give it."""
    oneway, highway = str(tags.get("oneway")).lower(), tags.get("highway")
    relations = tags.get("@relations")
    roles = [item.get("role") for item in relations if isinstance(item, dict)] if isinstance(relations, list) else []
    is_pit = any("pit" in str(use) for use in (tags.get("raceway"), tags.get("service"), *roles))
    is_other = highway != "raceway" and (highway or any(tags.get(key) for key in _NOT_ROADS))
    return replace(
        piece,
        points=piece.points[::-1] if oneway in ("-1", "reverse") else piece.points,
        oneway=oneway in ("yes", "true", "1", "-1", "reverse"),
        is_side_road=is_pit or bool(has_raceway and is_other),
    )
