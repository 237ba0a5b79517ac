"""The comparison's table, and results.csv."""

import csv
import io
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

from neurocar.comparison.entries import Entry
from trainers import interquartile_mean

HEADINGS = (
    "driver",
    "runs that succeed",
    "test return",
    "test success",
    "first success, s",
    "first success, steps",
    "lap / reference",
)


@dataclass(frozen=True)
class Comparison:
    """The results of `compare`.

    Attributes:
        title: who was compared, and where.
        method: the budgets and tests, in words.
        runs: an entry for each seed of each algorithm.
        baselines: the random driver and, for cars, the rule-based driver and the reference lap.
        drivers: an entry for each ready-made driver.
        out: the folder that holds the report.
    """

    title: str
    method: str
    runs: list[Entry]
    baselines: list[Entry]
    drivers: list[Entry]
    out: Path

    @property
    def failed(self) -> list[Entry]:
        """The runs that ended with an error."""
        return [entry for entry in self.runs if entry.error]

    def by_algo(self) -> dict[str, list[Entry]]:
        """Keyed by a label that says if an algorithm had other actions than the rest."""
        groups: dict[str, list[Entry]] = {}
        for entry in self.runs:
            groups.setdefault(entry.algo, []).append(entry)
        usual = self.baselines[0].actions
        others = {algo: {entry.actions for entry in group} - {usual, None} for algo, group in groups.items()}
        return {
            f"{algo} ({others[algo].pop()} actions)" if others[algo] else algo: group for algo, group in groups.items()
        }

    def table(self) -> list[tuple[str, ...]]:
        """A run that failed counts as one that never succeeded, with the random driver's return."""
        rows: list[tuple[str, ...]] = []
        for label, group in self.by_algo().items():
            failed = sum(entry.error is not None for entry in group)
            floor = self.baselines[0].mean_return
            rows.append(
                (
                    label,
                    f"{sum(entry.success_rate > 0 for entry in group)} of {len(group)}"
                    + (f" ({failed} failed)" if failed else ""),
                    _estimate([floor if entry.error else entry.mean_return for entry in group], "{:.1f}".format),
                    _estimate([entry.success_rate for entry in group], "{:.0%}".format),
                    _estimate([entry.first_success_seconds for entry in group], "{:.3f}".format),
                    _estimate([entry.first_success_steps for entry in group], _short_count),
                    _estimate([entry.lap_ratio for entry in group], "{:.2f}".format)
                    if self.baselines[0].actions
                    else "",
                )
            )
        for entry in [*self.drivers, *self.baselines]:
            drove = (
                (f"{entry.mean_return:.1f}", f"{entry.success_rate:.0%}") if entry.mean_return is not None else ("", "")
            )
            rows.append(
                (
                    entry.algo,
                    "",
                    *drove,
                    "",
                    "",
                    f"{entry.lap_ratio:.2f} ({entry.lap_time:.1f} s)" if entry.lap_ratio else "",
                )
            )
        return rows

    def csv(self) -> str:
        """The text of results.csv: a row for each run, driver and baseline."""
        columns = [column.name for column in fields(Entry) if column.name not in ("curve", "trace")]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(
            [_as_text(getattr(entry, column)) for column in columns]
            for entry in [*self.runs, *self.drivers, *self.baselines]
        )
        return text.getvalue()


def _as_text(value: object) -> object:
    """Spreadsheets run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def _short_count(count: float) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}k" if count >= 1e4 else f"{count:.0f}"


def _estimate(values: list[float | None], write: Callable[[float], str]) -> str:
    estimate = interquartile_mean([math.inf if value is None else value for value in values])
    value, low, high = ("never" if math.isinf(number) else write(number) for number in estimate)
    return value if low == high else f"{value} [{low}, {high}]"
