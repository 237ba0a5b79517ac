"""A tournament's result, and that result as a CSV file and as HTML. Names stay text in both."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from html import escape
from pathlib import Path

from neurocar.tournaments.entries import Refusal
from neurocar.tournaments.rules import Mode
from neurocar.tournaments.table import LEAST_POINTS, MOST_POINTS, Placing
from neurocar_base.text import printable

STANDINGS_FILE, REPORT_FILE = "standings.csv", "report.html"
HEADINGS = ("rank", "name", "points", "rating", "finished", "wins", "mean time", "mean distance")
_FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet would evaluate a cell that begins with one


@dataclass(frozen=True)
class Tournament:
    """The result of a tournament.

    Attributes:
        table: a row for each entry, the best first.
        refused: the entries that took no part, by name.
        mode: "time-trial" or "race".
        tracks: the tracks' names.
        rounds: how many rounds were driven on each track.
        out: the folder with standings.csv and report.html.
    """

    table: tuple[Placing, ...]
    refused: tuple[Refusal, ...]
    mode: Mode
    tracks: tuple[str, ...]
    rounds: int
    out: Path

    def as_data(self) -> dict[str, object]:
        """Return the result in JSON's types."""
        lists = {name: list(value) for name, value in asdict(self).items() if isinstance(value, tuple)}
        return {**lists, "mode": self.mode, "rounds": self.rounds, "out": str(self.out)}

    def cells(self) -> list[tuple[str, ...]]:
        """Return the table as text, with a cell for each of `HEADINGS`."""
        return [
            (
                str(row.rank),
                row.name,
                f"{row.points:.1f}",
                f"{row.rating:.1f} \N{PLUS-MINUS SIGN} {row.uncertainty:.1f}",
                f"{row.finishes} of {row.races}",
                str(row.wins),
                "-" if row.time is None else f"{row.time:.2f} s",
                f"{row.distance:.0f} m",
            )
            for row in self.table
        ]


def standings_csv(result: Tournament) -> str:
    """Return the text of standings.csv. A name that a spreadsheet would evaluate gets an apostrophe in front."""
    writer = csv.DictWriter(text := io.StringIO(), [field.name for field in fields(Placing)], lineterminator="\n")
    writer.writeheader()
    for row in result.table:
        writer.writerow(vars(row) | {"name": "'" * row.name.lstrip().startswith(_FORMULA_STARTS) + row.name})
    return text.getvalue()


def standings_html(result: Tournament, conditions: str, final: str) -> str:
    """Return the part of report.html above the player. `conditions` and `final` describe the rules and the final."""
    rows = [_row(cells, "td") for cells in result.cells()]
    scoring = (
        f"On each track in each round, a finisher gets {LEAST_POINTS} to {MOST_POINTS} points, by the share of the "
        f"others that it beats{', averaged over the races of its heat' * (result.mode == 'race')}. "
        "The rating estimates skill, with its standard deviation. All start at 25."
    )
    return "\n".join(
        [
            f'<section id="tournament"><p>{escape(printable(conditions))}</p>',
            f"<table><thead>{_row(HEADINGS, 'th')}</thead><tbody>",
            *rows,
            f"</tbody></table><p>{scoring}</p>",
            _list("Refused", [(row.name, row.reason) for row in result.refused]),
            _list("Notes", [(row.name, row.note) for row in result.table if row.note]),
            f"<h2>The final</h2><p>{escape(printable(final))}</p></section>\n",
        ]
    )


def _row(cells: Sequence[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _list(heading: str, items: Sequence[tuple[str, str]]) -> str:
    lines = "".join(f"<li><b>{escape(name)}</b>: {escape(text)}</li>" for name, text in items)
    return f"<h2>{heading}</h2><ul>{lines}</ul>" if items else ""
