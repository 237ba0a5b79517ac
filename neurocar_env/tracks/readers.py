"""Track files: CSV centre lines, GeoJSON and DeepRacer's .npy."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from neurocar_base.errors import InputError
from neurocar_base.files import decode, read_bytes
from neurocar_env.tracks.geometry import headings, left_normals
from neurocar_env.tracks.tables import UNNAMED_COLUMNS, read_table
from neurocar_env.tracks.track import Track, stamped_options

MAX_FILE_MB = 64
_EQUATOR_RADIUS = 6_378_137.0  # m, WGS 84
_ECCENTRICITY_SQUARED = 6.69437999e-3


def read_track(path: Path, overrides: dict[str, Any]) -> Track:
    content = read_bytes(path, MAX_FILE_MB)
    options: dict[str, Any] = {}
    if path.suffix.lower() == ".npy":
        columns = _read_array(content, path)
    elif path.suffix.lower() in (".geojson", ".json"):
        columns = _read_geojson(decode(content), path)
    else:
        text = decode(content)
        options = stamped_options(text, str(path))
        columns = read_table(text, str(path))
    if "x" in columns:
        points = np.column_stack([columns["x"], columns["y"]])
    else:
        points = _to_metres(columns["longitude"], columns["latitude"], path)
    widths = np.column_stack([columns["right"], columns["left"]]) if "right" in columns else columns.get("width")
    try:
        return Track(points, widths, name=path.stem, **{**options, **overrides})
    except InputError as error:
        raise InputError(str(error).replace(path.stem, str(path), 1)) from None


def _to_metres(longitude: np.ndarray, latitude: np.ndarray, path: Path) -> np.ndarray:
    """East and north of the first point, on the plane that touches the ellipsoid at the track."""
    outside = ~((np.abs(longitude) <= 360) & (np.abs(latitude) <= 90))
    if outside.any():
        raise InputError(f"{path}: point {np.argmax(outside) + 1} is not a longitude and latitude in degrees")
    middle = np.radians(latitude.mean())
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(middle) ** 2
    east = np.unwrap(np.radians(longitude - longitude[0])) * np.cos(middle) / np.sqrt(squash)
    north = np.radians(latitude - latitude[0]) * (1 - _ECCENTRICITY_SQUARED) / squash**1.5
    return _EQUATOR_RADIUS * np.column_stack([east, north])


def _read_array(content: bytes, path: Path) -> dict[str, np.ndarray]:
    try:
        table = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False).astype(float)
    except (ValueError, TypeError, MemoryError) as error:
        raise InputError(f"{path} is not a NumPy array of numbers: {error}") from None
    if table.ndim != 2 or table.shape[1] not in (*UNNAMED_COLUMNS, 6):
        raise InputError(f"{path} has shape {table.shape}; a track has one row a point, and 2, 3, 4 or 6 columns")
    if len(table) < 2:
        raise InputError(f"{path}: too few points: a track needs 2, and has {len(table)}")
    if not np.isfinite(table).all():
        raise InputError(f"{path}, row {np.argwhere(~np.isfinite(table))[0, 0] + 1}: not a finite number")
    if table.shape[1] in UNNAMED_COLUMNS:
        return dict(zip(UNNAMED_COLUMNS[table.shape[1]], table.T, strict=True))
    centre, inner, outer = table[:, :2], table[:, 2:4], table[:, 4:]
    inner_is_left = np.sum((inner - outer) * left_normals(headings(centre, closed=False))) > 0
    left, right = (inner, outer) if inner_is_left else (outer, inner)
    return {"x": centre[:, 0], "y": centre[:, 1], "right": _distances(centre, right), "left": _distances(centre, left)}


def _distances(points: np.ndarray, edge: np.ndarray) -> np.ndarray:
    """To the nearest part of the edge: a row's own edge point may lie askew of it."""
    pieces = shapely.STRtree(shapely.linestrings(np.stack([edge[:-1], edge[1:]], axis=1)))
    return pieces.query_nearest(shapely.points(points), return_distance=True, all_matches=False)[1]


def _read_geojson(text: str, path: Path) -> dict[str, np.ndarray]:
    try:
        lines = list(_lines_in(json.loads(text), "feature 1"))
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
    return {"longitude": longitude, "latitude": latitude}


def _lines_in(node: dict[str, Any], label: str) -> Iterator[tuple[str, Any]]:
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
