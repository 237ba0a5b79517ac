"""One run of a comparison."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurocar.comparison.entries import RELIABLE, Entry, tested
from neurocar_base.errors import InputError
from trainers import Champion, Metrics, RunFolder, TrainConfig, Trained, Training, find_algorithm
from trainers.environments.sources import Registration

# To tell whether an algorithm has changed, the longest of these beginnings of a stored run is repeated.
_SHARE_REPEATED, _SECONDS_REPEATED, _GENERATIONS_REPEATED = 0.1, 1.0, 5
_TOLERANCE = 1e-4  # relative; for rounding


class Delivery(NamedTuple):
    """A run that was trained on a worker."""

    entry: Entry
    files: dict[str, bytes]  # its folder, by relative path


class _Progress:
    """How a run's champion improves."""

    def __init__(self, training: Training) -> None:
        self.curve: list[list[float]] = []
        self.reliable_steps: int | None = None
        self.reliable_seconds: float | None = None
        self._training = training

    def note_generation(self, row: Metrics) -> None:
        champion = self._training.champion
        if champion and not (self.curve and self.curve[-1][2] == row.champion_return):
            self.note(row.env_steps, row.seconds, champion)

    def note(self, steps: int, seconds: float, champion: Trained) -> None:
        self.curve.append([steps, seconds, champion.about["score"]])
        if self.reliable_steps is None and champion.about["success_rate"] >= RELIABLE:
            self.reliable_steps, self.reliable_seconds = steps, seconds


@dataclass(frozen=True)
class Job:
    """Trains and tests one seed of one algorithm. It holds everything that it needs, tracks included."""

    config: TrainConfig
    episodes: int
    registration: Registration
    start: Champion | None

    @contextlib.contextmanager
    def _training(self, config: TrainConfig, folder: Path | None = None) -> Iterator[Training]:
        with tempfile.TemporaryDirectory() as scratch:
            if self.start:
                self.start.save(start := Path(scratch, "start.npz"))
                config = config.replaced(start_from=start)
            with Training(None, config, folder) as training:
                yield training

    def repeats(self, run: RunFolder) -> bool | None:
        """Return whether this job's algorithm repeats the beginning of a stored run, which may have another seed.

        Return None if files are missing, if the clock has left no record, or if the seed does not decide its runs.
        """
        try:
            stored, recorded = run.read_config(), run.read_metrics()
        except InputError:
            return None
        is_agent = not find_algorithm(self.config.algo).has_population
        if not recorded or (is_agent and stored.max_seconds and not stored.pace):
            return None
        seconds = max(_SHARE_REPEATED * recorded[-1].seconds, _SECONDS_REPEATED)
        recorded = recorded[: max(sum(row.seconds <= seconds for row in recorded), _GENERATIONS_REPEATED)]
        config = self.config.replaced(seed=stored.seed, changes=stored.changes, pace=stored.pace, tensorboard=False)
        if stored.max_seconds:
            config = config.replaced(max_seconds=None, max_steps=None, generations=len(recorded))
        first = self._beginning(config, len(recorded))
        if _agree(first, recorded):
            return True
        return False if _agree(first, self._beginning(config, len(recorded))) else None

    def _beginning(self, config: TrainConfig, generations: int) -> list[Metrics]:
        """An algorithm that raises gives no rows. Its runs report the error."""
        with contextlib.suppress(Exception), self._training(config) as training:
            while len(training.history) < generations and not training.done:
                training.advance()
            return training.history
        return []

    def run(self, folder: Path) -> Entry:
        """Train into this folder, test the champion, and return the run's entry."""
        config = self.config
        with self._training(config, folder) as training:
            progress = _Progress(training)
            result = training.run(progress.note_generation)
        if result.interrupted or result.champion is None:
            raise KeyboardInterrupt
        progress.note(result.env_steps, result.seconds, result.champion)
        first = result.first_success
        entry = Entry(
            str(config.algo),
            config.seed,
            env_steps=result.env_steps,
            seconds=result.seconds,
            first_success_steps=first.env_steps if first else None,
            first_success_seconds=first.seconds if first else None,
            reliable_steps=progress.reliable_steps,
            reliable_seconds=progress.reliable_seconds,
            validations=config.evaluation.validations,
            curve=progress.curve,
        )
        with contextlib.closing(result.champion.env.single("test")) as env:
            return tested(entry, result.champion, env, self.episodes)

    def run_elsewhere(self) -> Delivery:
        """Run on a worker, which may share no disk with the caller, and return the run's files too."""
        self.registration.install()
        with tempfile.TemporaryDirectory() as scratch:
            entry = self.run(Path(scratch))
            files = [file for file in Path(scratch).rglob("[!.]*") if file.is_file()]
            return Delivery(entry, {file.relative_to(scratch).as_posix(): file.read_bytes() for file in files})


def _agree(first: list[Metrics], second: list[Metrics]) -> bool:
    a, b = ([(row.best_return, row.mean_return, row.diversity) for row in rows] for rows in (first, second))
    return len(a) == len(b) and np.allclose(a, b, rtol=_TOLERANCE, equal_nan=True)
