"""What `neurocar compare` prints."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from neurocar.cli.output import console, say
from neurocar.comparison.summary import CHANCES, HEADINGS, READING, Comparison
from neurocar_base.text import printable


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*(Column(Text(printable(heading))) for heading in headings), box=None, header_style="bold")
    table.pad_edge = False
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if console.is_terminal else 200).print(table)  # a log has no edge to wrap at


def print_comparison(comparison: Comparison) -> None:
    """Print a comparison's tables, and where its files are. The exit status is 1 if a run failed."""
    _print_table(HEADINGS, comparison.table())
    say(" ".join(READING))
    if chances := comparison.chances_table():
        say(CHANCES)
        _print_table(chances[0], chances[1:])
    say(f"Wrote {comparison.out / 'report.html'} and {comparison.out / 'results.csv'}")
    if comparison.failed:
        count = f"{len(comparison.failed)} of {len(comparison.runs)}"
        print(f"error: {count} runs failed; the same command tries them again", file=sys.stderr)
        raise SystemExit(1)
