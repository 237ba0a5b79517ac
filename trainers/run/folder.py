"""The files of a run. Each is replaced whole or appended to, so a killed run leaves them readable."""

import csv
import io
import itertools
import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path

import filelock

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, decode, read_bytes, remove_drafts, write_text
from trainers.archive import State, load_archive, save_archive
from trainers.policies.champion import CHAMPION_FILE, Champion, load_champion
from trainers.run.config import TrainConfig
from trainers.run.config_file import CONFIG_FILE, config_text, read_config, with_starts
from trainers.run.metrics import Metrics
from trainers.run.versions import package_versions


class RunFolder:
    """Reads and writes a run folder; docs/files.md lists its files."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.config_file = self.path / CONFIG_FILE
        self.metrics_file = self.path / "metrics.csv"
        self.champion_file = self.path / CHAMPION_FILE
        self.checkpoint_file = self.path / "checkpoint.npz"
        self._lock = filelock.FileLock(self.path / ".lock", blocking=False, thread_local=False)

    def check_free(self) -> None:
        """Refuse a folder that holds a run."""
        if any(
            file.exists() for file in (self.config_file, self.metrics_file, self.champion_file, self.checkpoint_file)
        ):
            raise InputError(f"{self.path} already holds a run; choose another folder, or resume it")

    def claim(self, *, fresh: bool) -> None:
        """Become the only process that writes here."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"another process is writing to {self.path}") from None
        except OSError as error:
            raise InputError(f"cannot use {self.path} as a run folder: {error.strerror}") from None
        if fresh:
            self.check_free()
        else:
            remove_drafts(self.path)

    def release(self) -> None:
        """Let others write here again."""
        self._lock.release()

    def read_config(self) -> TrainConfig:
        """The run's settings."""
        if not self.config_file.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no config.toml")
        return read_config(self.config_file)

    def write_config(self, config: TrainConfig, without: Collection[str] = ()) -> None:
        """Champions that the run starts from are named relative to the folder, so that it can be moved."""
        portable = with_starts(config, lambda name: Path(os.path.relpath(name, self.path)).as_posix())
        write_text(self.config_file, config_text(portable, without))

    def write_versions(self) -> None:
        """Record the packages that the run is using."""
        write_text(self.path / "versions.json", json.dumps(package_versions(), indent=1) + "\n")

    def keep_track(self, name: str, text: str) -> str:
        """Keep a file of the environment's, and return its path within the folder. No other file is replaced."""
        first = self.path / "tracks" / name
        first.parent.mkdir(exist_ok=True)
        others = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
        path = next(
            one for one in itertools.chain([first], others) if not one.exists() or one.read_bytes() == text.encode()
        )
        if not path.exists():
            write_text(path, text)
        return path.relative_to(self.path).as_posix()

    def keep_start(self, champion: Champion) -> str:
        """Keep a copy of a champion that a population starts from, and return its path."""
        folder = self.path / "starts"
        folder.mkdir(exist_ok=True)
        champion.save(path := folder / f"{len(list(folder.iterdir())) + 1}.npz")
        return str(path)

    def read_checkpoint(self) -> State | None:
        """What resuming needs, if it has been saved."""
        return load_archive(self.checkpoint_file, "checkpoint") if self.checkpoint_file.exists() else None

    def write_checkpoint(self, state: State) -> None:
        """Replace the checkpoint."""
        save_archive(self.checkpoint_file, "checkpoint", state)

    def write_metrics(self, history: list[Metrics]) -> None:
        """Replace metrics.csv."""
        write_text(self.metrics_file, _csv([Metrics._fields, *history]))

    def append_metrics(self, row: Metrics) -> None:
        """Add a generation to metrics.csv."""
        with self.metrics_file.open("a", newline="") as file:
            file.write(_csv([row]))

    def read_metrics(self) -> list[Metrics]:
        """A row for each generation."""
        rows = csv.DictReader(decode(read_bytes(self.metrics_file, limit_mb=1024)).splitlines())
        try:
            return [Metrics.of([row[name] for name in Metrics._fields]) for row in rows]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self.metrics_file} is damaged: {error}") from None

    def add_to_hall_of_fame(self, generation: int, champion: Champion) -> None:
        """Keep the champion as of this generation."""
        (self.path / "hall_of_fame").mkdir(exist_ok=True)
        champion.save(self.path / "hall_of_fame" / f"generation-{generation:06d}.npz", durable=False)

    def hall_of_fame(self) -> dict[int, Path]:
        """The champion as of every fifth generation."""
        files = sorted((self.path / "hall_of_fame").glob("generation-" + "[0-9]" * 6 + ".npz"))
        return {int(file.stem[-6:]): file for file in files}

    def read_champion(self) -> Champion:
        """The run's best network."""
        return load_champion(self.champion_file)


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
