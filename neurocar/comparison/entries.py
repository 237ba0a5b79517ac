"""One line of a comparison: a trained run, or a baseline, and how it did on the test scenarios."""

import json
import re
import shutil
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from neurocar.request import Request
from neurocar.runs import open_training
from neurocar.scoring import score
from neurocar.worlds import World
from neurocar_base.errors import InputError
from neurocar_base.files import decode, read_bytes, write_text
from trainers import TEST_SEED, RunFolder, TrainConfig, play

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Entry:
    """None means that it never happened, or does not apply."""

    algo: str
    seed: int | None = None
    actions: str | None = None
    error: str | None = None
    env_steps: int | None = None
    seconds: float | None = None
    first_success_steps: int | None = None
    first_success_seconds: float | None = None
    mean_return: float | None = None
    success_rate: float = 0.0
    lap_time: float | None = None
    lap_ratio: float | None = None  # over the reference lap
    curve: list[list[float]] = field(default_factory=list)  # steps, seconds and the champion's validation return
    trace: list[list[float]] = field(default_factory=list)  # x, y and speed in the first test scenario


def tested(policy: Callable[[Any], Any], env: Any, episodes: int) -> dict[str, Any]:
    """The test fields of an `Entry`."""
    result, trace, world = score(policy, env, episodes), [], env.unwrapped

    def note_place(_info: Any) -> None:
        now = world.snapshot()
        trace.append([*now.pose[0, :2], now.speed[0]])

    if hasattr(world, "snapshot"):
        play(policy, env, TEST_SEED, note_place)
    return {
        "actions": world.config.actions if trace else None,
        "mean_return": result.mean_return,
        "success_rate": result.success_rate,
        "lap_time": result.lap_time,
        "lap_ratio": result.lap_time / result.reference_lap_time
        if result.lap_time and result.reference_lap_time
        else None,
        "trace": np.round(trace[:: len(trace) // 1000 + 1] + trace[-1:], 2).tolist(),
    }


@dataclass(frozen=True)
class Job:
    config: TrainConfig
    episodes: int
    root: Path

    @property
    def folder(self) -> Path:
        algo = self.config.algo
        name = algo if algo.isalnum() else f"{re.sub(r'[^A-Za-z0-9]', '-', algo)[:60]}-{zlib.crc32(algo.encode()):08x}"
        return self.root / "runs" / f"{name}-{self.config.seed}"

    def _settings(self) -> Any:
        return {"config": self.config.to_toml(), "episodes": self.episodes}

    def kept(self) -> Entry | None:
        """The result of an earlier call, if this run was finished then."""
        file = self.folder / "result.json"
        if not file.exists():
            return None
        try:
            stored = json.loads(decode(read_bytes(file, limit_mb=256)))
            same, entry = (
                stored["format"] <= FORMAT_VERSION and stored["settings"] == self._settings(),
                Entry(**stored["entry"]),
            )
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged: {error}") from None
        if not same:
            raise InputError(f"{self.root} holds a comparison with other settings; choose another --out")
        return entry

    def keep(self, entry: Entry) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        stored = {"format": FORMAT_VERSION, "settings": self._settings(), "entry": asdict(entry)}
        write_text(self.folder / "result.json", json.dumps(stored))

    def clear(self) -> None:
        """An unfinished run starts again, since a resumed one would not have had the same time."""
        if (self.folder / ".lock").exists():
            unfinished = RunFolder(self.folder)
            unfinished.claim(fresh=False)
            unfinished.release()
            shutil.rmtree(self.folder)

    def run(self) -> Entry:
        with open_training(Request(out=self.folder), config=self.config) as training:
            result = training.run()
        if result.interrupted or result.champion is None:
            raise KeyboardInterrupt
        with World.of(self.config.env).make(split="test") as env:
            test = tested(result.champion, env, self.episodes)
        first = result.first_success
        return Entry(
            self.config.algo,
            self.config.seed,
            env_steps=result.env_steps,
            seconds=result.seconds,
            first_success_steps=first.env_steps if first else None,
            first_success_seconds=first.seconds if first else None,
            curve=[[row.env_steps, row.seconds, row.champion_return] for row in result.history],
            **test,
        )
