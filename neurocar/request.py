"""The command-line options that choose an environment and a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Request(NamedTuple):
    env: str | None = None
    preset: str | None = None
    algo: str | None = None
    track: str | None = None
    assignments: Sequence[str] = ()
    seed: int | None = None
    threads: int | None = None
    population: int | None = None
    generations: int | None = None
    max_steps: int | None = None
    max_seconds: float | None = None
    start_from: str | None = None
    out: Path | None = None
    resume: Path | None = None
