"""Columns of a centre line from delimited text, as people and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Iterator

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.formats.columns import UNNAMED_COLUMNS
from neurocar_env.tracks.track import MAX_POINTS

_UNITS = {"mm": 0.001, "cm": 0.01, "km": 1000.0, "ft": 0.3048, "feet": 0.3048}
_FILLER = {"m", "meters", "metres", "deg", "pos", "position", "center", "centre", "coord", "ref", "tr", "track"}
_NAMES = {
    "x": ("x", "east", "easting"),
    "y": ("y", "north", "northing"),
    "longitude": ("lon", "lng", "long", "longitude"),
    "latitude": ("lat", "latitude"),
    "width": ("w", "width", "total width", "road width", "total w"),
    "right": ("right", "right w", "right width", "r w", "wr", "rightwidth", "widthright"),
    "left": ("left", "left w", "left width", "l w", "wl", "leftwidth", "widthleft"),
    "circuit": ("circuit", "circuit name", "circuit id"),
}
_ROLES = {frozenset(name.split()): role for role, names in _NAMES.items() for name in names}
_NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")

Columns = dict[str, tuple[int, float]]  # role: position, and metres per unit


def read_table(text: str, source: str) -> dict[str, np.ndarray]:
    """Arrays by role: x and y (or longitude and latitude), and width or right and left if present."""
    if "\0" in text:
        raise InputError(f"{source} is not UTF-8 text; save it as CSV (UTF-8)")
    lines = text.splitlines()
    if len(lines) > 2 * MAX_POINTS:
        raise InputError(f"{source} has {len(lines):,} lines; the limit is {MAX_POINTS:,} points")
    delimiter = _delimiter(lines)
    columns: Columns = {}
    rows: list[tuple[int, list[str]]] = []
    for number, is_comment, cells in _split(lines, delimiter, source):
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) if not rows else 0
        # Above the data, a row that is mostly words is a title or the header.
        if not is_comment and (rows or numbers >= 2 or (numbers and columns)):
            rows.append((number, cells))
        elif not rows:
            columns = _named_columns(cells, f"{source}, line {number}") or columns
            if not is_comment and not columns and len(cells) > 1 and _NUMBER.fullmatch(cells[0]):
                rows.append((number, cells))
    if len(rows) < 2:
        raise InputError(f"{source}: too few points: a track needs 2 rows of numbers, and has {len(rows)}")
    _check_row_lengths(rows, columns, source)
    columns = columns or _unnamed_columns(rows, source)
    _check_one_circuit(rows, columns, source)
    return _numbers(rows, columns, source)


def _delimiter(lines: list[str]) -> str:
    """The separator that splits most of the last rows into numbers."""
    sample = [line for line in lines[-400:] if line.strip() and not line.lstrip().startswith("#")][-20:]

    def score(delimiter: str) -> int:
        rows = ([cell.strip(" \t\"'") for cell in line.split(delimiter)] for line in sample)
        return sum(sum(bool(_NUMBER.fullmatch(cell)) for cell in row) >= 2 for row in rows)

    scores = {delimiter: score(delimiter) for delimiter in ";\t|, "}
    # "1,5 2,5 3,5" splits at its commas too, but into cells with spaces in them.
    if scores[" "] == scores[","] and not any(", " in line or " ," in line for line in sample):
        scores[","] -= 1
    return max(scores, key=lambda delimiter: scores[delimiter]) if any(scores.values()) else ","


def _split(lines: list[str], delimiter: str, source: str) -> Iterator[tuple[int, bool, list[str]]]:
    for number, line in enumerate(lines, 1):
        line = line.strip() if delimiter == " " else line
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
        except csv.Error as error:
            raise InputError(f"{source}, line {number}: {error}") from None
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            is_comment = cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(cells[0])
            yield number, is_comment, cells[1:] if cells[0] == "#" and delimiter == " " else cells


def _named_columns(cells: list[str], place: str) -> Columns:
    """The columns that a header names; none if the row is not a header."""
    columns: Columns = {}
    for position, cell in enumerate(cells):
        words = set(re.findall(r"[a-z]+", cell.lower()))
        role = _ROLES.get(frozenset(words - _FILLER - set(_UNITS)))
        if role in columns:
            raise InputError(f"{place}: two columns are named {role}")
        if role:
            columns[role] = position, next((_UNITS[word] for word in words if word in _UNITS), 1.0)
        elif columns and "width" in words:
            raise InputError(f"{place}: column {cell!r} is unclear; name it width, right_width or left_width")
    if not ({"x", "y"} <= columns.keys() or {"longitude", "latitude"} <= columns.keys()):
        if len(columns) > 1 or (columns.keys() & {"x", "y"} and len(cells) > 1):
            raise InputError(f"{place}: the header needs columns named x and y")
        return {}
    if ("left" in columns) != ("right" in columns):
        raise InputError(f"{place}: a width is given for one side only; give both, or a total")
    return columns


def _unnamed_columns(rows: list[tuple[int, list[str]]], source: str) -> Columns:
    number, cells = rows[0]
    if len(cells) not in UNNAMED_COLUMNS:
        raise InputError(f"{source}, line {number}: {len(cells)} columns need a header that names x and y")
    first = [row[0] for _, row in rows]
    if len(cells) > 2 and first[0].isdigit() and first == [str(int(first[0]) + i) for i in range(len(rows))]:
        raise InputError(f"{source}: the first column could be x or a row number; add a header that names x and y")
    return {role: (position, 1.0) for position, role in enumerate(UNNAMED_COLUMNS[len(cells)])}


def _check_row_lengths(rows: list[tuple[int, list[str]]], columns: Columns, source: str) -> None:
    needed = 1 + max(position for position, _ in columns.values()) if columns else len(rows[0][1])
    for number, cells in rows:
        if len(cells) < needed or (not columns and len(cells) > needed):
            raise InputError(f"{source}, line {number}: expected {needed} numbers, found {', '.join(cells)!r:.60}")


def _check_one_circuit(rows: list[tuple[int, list[str]]], columns: Columns, source: str) -> None:
    if "circuit" in columns:
        position, _ = columns.pop("circuit")
        for number, cells in rows:
            if cells[position] != rows[0][1][position]:
                raise InputError(f"{source}, line {number}: a second circuit starts; a file holds one")


def _numbers(rows: list[tuple[int, list[str]]], columns: Columns, source: str) -> dict[str, np.ndarray]:
    # A comma is a decimal mark only if no cell uses a point as one: otherwise "1,234" could be either.
    positions = [position for position, _ in columns.values()]
    decimal_comma = not any("." in cells[position] for _, cells in rows for position in positions)
    table = np.empty((len(rows), len(columns)))
    for index, (number, cells) in enumerate(rows):
        for column, (role, (position, unit)) in enumerate(columns.items()):
            cell = cells[position].replace("\u2212", "-")
            try:
                value = float(cell.replace(",", ".") if decimal_comma else cell)
            except ValueError:
                value = math.nan
            if not math.isfinite(value):
                hint = "; use one decimal mark and no thousands separator" if _NUMBER.fullmatch(cell) else ""
                raise InputError(f"{source}, line {number}: {role} is {cell!r:.40}, not a number{hint}")
            if role in ("width", "left", "right") and (value < 0 or (value == 0 and role == "width")):
                raise InputError(f"{source}, line {number}: the width {cell} is {'negative' if value else 'zero'}")
            table[index, column] = value * unit
    return dict(zip(columns, table.T, strict=True))
