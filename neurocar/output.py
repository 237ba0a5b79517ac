"""What the commands print. Users' text is never read as markup."""

import contextlib
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from rich.console import Console

from neurocar.scoring import Score

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def quoted(argument: object) -> str:
    """As it must be typed in a shell."""
    text = f"./{argument}" if str(argument).startswith("-") else str(argument)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def command_name() -> str:
    """How to call this program again: its full path, unless it is the one that the shell finds."""
    called, found = sys.argv[0], shutil.which("neurocar")
    if "UV_RUN_RECURSION_DEPTH" in os.environ:
        return "uv run neurocar"
    elsewhere = os.path.realpath(called) != os.path.realpath(found or "")
    return quoted(called) if elsewhere and os.path.basename(called).startswith("neurocar") else "neurocar"


@contextlib.contextmanager
def results(as_json: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields the function that reports a command's figures. With `as_json`, nothing else reaches stdout."""
    stdout = sys.stdout

    def report(figures: dict[str, Any]) -> None:
        if as_json:
            finite = {
                key: None if isinstance(value, float) and not math.isfinite(value) else value
                for key, value in figures.items()
            }
            print(json.dumps(finite), file=stdout, flush=True)

    with contextlib.redirect_stdout(sys.stderr if as_json else stdout):
        yield report


def say_if_scaled(env: Any) -> None:
    for track in getattr(env.unwrapped, "tracks", ()):
        if track.scale != 1 and env.unwrapped.config.track_scale is None:
            console.print(
                f"{printable(track.name)} is at model scale: enlarged {track.scale:g} times, to {track.length:,.0f} m."
            )


def score_in_words(score: Score) -> str:
    parts = [
        f"{round(score.success_rate * score.episodes)} of {score.episodes} succeeded",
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
        parts.append(f"no full lap, progress {score.progress:.0%}")
    if score.cars_passed is not None:
        parts.append(f"{score.cars_passed:.1f} cars passed")
    return ", ".join(parts)
