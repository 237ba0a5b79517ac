"""GeoJSON: one line in degrees of longitude and latitude."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.files import decode
from neurocar_env.tracks.formats.columns import from_columns
from neurocar_env.tracks.shapes import Shape, TrackFile


def read_geojson(file: TrackFile) -> Shape:
    """The file's only LineString or Polygon."""
    content, path = file.content, file.path
    try:
        lines = list(_lines_in(json.loads(decode(content)), "feature 1"))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except (TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(f"{path} is JSON, but not GeoJSON") from None
    if not lines:
        raise InputError(f"{path} holds no LineString or Polygon")
    if len(lines) > 1:
        names = ", ".join(name for name, _ in lines[:3]) + (", ..." if len(lines) > 3 else "")
        raise InputError(f"{path} holds {len(lines)} circuits ({names}); save the one you want in a file of its own")
    name, positions = lines[0]
    if not isinstance(positions, list) or len(positions) < 2:
        raise InputError(f"{path}, {name}: too few points: a track needs 2")
    for number, position in enumerate(positions, 1):
        if not (isinstance(position, list) and len(position) > 1 and all(type(v) in (int, float) for v in position)):
            raise InputError(f"{path}, {name}, point {number}: {position!r:.40} is not a pair of numbers")
    longitude, latitude = np.array([position[:2] for position in positions], dtype=float).T
    return from_columns({"longitude": longitude, "latitude": latitude})


def _lines_in(node: dict[str, Any], label: str) -> Iterator[tuple[str, object]]:
    """Each line of a GeoJSON object, with a label for messages. Markers are passed over."""
    match node["type"]:
        case "FeatureCollection":
            for number, feature in enumerate(node["features"], 1):
                yield from _lines_in(feature, f"feature {number}")
        case "Feature" if node["geometry"]:
            properties = node.get("properties") or {}
            name = properties.get("Name") or properties.get("name")
            yield from _lines_in(node["geometry"], f"{label} {name!r}" if name else label)
        case "GeometryCollection":
            for geometry in node["geometries"]:
                yield from _lines_in(geometry, label)
        case "LineString":
            yield label, node["coordinates"]
        case "MultiLineString" | "Polygon":
            yield from ((label, line) for line in node["coordinates"])
