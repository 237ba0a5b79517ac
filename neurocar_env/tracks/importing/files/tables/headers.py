"""Gives columns their roles, such as x or width, from a table's header or from `track_columns`."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from neurocar_base.errors import InputError

BORDERS = ("left x", "left y", "right x", "right y")
WIDTHS = ("width", "right", "left")
DEGREES = ("longitude", "latitude")
POSITIONS = (("x", "y"), DEGREES, BORDERS)  # each is enough to place a road
PIXELS = "px"

_LENGTHS = {
    "m meter meters metre metres": 1.0,
    "mm millimeters millimetres": 0.001,
    "cm centimeters centimetres": 0.01,
    "km kilometers kilometres": 1000.0,
    "in inch inches": 0.0254,
    "ft foot feet": 0.3048,
    "yd yds yard yards": 0.9144,
    "mi mile miles": 1609.344,
}
_ANGLES = {"deg degree degrees dd \u00b0": 1.0, "rad radians": 180 / math.pi, "semicircles": 180 / 2**31}
_PIXELS = {"px pix pixel pixels": 1.0}
# For each spelling, the unit that it is converted to and the factor.
UNITS = {
    name: (base, factor)
    for base, spellings in (("m", _LENGTHS), ("deg", _ANGLES), (PIXELS, _PIXELS))
    for names, factor in spellings.items()
    for name in names.split()
}
_FILLER = re.compile(
    "pos|position|cent(er|re)(line)?|coord(inate)?s?|ref|tr|track|line|world|global|local|map|loc|location|point"
    "|waypoint|wp|pose|car|vehicle|cone|gps|gnss|utm|wgs|decimal|border|bound|boundary|edge|side"
)
_NAMES = {
    "x": "x, east, easting, px, posx, xpos, xcoord",
    "y": "y, north, northing, py, posy, ypos, ycoord",
    "z": "z, pz, posz, zpos, zcoord",
    "longitude": "lon, lng, long, longitude",
    "latitude": "lat, latitude",
    "width": "w, width, total width, road width, total w, trackwidth, roadwidth",
    "right": "right, right w, right width, r w, r width, wr, rightwidth, widthright",
    "left": "left, left w, left width, l w, l width, wl, leftwidth, widthleft",
    "left x": "left x, l x, lx, xl, leftx, xleft, inner x, inside x, innerx, left lon, left longitude",
    "left y": "left y, l y, ly, yl, lefty, yleft, inner y, inside y, innery, left lat, left latitude",
    "right x": "right x, r x, rx, xr, rightx, xright, outer x, outside x, out x, outerx, right lon, right longitude",
    "right y": "right y, r y, ry, yr, righty, yright, outer y, outside y, out y, outery, right lat, right latitude",
    "circuit": "circuit, circuit name, circuit id",
    "tag": "tag, type, color, colour, class, label, kind, category",
}
_ROLES = {frozenset(name.split()): role for role, names in _NAMES.items() for name in names.split(",")}
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


class Column(NamedTuple):
    """Where a column is in a table, with its unit and its name."""

    position: int
    unit: str = ""  # as written, in lower case; it may be none of `UNITS`
    name: str = ""


Columns = dict[str, Column]  # by role


def _words(text: str) -> list[str]:
    return re.findall("[a-z]+|\u00b0", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", text).lower())


def _meaning(cell: str, in_is_inner: bool) -> tuple[str | None, str, int]:
    """Return a name's role, its unit, and a rank that is lower for a plainer name."""
    words = ["inner" if word == "in" and in_is_inner else word for word in _words(_BRACKETED.sub(" ", cell))]
    unit = ""
    for inside in _BRACKETED.findall(cell):
        said = [word for word in _words(inside) if not _FILLER.fullmatch(word)]
        if frozenset(said) in _ROLES and not words:
            words = said
        else:
            unit = " ".join(said)
    if len(words) > 1 and (units := [word for word in words if word in UNITS]):
        unit = unit or units[-1]
        words.remove(units[-1])
    core = frozenset(word for word in words if not _FILLER.fullmatch(word))
    role = _ROLES.get(core) or ("tag" if words in (["cone"], ["side"]) else None)
    if role in BORDERS and core & {"lon", "longitude", "lat", "latitude"}:
        unit = unit or "deg"
    indirect = len(words) - len(core) + bool(core & {"px", "py", "pz"})
    return role, unit, indirect + 10 * bool(unit and unit not in UNITS)


def named_columns(cells: Sequence[str], place: str) -> Columns:
    """Return the columns to which a row of names gives a role. Of two with one role, the plainer name wins."""
    in_is_inner = any("out" in _words(cell) for cell in cells)
    columns: Columns = {}
    ranks: dict[str, int] = {}
    for position, cell in enumerate(cells):
        role, unit, rank = _meaning(cell, in_is_inner)
        if role is None:
            continue
        # A logger with two receivers names the position twice, and either will do.
        if rank == ranks.get(role) and role in ("x", "y", *WIDTHS):
            raise InputError(f"{place}: two columns are named {role}; track_columns says which to read")
        if rank < ranks.get(role, math.inf):
            columns[role], ranks[role] = Column(position, unit, cell), rank
    return columns


def has_positions(columns: Columns) -> bool:
    """Return whether the columns give positions: x and y, degrees, or both borders."""
    return any(columns.keys() >= set(roles) for roles in POSITIONS)


def check_widths(columns: Columns, cells: Sequence[str], place: str) -> None:
    """Raise InputError if a header has a width that would be ignored."""
    used = {column.position for column in columns.values()}
    for position, cell in enumerate(cells):
        if position not in used and position > min(used) and "width" in _words(cell):
            raise InputError(
                f"{place}: column {cell!r} is unclear; name it width, right_width or left_width, or give track_columns"
            )
    if ("left" in columns) != ("right" in columns):
        raise InputError(f"{place}: a width is given for one side only; give both, or a total")


def chosen_columns(names: Sequence[str], count: int) -> Columns:
    """Return the columns that `track_columns` names, in a file with `count` columns."""
    columns = named_columns(names, "track_columns")
    columns.pop("z", None)
    if not has_positions(columns):
        raise InputError("track_columns must name x and y, lon and lat, or left_x, left_y, right_x and right_y")
    check_widths(columns, names, "track_columns")
    if len(names) > count:
        raise InputError(f"track_columns names {len(names)} columns, and the file has {count}")
    return columns


def written_unit(name: str) -> str:
    """Return the known unit in a column's name, or an empty string."""
    unit = _meaning(name, in_is_inner=False)[1]
    return unit if unit in UNITS else ""
