"""What `neurocar compare` prints."""

import sys

from neurocar.cli.output import print_table, say
from neurocar.comparison.summary import CHANCES, HEADINGS, READING, Comparison


def print_comparison(comparison: Comparison) -> None:
    """Print a comparison's tables, and where its files are. The exit status is 1 if a run failed."""
    print_table(HEADINGS, comparison.table())
    say(" ".join(READING))
    if chances := comparison.chances_table():
        say(CHANCES)
        print_table(chances[0], chances[1:])
    say(f"Wrote {comparison.out / 'report.html'} and {comparison.out / 'results.csv'}")
    if comparison.failed:
        count = f"{len(comparison.failed)} of {len(comparison.runs)}"
        print(f"error: {count} runs failed; the same command tries them again", file=sys.stderr)
        raise SystemExit(1)
