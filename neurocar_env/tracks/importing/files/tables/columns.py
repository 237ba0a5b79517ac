"""Turns columns of numbers, from a table or an array, into a shape."""

from dataclasses import replace

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.files.tables.headers import BORDERS, DEGREES, PIXELS, UNITS, WIDTHS, Columns
from neurocar_env.tracks.importing.files.tables.unnamed import judged_widths
from neurocar_env.tracks.importing.line.degrees import to_metres
from neurocar_env.tracks.importing.shapes import Edges, Line, Shape, Unit

UNNAMED_COLUMNS = {2: ("x", "y"), 3: ("x", "y", "width"), 4: ("x", "y", "right", "left")}
_SMALLEST_MODEL = 0.5  # m across: anything smaller, far from the origin, is in degrees
_LARGEST_IN_DEGREES = 2.0  # across, which is about the longest road allowed
_SAME_PLACES = 0.98  # the least correlation of x, y with degrees that describe the same points


def from_unnamed(table: np.ndarray) -> Line:
    """Return the line in a table of x, y and up to two more columns that have no names."""
    points, unit, notes = _placed(table[:, :2], "", named=False)
    widths = None
    if table.shape[1] > 2:
        in_metres = to_metres(points) if unit == "degrees" else points
        widths, note = judged_widths(in_metres, table[:, 2:], unit == "degrees")
        notes += (note,)
    return _line(points, widths, unit, notes)


def from_columns(
    columns: Columns, values: dict[str, np.ndarray], tags: list[str] | None, *, are_lengths: bool
) -> Shape:
    """Return the shape that named columns describe. `values` has an array for each role, with NaN for gaps.

    Args:
        tags: for a table of cones, each row's kind of cone.
        are_lengths: x and y are known to be lengths.
    """
    values = {role: column * _unit(columns, role)[1] for role, column in values.items()}
    has_widths = bool(values.keys() & set(WIDTHS))
    borders = values.keys() >= set(BORDERS) and not (has_widths and "x" in values)
    roles = BORDERS if borders else _position_roles(values)
    points = np.column_stack([values[role] for role in roles]).reshape(-1, 2)
    bases = {"deg"} if roles == DEGREES else {_unit(columns, role)[0] for role in roles} - {""}
    if len(bases) > 1:
        raise InputError(f"the positions mix {' and '.join(sorted(bases))}; give their unit with track_columns")
    base = bases.pop() if bases else "m" * are_lengths
    known = np.isfinite(points).all(axis=1)
    if roles == DEGREES and known.any() and np.ptp(points[known], axis=0).max() > _LARGEST_IN_DEGREES:
        known &= points.any(axis=1)  # loggers write 0, 0 until they have a fix
    if known.sum() < 2:
        raise InputError(f"too few points: a track needs 2, and has {known.sum()}")
    if "z" in values and roles == ("x", "y") and base != "deg" and not _in_degrees(points[known]):
        _check_height(points[known], values["z"][known], columns)
    points, unit, notes = _placed(points[known], base, named=True)
    if borders:
        is_first = np.flatnonzero(known) % 2 == 0
        first, second = points[is_first], points[~is_first]
        return Edges(kind="border columns", unit=unit, notes=notes, first=first, second=second, direction="order")
    if tags is not None:
        from neurocar_env.tracks.importing.edges.cones import edges_of_cones  # SciPy is slow to import

        points = to_metres(points) if unit == "degrees" else points
        edges = edges_of_cones([tag for tag, keep in zip(tags, known, strict=True) if keep], points)
        return replace(edges, unit="drawing" if unit == "drawing" else "metres", notes=notes + edges.notes)
    sides = [role for role in (("right", "left") if "right" in values else ("width",)) if role in values]
    for role in sides:
        if _unit(columns, role)[0] not in ("", PIXELS if base == PIXELS else "m"):
            raise InputError(f"column {columns[role].name!r} is not in the positions' unit; see track_columns")
    if sides and base == "m" and _unit(columns, "x")[1] != 1 and not columns[sides[0]].unit:
        notes += ("its widths name no unit, so they are taken as metres; track_columns changes that",)
    if not known.all():
        notes += (f"{np.sum(~known)} of its rows have no position, and are passed over",)
    return _line(points, np.column_stack([values[role][known] for role in sides]) if sides else None, unit, notes)


def _line(points: np.ndarray, widths: np.ndarray | None, unit: Unit, notes: tuple[str, ...]) -> Line:
    kind = "a centre line" if widths is None else "a centre line with widths"
    widths = widths[:, 0] if widths is not None and widths.shape[1] == 1 else widths
    return Line(kind=kind, unit=unit, notes=notes, points=points, widths=widths)


def _unit(columns: Columns, role: str) -> tuple[str, float]:
    _, unit, name = columns[role]
    base, factor = UNITS.get(unit, ("", 1.0))
    if unit and (not base or (role in DEGREES and base != "deg")):
        known = "deg and rad" if role in DEGREES else "m, mm, cm, km, in, ft, yd, mi and px"
        raise InputError(
            f"column {name!r} has the unknown unit {unit!r}; the units are {known}, and track_columns can name one"
        )
    return base, factor


def _position_roles(values: dict[str, np.ndarray]) -> tuple[str, ...]:
    """Choose between x, y and degrees. Beside degrees, x and y may be the same places or an accelerometer's axes."""
    if not values.keys() >= {"x", "y"}:
        return DEGREES
    if values.keys() >= set(DEGREES):
        table = np.column_stack([values[role] for role in ("x", "y", *DEGREES)])
        table = table[np.isfinite(table).all(axis=1) & table[:, 2:].any(axis=1)]
        if len(table) > 2 and _in_degrees(table[:, 2:]):
            plane, globe = (np.hypot(*(pair - pair.mean(axis=0)).T) for pair in (table[:, :2], to_metres(table[:, 2:])))
            if not plane.any() or plane @ globe < _SAME_PLACES * np.linalg.norm(plane) * np.linalg.norm(globe):
                return DEGREES
    return "x", "y"


def _check_height(points: np.ndarray, z: np.ndarray, columns: Columns) -> None:
    """Refuse a road that lies in x and z. Games differ in which way z points, so it could be either mirror image."""
    across, up = np.ptp(points, axis=0)
    z = z[np.isfinite(z)]
    if len(z) and np.ptp(z) > max(1.5 * up, 0.15 * across):
        places = {columns["x"].position: "x", columns["z"].position: "y"}
        words = ",".join(places.get(position, "-") for position in range(max(places) + 1))
        raise InputError(
            f"y looks like the height, and games differ in which way z points; give track_columns={words}, or "
            f"{words.translate(str.maketrans('xy', 'yx'))} for the mirror image"
        )


def _in_degrees(points: np.ndarray) -> bool:
    size, middle = np.ptp(points, axis=0).max(), np.abs(points).max(axis=0)
    return bool(0 < size < _LARGEST_IN_DEGREES and 10 * size < middle.max() <= 360 and middle.min() <= 90)


def _placed(points: np.ndarray, base: str, named: bool) -> tuple[np.ndarray, Unit, tuple[str, ...]]:
    """Return the points with x or longitude first and y up, their unit, and notes."""
    if base == PIXELS:
        return points * [1, -1], "drawing", ("its y is in pixels, so it points down; track_columns changes that",)
    if base or not _in_degrees(points):
        return points, "degrees" if base == "deg" else "metres", ()
    could_be_latitude = np.abs(points).max(axis=0) <= 90
    if np.ptp(points, axis=0).max() > _SMALLEST_MODEL:
        raise InputError("the positions could be degrees or a small model; give track_columns: lon,lat, lat,lon or x,y")
    if could_be_latitude.all() and not named:
        raise InputError(
            "the positions look like degrees, and either column could be the latitude; "
            "give track_columns: lat,lon or lon,lat, or x,y for metres"
        )
    order = "longitude and latitude" if could_be_latitude[1] else "latitude and longitude"
    note = f"its positions are taken as {order} in degrees; track_columns changes that"
    return points if could_be_latitude[1] else points[:, ::-1], "degrees", (note,)
