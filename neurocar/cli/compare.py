"""What `neurocar compare` prints."""

import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from neurocar.cli.output import console, say
from neurocar.comparison.report import READING
from neurocar.comparison.summary import HEADINGS, Comparison
from neurocar_base.text import printable


def print_comparison(comparison: Comparison) -> None:
    """Its table, and where its files are. The exit status is 1 if a run failed."""
    table = Table(*HEADINGS, box=None, header_style="bold", pad_edge=False)
    for row in comparison.table():
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if console.is_terminal else 200).print(table)  # a log has no edge to wrap at
    say(READING)
    say(f"Wrote {comparison.out / 'report.html'} and {comparison.out / 'results.csv'}")
    if comparison.failed:
        count = f"{len(comparison.failed)} of {len(comparison.runs)}"
        print(f"error: {count} runs failed; the same command tries them again", file=sys.stderr)
        raise SystemExit(1)
