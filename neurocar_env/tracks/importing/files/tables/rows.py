"""Splits delimited text into rows and cells, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from neurocar_base.errors import InputError
from neurocar_env.tracks.track import MAX_POINTS

NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")


class Row(NamedTuple):
    """A line of text that is not blank, without the empty cells at its end."""

    number: int
    is_comment: bool
    cells: list[str]

    def cell(self, position: int) -> str:
        """Return the cell at a position, or an empty string beyond the row's end."""
        return self.cells[position] if position < len(self.cells) else ""

    def numbers(self) -> int:
        """Return the count of cells that are numbers."""
        return 0 if self.is_comment else sum(bool(NUMBER.fullmatch(cell)) for cell in self.cells)


def read_rows(text: str, source: str) -> tuple[list[Row], str]:
    """Return the rows of a text, and the separator between their cells."""
    if "\0" in text:
        raise InputError(f"{source} is not UTF-8 text; save it as CSV (UTF-8)")
    lines = text.splitlines()
    if len(lines) > 2 * MAX_POINTS:
        raise InputError(f"{source} has {len(lines):,} lines; the limit is {MAX_POINTS:,} points")
    delimiter = _delimiter(lines)
    return list(_split(lines, delimiter, source)), delimiter


def _delimiter(lines: list[str]) -> str:
    """Return the separator that splits most of the last rows into numbers."""
    sample = [line for line in lines[-400:] if line.strip() and not line.lstrip().startswith("#")][-20:]

    def score(delimiter: str) -> int:
        rows = ([cell.strip(" \t\"'") for cell in line.split(delimiter)] for line in sample)
        return sum(sum(bool(NUMBER.fullmatch(cell)) for cell in row) >= 2 for row in rows)

    scores = {delimiter: score(delimiter) for delimiter in ";\t|, "}
    # "1,5 2,5 3,5" splits at its commas too, but into cells with spaces in them.
    if scores[" "] == scores[","] and not any(", " in line or " ," in line for line in sample):
        scores[","] -= 1
    return max(scores, key=lambda delimiter: scores[delimiter]) if any(scores.values()) else ","


def _split(lines: list[str], delimiter: str, source: str) -> Iterator[Row]:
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
            if delimiter == " ":
                cells = _with_units(cells[1:] if cells[0] == "#" else cells)
            yield Row(number, is_comment, cells)


def _with_units(cells: list[str]) -> list[str]:
    """Join a unit to its name again, since "x (ft)" is one cell even where spaces separate cells."""
    joined: list[str] = []
    for cell in cells:
        if joined and cell.startswith(("(", "[")):
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return joined
