"""The files of a run. Each is replaced whole or appended to, so a killed run leaves them readable."""

import contextlib
import csv
import io
import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from neurocar_base.digests import digest
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, decode, free_path, read_bytes, remove_drafts, write_text, writing
from neurocar_base.locking import locked
from trainers.archive import State, load_archive, save_archive
from trainers.policies.champion import CHAMPION_FILE, Champion, load_champion
from trainers.run.metrics import Metrics
from trainers.run.versions import package_versions
from trainers.settings.config import TrainConfig
from trainers.settings.config_file import CONFIG_FILE, config_text, read_config, with_starts

_HALL_FILES = "generation-" + "[0-9]" * 6 + ".npz"
_METRICS_MB = 1024  # the largest metrics.csv that is read
_MOST_REPEATED = 16_000  # characters of options that each file of the hall of fame may hold for itself


class RunFolder:
    """Reads and writes a run folder; docs/files.md lists its files."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.config_file = self.path / CONFIG_FILE
        self.metrics_file = self.path / "metrics.csv"
        self.losses_file = self.path / "losses.csv"
        self.board_folder = self.path / "tensorboard"
        self.champion_file = self.path / CHAMPION_FILE
        self.checkpoint_file = self.path / "checkpoint.npz"
        self.versions_file = self.path / "versions.json"
        self.plot_files = self.path / "learning_curve.png", self.path / "lineage.png"
        self._hall = self.path / "hall_of_fame"
        self._metrics_size = 0
        self._shared_options: tuple[object, str | None] = (None, None)

    def _replaceable(self) -> list[Path]:
        """Return the files that a run writes under fixed names."""
        named = self.config_file, self.metrics_file, self.champion_file, self.checkpoint_file, self.versions_file
        return [*named, self.losses_file, *self.plot_files, *self.hall_of_fame().values()]

    def check_free(self) -> None:
        """Refuse a folder in which a new run would replace anything."""
        if taken := next((file for file in self._replaceable() if os.path.lexists(file)), None):
            advice = "choose another folder" + (", or resume it" if self.can_resume() else "")
            raise InputError(f"{self.path} already holds a run, or a {taken.name} of its own; {advice}")

    def can_resume(self) -> bool:
        """Return whether the folder has a run's settings, and either a checkpoint or no results to go with one."""
        if self.checkpoint_file.is_file():
            return self.config_file.is_file()
        # The first generation's row is written just before the first checkpoint.
        has_rows = self.metrics_file.is_file() and read_bytes(self.metrics_file, _METRICS_MB).count(b"\n") > 2
        return self.config_file.is_file() and not (has_rows or self.champion_file.exists() or self.hall_of_fame())

    def claimed(self) -> contextlib.AbstractContextManager[None]:
        """Return a context in which no other process can write to the folder."""
        return locked(self.path)

    def remove_drafts(self) -> None:
        """Clear away what a killed run left half written."""
        for file in [*self._replaceable(), self._hall / _HALL_FILES]:
            remove_drafts(file)

    def discard(self) -> None:
        """Delete the run, and nothing else."""
        self.remove_drafts()
        for file in self._replaceable():
            with writing(file):
                file.unlink(missing_ok=True)

    def read_config(self) -> TrainConfig:
        """Read the run's settings."""
        if not self.config_file.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no config.toml")
        return read_config(self.config_file)

    def write_config(self, config: TrainConfig, without: Collection[str] = ()) -> None:
        """Replace config.toml. Starting champions are named relative to the folder, so that it can be moved."""
        portable = with_starts(config, lambda name: Path(os.path.relpath(name, self.path)).as_posix())
        write_text(self.config_file, config_text(portable, without))

    def write_versions(self, generations: int) -> None:
        """Record the packages in use. If others made the first `generations`, those stay on record under "earlier"."""
        try:
            stored = dict(json.loads(self.versions_file.read_bytes()))
            earlier = list(stored.pop("earlier", ()))
        except (OSError, ValueError, TypeError):
            stored, earlier = {}, []
        if stored != package_versions():
            earlier += [{**stored, "until_generation": generations}] if stored else []
            record = {**package_versions(), **({"earlier": earlier} if earlier else {})}
            write_text(self.versions_file, json.dumps(record, indent=1) + "\n")

    def keep_track(self, name: str, text: str) -> str:
        """Store a track's file without replacing another, and return its path within the folder."""
        first = self.path / "tracks" / name
        with writing(first):
            first.parent.mkdir(exist_ok=True)
            path = free_path(first, unless=lambda file: file.is_file() and file.read_bytes() == text.encode())
        if not path.exists():
            write_text(path, text)
        return path.relative_to(self.path).as_posix()

    def keep_start(self, champion: Champion) -> str:
        """Keep a copy of a champion that a population starts from, and return its path."""
        first = self.path / "starts" / "1.npz"
        with writing(first):
            first.parent.mkdir(exist_ok=True)
        path = free_path(first, unless=lambda file: _holds(file, champion), spelling="{number}")
        if not path.exists():
            champion.save(path)
        return str(path)

    def keep_opponent(self, stem: str, champion: Champion) -> str:
        """Keep a copy of a champion that the run trains against, and return its path within the folder."""
        first = self.path / "opponents" / f"{stem}.npz"
        with writing(first):
            first.parent.mkdir(exist_ok=True)
        path = free_path(first, unless=lambda file: _holds(file, champion, with_about=True))
        if not path.exists():
            champion.save(path)
        return path.relative_to(self.path).as_posix()

    def read_checkpoint(self) -> State | None:
        """Read the checkpoint, which may have an earlier format. Return None if there is none."""
        return load_archive(self.checkpoint_file, "checkpoint") if self.checkpoint_file.exists() else None

    def write_checkpoint(self, state: State) -> None:
        """Replace the checkpoint."""
        save_archive(self.checkpoint_file, "checkpoint", state)

    def write_metrics(self, history: list[Metrics]) -> None:
        """Replace metrics.csv."""
        text = _csv([Metrics._fields, *history])
        write_text(self.metrics_file, text)
        self._metrics_size = len(text)

    def append_metrics(self, row: Metrics) -> None:
        """Add a generation to metrics.csv, whole or not at all."""
        text = _csv([row]).encode()
        with writing(self.metrics_file), self.metrics_file.open("ab", buffering=0) as file:
            if file.write(text) < len(text):
                file.truncate(self._metrics_size)
                raise OSError("the disk is full")
        self._metrics_size += len(text)

    def write_losses(self, rows: list[dict[str, float]]) -> None:
        """Replace losses.csv. A cell is empty where a round had no such figure."""
        names = list(dict.fromkeys(name for row in rows for name in row))
        write_text(self.losses_file, _csv([names, *([row.get(name) for name in names] for row in rows)]))

    def metrics_are_as_written(self) -> bool:
        """Return whether metrics.csv has the size that this object's writing gave it."""
        return self.metrics_file.is_file() and self.metrics_file.stat().st_size == self._metrics_size

    def read_metrics(self) -> list[Metrics]:
        """Read metrics.csv, which has a row for each generation."""
        rows = csv.DictReader(decode(read_bytes(self.metrics_file, _METRICS_MB)).splitlines())
        try:
            return [Metrics.of([row[name] for name in Metrics._fields]) for row in rows]
        except (KeyError, TypeError, ValueError, csv.Error) as error:
            raise InputError(f"{self.metrics_file} is damaged: {error}") from None

    def add_to_hall_of_fame(self, generation: int, champion: Champion) -> None:
        """Keep the champion as of this generation. A large track is stored once for all of them."""
        with writing(self._hall):
            self._hall.mkdir(exist_ok=True)
        options = champion.about.get("env_options", {})
        if self._shared_options[0] is not options:
            text = json.dumps(options)
            shared = self.keep_track(f"{digest(options)}.json", text) if len(text) > _MOST_REPEATED else None
            self._shared_options = options, shared
        about = champion.about.copy()
        if shared := self._shared_options[1]:
            del about["env_options"]
            about["env_options_file"] = shared
        Champion(champion.network, about).save(self._hall / f"generation-{generation:06d}.npz", durable=False)

    def hall_of_fame(self) -> dict[int, Path]:
        """Return the files of the champion as of the first generation and of every fifth, by generation."""
        return {int(file.stem[-6:]): file for file in sorted(self._hall.glob(_HALL_FILES))}

    def trim_hall_of_fame(self, generations: int) -> None:
        """Remove the entries of generations that were never saved, and are to be played again."""
        for generation, file in self.hall_of_fame().items():
            if generation > generations:
                with writing(file):
                    file.unlink()

    def read_champion(self) -> Champion:
        """Read the run's champion."""
        return load_champion(self.champion_file)

    def set_champion_aside(self, champion: Champion) -> Path:
        """Keep a champion that is about to be replaced, and return its new file."""
        path = free_path(self.path / "earlier-champion.npz", unless=lambda file: _holds(file, champion))
        champion.save(path)
        return path


def _holds(file: Path, champion: Champion, with_about: bool = False) -> bool:
    try:
        held = load_champion(file)
        return held.network.equals(champion.network) and (not with_about or held.about == champion.about)
    except InputError:
        return False


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
