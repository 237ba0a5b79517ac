"""A comparison's folder: what made it, and the runs that are finished. Nothing else in it is ever touched."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurocar.comparison.entries import Entry
from neurocar.comparison.jobs import Delivery, Job
from neurocar.comparison.old_results import FORMAT_VERSION, method_of, upgraded_record, upgraded_result
from neurocar.comparison.plan import Method, Plan
from neurocar.drivers import suits_rule_based
from neurocar_base.digests import digest
from neurocar_base.errors import InputError
from neurocar_base.files import decode, free_path, numbered_paths, read_bytes, replacing, write_text, writing
from neurocar_base.locking import Locked, locked
from neurocar_env import RuleBasedDriver
from trainers import RunFolder
from trainers.archive import DAMAGE, State
from trainers.evaluation.episodes import VALIDATION_SEED
from trainers.evaluation.run_envs import RunEnvs
from trainers.run.probes import TaskChanged, TaskProbes
from trainers.run.provenance import Provenance, difference

REPORT_FILES = ("results.csv", "report.html", "returns.png")
DEFAULT_FOLDER = Path("runs", "compare")
_RECORD, _CLAIM, _RESULT = "comparison.json", "job.json", "result.json"
_PROBED_SEEDS = range(VALIDATION_SEED, VALIDATION_SEED + 4)


class Finished(NamedTuple):
    """A stored run. `revision` tells apart the runs that a user's algorithm made before and after a change to it."""

    entry: Entry
    revision: str | None
    folder: RunFolder


class ComparisonFolder:
    """What a folder holds for a plan. Making one only reads, and raises an InputError unless the plan's runs fit in.

    Attributes:
        revisions: for every algorithm in the table, in order, the revisions whose runs count. New runs get the first.
        runs: the finished runs of those revisions.
        drivers: the rows of ready-made drivers, by name.
    """

    def __init__(self, path: Path, plan: Plan, envs: RunEnvs) -> None:
        self.path = path
        self.plan = plan
        self.revisions: dict[str, list[str | None]] = {}
        self.drivers: dict[str, Entry] = {}
        self._envs = envs
        self._probes = TaskProbes(envs)
        finished = list(self._finished())
        if (path / _RECORD).exists():
            self._read_record(path / _RECORD)
        elif not finished and (taken := next((name for name in REPORT_FILES if (path / name).exists()), None)):
            raise InputError(f"{path} has a {taken} that this comparison did not make; choose another --out")
        for run in finished:
            self.revisions.setdefault(run.entry.algo, [run.revision])
        for name in plan.facts:
            self.revisions[name] = self._current_revisions(name, self.revisions.pop(name, []), finished)
        current = (run for run in finished if run.revision in self.revisions[run.entry.algo])
        self._current = list({(run.entry.algo, run.entry.seed): run for run in current}.values())
        self.runs = [run.entry for run in self._current]

    @classmethod
    @contextlib.contextmanager
    def opened(cls, out: Path | None, plan: Plan) -> Iterator["ComparisonFolder"]:
        """Lock and read `out`, or else a folder under runs/ that is new or has a part of this very comparison."""
        wanted = {(job.config.algo, job.config.seed) for job in plan.jobs}
        with contextlib.closing(RunEnvs(plan.shared.env, plan.shared.groups)) as envs:
            for path in [out] if out else numbered_paths(DEFAULT_FOLDER):
                existed = os.path.lexists(path)
                with contextlib.ExitStack() as lock:
                    try:
                        if not (path / _RECORD).exists():  # leave no lock's file in a folder that is refused
                            cls(path, plan, envs)
                        lock.enter_context(locked(path, ".compare.lock"))
                        folder = cls(path, plan, envs)
                    except InputError as error:
                        if out or not (existed or isinstance(error, Locked)):
                            raise
                        continue
                    if out or all((entry.algo, entry.seed) in wanted for entry in folder.runs):
                        yield folder
                        return

    @staticmethod
    def method(out: Path | None) -> Method:
        """Return the method of the comparison in `out`, or today's if there is none."""
        stored = (_read_json(file, ours=False) for file in (out.glob(f"runs/*/{_RESULT}") if out else ()))
        return method_of([result for result in stored if result])

    def _check_task(self, task: Provenance) -> None:
        if found := difference(task, self.plan.task):
            raise InputError(f"{self.path} holds a comparison with other settings ({found}); choose another --out")

    @contextlib.contextmanager
    def _reading(self, file: Path) -> Iterator[None]:
        try:
            yield
        except TaskChanged as error:
            raise InputError(f"cannot carry on {self.path}: {error}; put it back, or choose another --out") from None
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"{file} is damaged: {error}") from None

    def _read_record(self, file: Path) -> None:
        with self._reading(file):
            record = upgraded_record(_read_json(file) or {}, self.plan)
            self._check_task(record["task"])
            self.revisions = {name: list(revisions) for name, revisions in record["revisions"].items()}
            self.drivers = {name: Entry(**entry) for name, entry in record["drivers"].items()}
            self._probes.check(record["probes"])

    def _finished(self) -> Iterator[Finished]:
        for file in sorted(self.path.glob(f"runs/*/{_RESULT}")):
            if (stored := _read_json(file, ours=(file.parent / _CLAIM).exists())) is None:
                continue
            with self._reading(file):
                stored = upgraded_result(stored, RunFolder(file.parent), self.plan)
                self._check_task(stored["task"])
                entry = Entry(**stored["entry"])
                if entry.algo in self.plan.facts and stored["settings"] != digest(self.plan.facts[entry.algo]):
                    raise InputError(
                        f"{self.path} holds runs of {entry.algo} with other settings; choose another --out"
                    )
                yield Finished(entry, stored["revision"], RunFolder(file.parent))

    def _current_revisions(self, algo: str, recorded: list[str | None], finished: list[Finished]) -> list[str | None]:
        """A user's algorithm has changed if it no longer repeats the beginning of a run that it made."""
        if ":" not in algo:
            return [None]
        samples = {run.revision: run.folder for run in finished if run.entry.algo == algo}
        job = next(job for job in self.plan.jobs if job.config.algo == algo)
        verdicts = {revision: job.repeats(folder) for revision, folder in samples.items()}
        current = [one for one, repeats in verdicts.items() if repeats or (repeats is None and one in recorded)]
        return current or [digest(sorted(map(str, samples)))]

    def write_record(self) -> None:
        """Write comparison.json, with probes of the task. This comes before any other file."""
        self._probes.add_random()
        if self._probes.wants_driver:
            with self._envs.single_for_validation() as env:
                if suits_rule_based(env):
                    self._probes.add_driver(RuleBasedDriver, _PROBED_SEEDS)
        best = max(self._current, key=lambda run: run.entry.success_rate, default=None)
        if best and self._probes.wants_driver:
            with contextlib.suppress(InputError):  # its policy may be code, or have other actions than the task's
                champion = best.folder.read_champion()
                champion.check_fits(self._envs.sample)
                self._probes.add_driver(lambda _env: champion, _PROBED_SEEDS)
        record = {
            "format": FORMAT_VERSION,
            "task": self.plan.task,
            "revisions": self.revisions,
            "drivers": {name: asdict(entry) for name, entry in self.drivers.items()},
            "probes": self._probes.to_data(),
        }
        write_text(self.path / _RECORD, json.dumps(record, default=np.ndarray.tolist))

    def _made_by(self, job: Job) -> State:
        algo = job.config.algo
        made_by = {
            "task": self.plan.task,
            "settings": digest(self.plan.facts[algo]),
            "revision": self.revisions[algo][0],
        }
        return {"format": FORMAT_VERSION, **made_by}

    def folder_for(self, job: Job) -> Path:
        """Return an empty run folder: a new one, or the one in which this very job was interrupted.

        An interrupted job starts again, since a resumed run would not have had the same time.
        """
        algo = job.config.algo
        name = algo if algo.isalnum() else f"{re.sub(r'[^A-Za-z0-9]', '-', algo)[:60]}-{zlib.crc32(algo.encode()):08x}"
        claim = json.dumps({**self._made_by(job), "seed": job.config.seed})

        def is_unfinished(folder: Path) -> bool:
            return (folder / _CLAIM).is_file() and (folder / _CLAIM).read_bytes() == claim.encode()

        path = free_path(self.path / "runs" / f"{name}-{job.config.seed}", unless=is_unfinished)
        run = RunFolder(path)
        with run.claimed():
            write_text(path / _CLAIM, claim)
            run.discard()
        return path

    def keep(self, job: Job, folder: Path, entry: Entry) -> None:
        """Write a run's result.json, which marks it as finished."""
        write_text(folder / _RESULT, json.dumps({**self._made_by(job), "entry": asdict(entry)}))
        self._current.append(Finished(entry, self.revisions[entry.algo][0], RunFolder(folder)))

    def receive(self, job: Job, delivery: Delivery) -> None:
        """Store a run that was trained on a worker."""
        folder = self.folder_for(job)
        for name, content in delivery.files.items():
            with writing(folder / name):
                (folder / name).parent.mkdir(exist_ok=True)
            with replacing(folder / name) as draft:
                draft.write_bytes(content)
        self.keep(job, folder, delivery.entry)


def _read_json(file: Path, ours: bool = True) -> State | None:
    """Return None for someone else's file of the same name."""
    try:
        stored = json.loads(decode(read_bytes(file, limit_mb=256)))
        is_newer = stored["format"] > FORMAT_VERSION
    except DAMAGE as error:
        if ours:
            raise InputError(f"{file} is damaged: {error}") from None
        return None
    if is_newer:
        raise InputError(f"{file} has a newer format than this NeuroCar reads; upgrade NeuroCar")
    return stored
