"""The comparison's table, and results.csv."""

import csv
import io
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from neurocar.comparison.entries import RELIABLE, Entry
from trainers.reports.statistics import Estimate, chance_of_beating, interquartile_mean

HEADINGS = (
    "driver",
    "reliable runs",
    "test return",
    "test success",
    "lap / reference",
    "reliable after, s",
    "reliable after, steps",
    "first success, s",
    "first success, steps",
)
READING = (
    f"A run is reliable if its champion succeeds in {RELIABLE:.0%} of the tests. 'Reliable after' is when it first "
    "did so in validation; 'first success' is any one episode, however lucky.",
    "Figures are interquartile means over the runs. A run that never gets there counts as the slowest, and is never "
    "dropped.",
    "Brackets are 95% bootstrap intervals. They show how far a figure could move with other training seeds. They do "
    "not show the spread of single runs, nor what other test scenarios, settings, budgets or tasks would give.",
    "Intervals that overlap do not show that two algorithms are equal. With under ten runs they are too narrow.",
)
CHANCES = (
    "The chance that a run of the row's algorithm has a higher test return than a run of the column's. It says how "
    "often, not by how much. Where the interval includes 50%, these runs do not rank the two."
)
_COLUMNS = [column.name for column in fields(Entry) if column.name not in ("curve", "trace")]
_NOT_RECORDED = "\N{EN DASH}"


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
        """Group the runs by algorithm. A label says so if its algorithm had other actions than the rest."""
        groups: dict[str, list[Entry]] = {}
        for entry in self.runs:
            groups.setdefault(entry.algo, []).append(entry)
        usual = self.baselines[0].actions
        others = {algo: {entry.actions for entry in group} - {usual, None} for algo, group in groups.items()}
        return {
            f"{algo} ({others[algo].pop()} actions)" if others[algo] else algo: group for algo, group in groups.items()
        }

    def _returns(self, group: list[Entry]) -> list[float | None]:
        """Return the runs' test returns. A run that failed has the random driver's."""
        return [self.baselines[0].mean_return if entry.error else entry.mean_return for entry in group]

    def table(self) -> list[tuple[str, ...]]:
        """Return a row of text under `HEADINGS` for each algorithm, driver and baseline."""
        rows = [self._summed_up(label, group) for label, group in self.by_algo().items()]
        for entry in [*self.drivers, *self.baselines]:
            drove = ("", "") if entry.mean_return is None else (f"{entry.mean_return:.1f}", f"{entry.success_rate:.0%}")
            lap = f"{entry.lap_ratio:.2f} ({entry.lap_time:.1f} s)" if entry.lap_ratio else ""
            rows.append((entry.algo, "", *drove, lap, "", "", "", ""))
        return rows

    def _summed_up(self, label: str, group: list[Entry]) -> tuple[str, ...]:
        failed = sum(entry.error is not None for entry in group)
        reliable = f"{sum(entry.success_rate >= RELIABLE for entry in group)} of {len(group)}"
        is_recorded = all(entry.validations or entry.error or entry.reliable_steps for entry in group)
        return (
            label,
            f"{reliable} ({failed} failed)" if failed else reliable,
            _estimate(self._returns(group), "{:.1f}".format),
            _estimate([entry.success_rate for entry in group], "{:.0%}".format),
            _estimate([entry.lap_ratio for entry in group], "{:.2f}".format) if self.baselines[0].actions else "",
            _estimate([entry.reliable_seconds for entry in group], _short_time) if is_recorded else _NOT_RECORDED,
            _estimate([entry.reliable_steps for entry in group], _short_count) if is_recorded else _NOT_RECORDED,
            _estimate([entry.first_success_seconds for entry in group], _short_time),
            _estimate([entry.first_success_steps for entry in group], _short_count),
        )

    @property
    def chances(self) -> dict[str, dict[str, Estimate]]:
        """`chances[a][b]`: how likely a run of `a` is to have a higher test return than a run of `b`."""
        returns = {label: np.array(self._returns(group), float) for label, group in self.by_algo().items()}
        return {
            label: {other: chance_of_beating(ours, theirs) for other, theirs in returns.items() if other != label}
            for label, ours in returns.items()
        }

    def chances_table(self) -> list[tuple[str, ...]]:
        """Return `chances` as text under a row of headings, or no rows for fewer than two algorithms."""
        chances = self.chances
        rows = [
            (label, *(_written(row[other], "{:.0%}".format) if other in row else "" for other in chances))
            for label, row in chances.items()
        ]
        return [("beats", *chances), *rows] if len(rows) > 1 else []

    def as_data(self) -> dict[str, object]:
        """Return the results as the plain data that `--json` prints."""
        groups = {"runs": self.runs, "baselines": self.baselines, "drivers": self.drivers}
        return {
            "title": self.title,
            "method": self.method,
            "out": str(self.out),
            **{
                name: [{column: getattr(entry, column) for column in _COLUMNS} for entry in entries]
                for name, entries in groups.items()
            },
            "chances": {a: {b: chance._asdict() for b, chance in row.items()} for a, row in self.chances.items()},
        }

    def csv(self) -> str:
        """Return the text of results.csv, with a row for each run, driver and baseline."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_COLUMNS)
        writer.writerows(
            [_as_text(getattr(entry, column)) for column in _COLUMNS]
            for entry in [*self.runs, *self.drivers, *self.baselines]
        )
        return text.getvalue()


def _as_text(value: object) -> object:
    """Spreadsheets run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def _short_count(count: float) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}k" if count >= 1e4 else f"{count:.0f}"


def _short_time(seconds: float) -> str:
    return f"{seconds:.3f}" if seconds < 0.1 else f"{seconds:.2f}" if seconds < 10 else f"{seconds:.1f}"


def _estimate(values: list[float | None], write: Callable[[float], str]) -> str:
    return _written(interquartile_mean([math.inf if value is None else value for value in values]), write)


def _written(estimate: Estimate, write: Callable[[float], str]) -> str:
    value, low, high = ("never" if math.isinf(number) else write(number) for number in estimate)
    return value if low == high else f"{value} [{low}, {high}]"
