"""A comparison's folder: what made it, and the runs that are finished. Nothing else in it is ever touched."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from neurocar.comparison.entries import Entry
from neurocar.comparison.format_1 import upgraded_result
from neurocar.comparison.jobs import Delivery, Job
from neurocar.comparison.plan import Plan, Recipe
from neurocar_base.errors import InputError
from neurocar_base.files import decode, free_path, numbered_paths, read_bytes, replacing, write_text, writing
from trainers import RunFolder
from trainers.archive import DAMAGE, State
from trainers.run.provenance import Provenance, difference

FORMAT_VERSION = 2
REPORT_FILES = ("results.csv", "report.html", "returns.png")
DEFAULT_FOLDER = Path("runs", "compare")
_RECORD, _CLAIM, _RESULT = "comparison.json", "job.json", "result.json"


class OtherComparison(InputError):
    """A folder holds something that this comparison must not be mixed with."""


class Finished(NamedTuple):
    """A stored run."""

    recipe: Recipe
    entry: Entry


@dataclass
class ComparisonFolder:
    """What a folder holds for a plan. Making one only reads.

    Attributes:
        recipes: of every algorithm in the table: those of earlier calls, and the plan's.
        runs: the finished runs that those recipes made.
        drivers: the fixed rows of earlier calls, by name.
    """

    path: Path
    plan: Plan
    recipes: dict[str, Recipe] = field(default_factory=dict)
    runs: list[Entry] = field(default_factory=list)
    drivers: dict[str, Entry] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, plan: Plan) -> "ComparisonFolder":
        """Raises `OtherComparison` unless the plan's runs can join what is there."""
        folder = cls(path, plan)
        record = _read_json(path / _RECORD) if (path / _RECORD).exists() else None
        finished = list(folder._finished())
        try:
            if record is not None:
                folder._check_task(record["task"])
                folder.recipes = {name: Recipe(*recipe) for name, recipe in record["recipes"].items()}
                folder.drivers = {name: Entry(**entry) for name, entry in record["drivers"].items()}
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"{path / _RECORD} is damaged: {error}") from None
        if record is None and not finished:
            folder._check_no_report()
        for run in finished:
            folder.recipes.setdefault(run.entry.algo, run.recipe)
            if plan.recipes.get(run.entry.algo, run.recipe).settings != run.recipe.settings:
                raise OtherComparison(
                    f"{path} holds runs of {run.entry.algo} with other settings; choose another --out"
                )
        folder.recipes = {name: one for name, one in folder.recipes.items() if name not in plan.recipes} | plan.recipes
        current = (run.entry for run in finished if run.recipe == folder.recipes[run.entry.algo])
        folder.runs = list({(entry.algo, entry.seed): entry for entry in current}.values())
        return folder

    @classmethod
    def default(cls, plan: Plan) -> Path:
        """The folder under runs/ that has a part of this very comparison, or else a new one."""
        wanted = {(job.config.algo, job.config.seed) for job in plan.jobs}
        for path in numbered_paths(DEFAULT_FOLDER):
            try:
                if (
                    all((entry.algo, entry.seed) in wanted for entry in cls.read(path, plan).runs)
                    and not path.is_file()
                ):
                    return path
            except InputError:
                continue
        raise AssertionError("the numbers do not end")

    @staticmethod
    def has_format_1(path: Path) -> bool:
        """Whether it holds a run that was made when validation counted toward the budget."""
        stored = (_read_json(file, ours=False) for file in path.glob(f"runs/*/{_RESULT}"))
        return any(result and result["format"] == 1 for result in stored)

    def _check_task(self, task: Provenance) -> None:
        if found := difference(task, self.plan.task):
            raise OtherComparison(f"{self.path} holds a comparison with other settings ({found}); choose another --out")

    def _check_no_report(self) -> None:
        if taken := next((name for name in REPORT_FILES if (self.path / name).exists()), None):
            raise OtherComparison(f"{self.path} has a {taken} that this comparison did not make; choose another --out")

    def _finished(self) -> Iterator[Finished]:
        for file in sorted(self.path.glob(f"runs/*/{_RESULT}")):
            stored = _read_json(file, ours=(file.parent / _CLAIM).exists())
            if stored is None:
                continue
            try:
                if stored["format"] == 1:
                    stored = upgraded_result(file.parent, stored, self.plan)
                self._check_task(stored["task"])
                yield Finished(Recipe(*stored["recipe"]), Entry(**stored["entry"]))
            except InputError:
                raise
            except DAMAGE as error:
                raise InputError(f"{file} is damaged: {error}") from None

    def write_record(self) -> None:
        """Say what the folder is for. This comes before any other file."""
        drivers = {name: asdict(entry) for name, entry in self.drivers.items()}
        record = {"format": FORMAT_VERSION, "task": self.plan.task, "recipes": self.recipes, "drivers": drivers}
        write_text(self.path / _RECORD, json.dumps(record))

    def _made_by(self, job: Job) -> State:
        return {"format": FORMAT_VERSION, "task": self.plan.task, "recipe": self.recipes[job.config.algo]}

    def folder_for(self, job: Job) -> Path:
        """An empty run folder: a new one, or the one in which this very job was interrupted.

        That starts again, since a resumed run would not have had the same time.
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
        """Mark a run as finished."""
        write_text(folder / _RESULT, json.dumps({**self._made_by(job), "entry": asdict(entry)}))

    def receive(self, job: Job, delivery: Delivery) -> None:
        """Store a run that was trained elsewhere."""
        folder = self.folder_for(job)
        for name, content in delivery.files.items():
            with writing(folder / name):
                (folder / name).parent.mkdir(exist_ok=True)
            with replacing(folder / name) as draft:
                draft.write_bytes(content)
        self.keep(job, folder, delivery.entry)


def _read_json(file: Path, ours: bool = True) -> State | None:
    """None for someone else's file of the same name."""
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
