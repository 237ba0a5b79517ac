"""What the commands print. Users' text is never read as markup."""

import contextlib
import json
import logging
import math
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from neurocar.scoring import EpisodeResult, Score
from neurocar_base.text import printable

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(line: str, style: str | None = None) -> None:
    """Print a line that may hold users' text."""
    console.print(printable(line), style=style)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose cells may hold users' text."""
    table = Table(*(Column(Text(printable(heading))) for heading in headings), box=None, header_style="bold")
    table.pad_edge = False
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if console.is_terminal else 200).print(table)  # a log has no edge to wrap at


def quoted(argument: object) -> str:
    """Return an argument as it must be typed in a shell."""
    text = f"./{argument}" if str(argument).startswith("-") else str(argument)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def command_name() -> str:
    """Return the command that runs this program again: its full path, unless the shell finds it by name."""
    called, found = sys.argv[0], shutil.which("neurocar")
    if "UV_RUN_RECURSION_DEPTH" in os.environ:
        return "uv run neurocar"
    elsewhere = os.path.realpath(called) != os.path.realpath(found or "")
    return quoted(called) if elsewhere and os.path.basename(called).startswith("neurocar") else "neurocar"


class _Notices(logging.Handler):
    """Prints each of the library's notices once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._said:
            self._said.add(text)
            say(text)


@contextlib.contextmanager
def printing(as_json: bool = False) -> Iterator[Callable[[Mapping[str, object]], None]]:
    """Yield the function that reports a command's figures. With `as_json`, nothing else reaches stdout."""
    stdout = sys.stdout

    def report(figures: Mapping[str, object]) -> None:
        if as_json:
            print(json.dumps(_for_json(figures)), file=stdout, flush=True)

    log, notices = logging.getLogger("neurocar"), _Notices()
    log.addHandler(notices)
    try:
        with contextlib.redirect_stdout(sys.stderr if as_json else stdout):
            yield report
    finally:
        log.removeHandler(notices)


def _for_json(value: object) -> object:
    """Return a value as JSON's types. NaN and infinity, which JSON lacks, become None."""
    if isinstance(value, EpisodeResult):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: _for_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def score_in_words(score: Score) -> str:
    """Return the successes, the return and the lap time of a score, as part of a sentence."""
    parts = [
        f"{round(score.success_rate * score.episodes)} of {score.episodes} {score.success_means}",
        f"return {score.mean_return:.1f}",
    ]
    if score.lap_time:
        versus = (
            f" ({score.lap_time / score.reference_lap_time:.2f}x the reference lap of {score.reference_lap_time:.2f} s)"
            if score.reference_lap_time
            else ""
        )
        parts.append(f"lap time {score.lap_time:.2f} s{versus}")
    elif score.progress is not None:
        parts.append(
            f"{score.progress:.0%} of the way"
            if score.cars_passed is not None
            else f"no full lap, progress {score.progress:.0%}"
        )
    if score.cars_passed is not None:
        parts.append(f"{score.cars_passed:.1f} cars passed")
    if score.win_rate is not None:
        parts.append(f"{round(score.win_rate * score.episodes)} won")
    return ", ".join(parts)
