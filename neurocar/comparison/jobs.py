"""One run of a comparison, and its stored result."""

import contextlib
import json
import re
import shutil
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from neurocar.comparison.entries import Entry, tested
from neurocar_base.errors import InputError
from neurocar_base.files import decode, read_bytes, write_text
from trainers import RunFolder, TrainConfig, Training, configured
from trainers.environments.sources import Registration
from trainers.run.config_file import config_text, parse_config

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Job:
    """Trains and tests one seed of one algorithm, in any process."""

    config: TrainConfig
    episodes: int
    root: Path
    registration: Registration

    @property
    def folder(self) -> Path:
        """Its run folder."""
        algo = self.config.algo
        name = algo if algo.isalnum() else f"{re.sub(r'[^A-Za-z0-9]', '-', algo)[:60]}-{zlib.crc32(algo.encode()):08x}"
        return self.root / "runs" / f"{name}-{self.config.seed}"

    def kept(self) -> Entry | None:
        """The result of an earlier call, if this run was finished then."""
        file = self.folder / "result.json"
        if not file.exists():
            return None
        try:
            stored = json.loads(decode(read_bytes(file, limit_mb=256)))
            config, _ = parse_config(stored["settings"]["config"], file)
            config = configured(config.model_copy(update={"algo": self.config.algo, "env": self.config.env}), {})
            same = config == self.config and stored["settings"]["episodes"] == self.episodes
            entry = Entry(**stored["entry"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged: {error}") from None
        if not same:
            raise InputError(f"{self.root} holds a comparison with other settings; choose another --out")
        return entry

    def keep(self, entry: Entry) -> None:
        """Store the result."""
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = {"config": config_text(self.config), "episodes": self.episodes}
        stored = {"format": FORMAT_VERSION, "settings": settings, "entry": asdict(entry)}
        write_text(self.folder / "result.json", json.dumps(stored))

    def clear(self) -> None:
        """An unfinished run starts again, since a resumed one would not have had the same time."""
        if (self.folder / ".lock").exists():
            unfinished = RunFolder(self.folder)
            unfinished.claim(fresh=False)
            unfinished.release()
            shutil.rmtree(self.folder)

    def run(self) -> Entry:
        """Train, and test the champion."""
        self.registration.install()
        with Training(None, self.config, self.folder) as training:
            result = training.run()
        if result.interrupted or result.champion is None:
            raise KeyboardInterrupt
        first = result.first_success
        entry = Entry(
            self.config.algo,
            self.config.seed,
            env_steps=result.env_steps,
            seconds=result.seconds,
            first_success_steps=first.env_steps if first else None,
            first_success_seconds=first.seconds if first else None,
            curve=[[row.env_steps, row.seconds, row.champion_return] for row in result.history],
        )
        with contextlib.closing(result.champion.env.single("test")) as env:
            return tested(entry, result.champion, env, self.episodes)
