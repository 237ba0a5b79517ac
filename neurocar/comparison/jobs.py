"""One run of a comparison."""

import contextlib
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from neurocar.comparison.entries import Entry, tested
from trainers import Champion, TrainConfig, Training
from trainers.environments.sources import Registration


class Delivery(NamedTuple):
    """A run that was trained elsewhere."""

    entry: Entry
    files: dict[str, bytes]  # its folder, by relative path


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
                result = training.run()
        if result.interrupted or result.champion is None:
            raise KeyboardInterrupt
        first = result.first_success
        entry = Entry(
            str(config.algo),
            config.seed,
            env_steps=result.env_steps,
            seconds=result.seconds,
            first_success_steps=first.env_steps if first else None,
            first_success_seconds=first.seconds if first else None,
            curve=[[row.env_steps, row.seconds, row.champion_return] for row in result.history],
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
