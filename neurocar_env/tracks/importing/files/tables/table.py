"""Reads a table's header, units and numbers. It may hold a centre line, two borders, or cones."""

import itertools
import math
import re
from collections.abc import Sequence

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.files.tables import headers
from neurocar_env.tracks.importing.files.tables.columns import UNNAMED_COLUMNS, from_columns, from_unnamed
from neurocar_env.tracks.importing.files.tables.headers import BORDERS, DEGREES, UNITS, WIDTHS, Column, Columns
from neurocar_env.tracks.importing.files.tables.rows import NUMBER, Row, read_rows
from neurocar_env.tracks.importing.shapes import Shape

_HEADER_WITHIN = 200  # rows from the top
_CONE = re.compile(r"blue|yellow|orange|car.?start", re.IGNORECASE)
_SIDE = re.compile(r"left|right|inner|outer|^[bylr]$", re.IGNORECASE)
_EMPTY = ("", "nan", "na", "n/a", "null", "none")
_PAIRS = (("x", "y"), DEGREES, BORDERS[:2], BORDERS[2:])
_ASK = "say what they hold with track_columns, such as x,y,width or -,lat,lon"


def read_table(text: str, source: str, chosen: Sequence[str] | None = None, *, are_lengths: bool = False) -> Shape:
    """Return the shape in delimited text.

    Args:
        source: the file's name, for messages.
        chosen: the option `track_columns`.
        are_lengths: x and y are known to be lengths.
    """
    everything, delimiter = read_rows(text, source)
    header, above, rows = _parts(everything, source, strict=not chosen)
    if len(rows) < 2:
        raise InputError(f"{source}: too few points: a track needs 2 rows of numbers, and has {len(rows)}")
    if chosen:
        columns = headers.chosen_columns(chosen, max(len(row.cells) for row in rows))
        columns = _with_written_units(columns, [header, *above] if header else above[-2:])
    elif header:
        columns = _with_units_row(headers.named_columns(header.cells, source), above)
    else:
        _check_titles(above, rows, delimiter, source)
        if _cone_column(rows, {}) != 0:
            return from_unnamed(_unnamed_table(rows, source))
        columns = {"x": Column(1), "y": Column(2)}
    tags = None
    tag = columns["tag"].position if chosen and "tag" in columns else None if chosen else _cone_column(rows, columns)
    if tag is not None:
        names = [row.cells for row in (header, *above) if row]  # joined files repeat their header
        rows = [row for row in rows if row.cells not in names]
        tags = [row.cell(tag) for row in rows]
        columns = {role: column for role, column in columns.items() if role in ("x", "y", *DEGREES)}
    elif header and not chosen:
        headers.check_widths(columns, header.cells, f"{source}, line {header.number}")
    if "circuit" in columns:
        _check_one_circuit(rows, columns["circuit"].position, source)
    columns = _needed(columns)
    return from_columns(columns, _numbers(rows, columns, source), tags, are_lengths=are_lengths or bool(chosen))


def _parts(rows: list[Row], source: str, strict: bool) -> tuple[Row | None, list[Row], list[Row]]:
    """Return the header, the other rows of words (those under the header, if there is one), and the data."""
    header, start, fault = None, 0, None
    for index, row in enumerate(rows[:_HEADER_WITHIN]):
        if row.numbers() >= 2 and (header or row.numbers() == len(row.cells)):
            break
        place = f"{source}, line {row.number}"
        try:
            if row.numbers() < 2 and headers.has_positions(headers.named_columns(row.cells, place)):
                header, start = row, index + 1
        except InputError as error:
            fault = error
    if fault and strict and not header:
        raise fault

    def is_words(row: Row) -> bool:
        if row.is_comment or not row.numbers():
            return True
        return row.numbers() == 1 and not header and not (len(row.cells) > 1 and NUMBER.fullmatch(row.cells[0]))

    above = list(itertools.takewhile(is_words, rows[start:]))
    data = [row for row in rows[start + len(above) :] if not row.is_comment]
    # pandas numbers the columns that have no names.
    if not header and len(data) > 2 and data[0].cells == list(map(str, range(len(data[0].cells)))):
        data = data[1:] if not any(cell.lstrip("-").isdigit() for cell in data[1].cells + data[2].cells) else data
    return header, above, data


def _check_titles(above: list[Row], rows: list[Row], delimiter: str, source: str) -> None:
    """Refuse a header that is not understood, which could otherwise pass for a title."""
    count, gap = len(rows[0].cells), rows[1].number - rows[0].number
    for row in above:
        roles = headers.named_columns(row.cells, source).keys() - {"tag", "circuit"}
        is_prose = row.is_comment and (delimiter == " " or count == 2)
        fits = len(row.cells) == count and not row.numbers() and not is_prose
        is_near = row is above[-1] and rows[0].number - row.number <= gap
        is_terse = delimiter != " " and not any(" " in cell.lstrip("# ") for cell in row.cells)
        if len(roles) > 1 or (roles & {"x", "y"} and len(row.cells) > 1) or (fits and (is_near or is_terse)):
            raise InputError(
                f"{source}, line {row.number}: the header needs columns named x and y, in a known unit, and has "
                f"{', '.join(row.cells)!r:.80}; {_ASK}"
            )


def _unit_in(cell: str) -> str:
    return cell.strip("#()[] ").lower()


def _with_units_row(columns: Columns, under: list[Row]) -> Columns:
    """Return the columns with the units that a row under the header gives them."""
    positions = [column.position for role, column in columns.items() if role not in ("tag", "circuit", "z")]
    known = [row for row in under if any(_unit_in(row.cell(position)) in UNITS for position in positions)]
    # Without a known unit, the row just under the header still holds units if it has a word for each column.
    full = [row for row in under[:1] if not row.is_comment and all(row.cell(position) for position in positions)]
    for row in known[:1] or full:
        units = {role: _unit_in(row.cell(column.position)).strip("-") for role, column in columns.items()}
        stated = [role for role, unit in units.items() if unit not in (*_EMPTY, columns[role].name.lower())]
        return columns | {role: columns[role]._replace(unit=columns[role].unit or units[role]) for role in stated}
    return columns


def _with_written_units(columns: Columns, above: list[Row]) -> Columns:
    """Return the columns with the file's own units, where `track_columns` gives none."""
    result = dict(columns)
    for (role, column), row in itertools.product(columns.items(), above):
        cell = row.cell(column.position)
        unit = headers.written_unit(cell) or (_unit_in(cell) if row is not above[0] else "")
        if not column.unit and unit in UNITS and (UNITS[unit][0] == "deg") == (role in DEGREES):
            result[role] = column._replace(unit=unit)
    return result


def _cone_column(rows: list[Row], columns: Columns) -> int | None:
    """Return the position of the column of cone colours, or None if the table holds no cones."""
    sample = rows[:: len(rows) // 200 + 1]
    if "tag" in columns:
        position, _, name = columns["tag"]
        cells = [row.cell(position) for row in sample]
        if "cone" in name.lower() or np.mean([bool(_CONE.search(c) or _SIDE.search(c)) for c in cells]) > 0.9:
            return position
    for position in range(len(rows[0].cells)):
        if np.mean([bool(_CONE.search(row.cell(position))) for row in sample]) > 0.5:
            return position
    return None


def _needed(columns: Columns) -> Columns:
    """Return only the columns that will be used, so that the cells of the others may hold anything."""
    roles = set(WIDTHS).union(*(group for group in headers.POSITIONS if columns.keys() >= set(group)))
    if "x" in roles and "z" in columns and columns["z"].unit in ("", *UNITS):
        roles.add("z")
    return {role: column for role, column in columns.items() if role in roles}


def _unnamed_table(rows: list[Row], source: str) -> np.ndarray:
    number, _, cells = rows[0]
    if len(cells) not in UNNAMED_COLUMNS:
        raise InputError(f"{source}, line {number}: {len(cells)} columns need a header that names x and y; or {_ASK}")
    for row in rows:
        if len(row.cells) != len(cells):
            raise _wrong_length(row, len(cells), source)
    first = [row.cells[0] for row in rows]
    if len(cells) > 2 and first[0].isdigit() and first == [str(int(first[0]) + i) for i in range(len(rows))]:
        raise InputError(f"{source}: the first column could be x or a row number; {_ASK}")
    roles = ("x", "y", "column 3", "column 4")[: len(cells)]
    values = _numbers(rows, {role: Column(position) for position, role in enumerate(roles)}, source)
    return np.column_stack(list(values.values()))


def _wrong_length(row: Row, needed: int, source: str) -> InputError:
    return InputError(f"{source}, line {row.number}: expected {needed} numbers, found {', '.join(row.cells)!r:.60}")


def _check_one_circuit(rows: list[Row], position: int, source: str) -> None:
    for row in rows:
        if row.cell(position) != rows[0].cell(position):
            raise InputError(f"{source}, line {row.number}: a second circuit starts; a file holds one")


def _numbers(rows: list[Row], columns: Columns, source: str) -> dict[str, np.ndarray]:
    """Return the values of each role. They are NaN in rows with no position, such as a logger's between fixes."""
    # A comma is a decimal mark only if no cell uses a point as one: otherwise "1,234" could be either.
    decimal_comma = not any("." in row.cell(column.position) for row in rows for column in columns.values())
    pairs = [pair for pair in _PAIRS if pair[0] in columns]
    table = np.full((len(rows), len(columns)), math.nan)
    for index, row in enumerate(rows):
        for place, (role, column) in enumerate(columns.items()):
            cell = row.cell(column.position).replace("\u2212", "-")
            try:
                value = float(cell.replace(",", ".") if decimal_comma else cell)
            except ValueError:
                value = math.nan
            if not math.isfinite(value):
                empty = [p for p in pairs if all(row.cell(columns[r].position).lower() in _EMPTY for r in p)]
                if role == "z" or empty == pairs or any(role in pair for pair in empty):
                    continue
                if column.position >= len(row.cells):
                    raise _wrong_length(row, 1 + max(other.position for other in columns.values()), source)
                hint = "; use one decimal mark and no thousands separator" if NUMBER.fullmatch(cell) else ""
                raise InputError(f"{source}, line {row.number}: {role} is {cell!r:.40}, not a number{hint}")
            if role in WIDTHS and (value < 0 or (value == 0 and role == "width")):
                raise InputError(f"{source}, line {row.number}: the width {cell} is {'negative' if value else 'zero'}")
            table[index, place] = value
    return dict(zip(columns, table.T, strict=True))
