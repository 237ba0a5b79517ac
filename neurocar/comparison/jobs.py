"""One run of a comparison."""

import contextlib
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from neurocar.comparison.entries import RELIABLE, Entry, tested
from trainers import Champion, Metrics, TrainConfig, Trained, Training
from trainers.environments.sources import Registration


class Delivery(NamedTuple):
    """A run that was trained elsewhere."""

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

    def run(self, folder: Path) -> Entry:
        """Train into this folder, and test the champion."""
        with tempfile.TemporaryDirectory() as scratch:
            config = self.config
            if self.start:
                self.start.save(start := Path(scratch, "start.npz"))
                config = config.model_copy(update={"start_from": str(start)})
            with Training(None, config, folder) as training:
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
        """For a worker, which may share no disk with the caller, and may be lost and asked again."""
        self.registration.install()
        with tempfile.TemporaryDirectory() as scratch:
            entry = self.run(Path(scratch))
            files = [file for file in Path(scratch).rglob("[!.]*") if file.is_file()]
            return Delivery(entry, {file.relative_to(scratch).as_posix(): file.read_bytes() for file in files})
