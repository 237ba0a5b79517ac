"""Finds a tournament's entrants in the organiser's list and folders, and gives each a name of its own."""

import collections
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from neurocar.drivers import DriverLike, identified
from neurocar_base.errors import InputError
from neurocar_base.text import printable
from trainers import RunFolder
from trainers.policies.champion import CHAMPION_FILE

MOST_ENTRIES = 256
# Only .npz files hold champions. The others are meant as entries too, so their owners should learn why they fail.
_ENTRY_SUFFIXES = (".npz", ".zip", ".pkl", ".pt", ".pth", ".onnx")
_SYSTEM_NAMES = (".", "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")  # the starts of names that are passed over
_RUN_PARTS = ("checkpoint.npz", "hall_of_fame")  # beside a champion, these belong to its run
_MOST_NAMED = 5  # of the files that are passed over

_log = logging.getLogger("neurocar")


@dataclass(frozen=True)
class Entrant:
    """Something that was entered, and is not yet read.

    Attributes:
        name: what the tables call it.
        source: a driver as `load_driver` takes it.
        problem: why it cannot be read, if that is known already.
    """

    name: str
    source: DriverLike
    problem: str = ""


def find_entrants(given: Sequence[DriverLike]) -> list[Entrant]:
    """Return an entrant for each driver, and for each champion file and run in the folders, at any depth."""
    entrants: list[Entrant] = []
    others: list[Path] = []
    for item in given:
        for entrant in _entrants_of(item, others):
            entrants.append(replace(entrant, name=printable(entrant.name)))
            if len(entrants) > MOST_ENTRIES:
                raise InputError(f"a tournament takes at most {MOST_ENTRIES} entries, and there are more")
    if others:
        names = ", ".join(printable(path.name) for path in others[:_MOST_NAMED])
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        _log.warning(f"Passed over, since a champion is an .npz file: {names}{more}.")
    return _numbered_if_alike(_by_path_if_alike(entrants))


def _entrants_of(item: DriverLike, others: list[Path]) -> Iterator[Entrant]:
    if not isinstance(item, str | os.PathLike):
        try:
            yield Entrant(identified(item).name, item)
        except InputError as error:
            yield Entrant(type(item).__name__, item, str(error))
        return
    path = Path(os.path.expanduser(item))
    if not (str(item) and os.path.isdir(path)):
        yield Entrant(_name_of(path, path.parent) if os.path.lexists(path) else str(item), item, _problem_of(path))
        return
    is_empty = True
    for found in _search(path, others):
        is_empty = False
        yield Entrant(_name_of(found, path), found, _problem_of(found))
    if is_empty:
        yield Entrant(path.resolve().name, path, "the folder holds no champion file and no run")


def _search(top: Path, others: list[Path]) -> Iterator[Path]:
    """Yield the entries under a folder, and the folders that cannot be listed. Other files are added to `others`."""
    seen: set[str] = set()
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:  # a link may lead back up
            continue
        seen.add(real)
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith(_SYSTEM_NAMES))
        except OSError:
            yield folder
            continue
        if RunFolder(folder).config_file.name in names and {CHAMPION_FILE, "metrics.csv", *_RUN_PARTS} & {*names}:
            yield folder / CHAMPION_FILE if CHAMPION_FILE in names else folder
            continue
        for path in (folder / name for name in names if not (CHAMPION_FILE in names and name in _RUN_PARTS)):
            if os.path.isdir(path):
                waiting.append(path)
            elif path.suffix.lower() in _ENTRY_SUFFIXES:
                yield path
            else:
                others.append(path)


def _problem_of(path: Path) -> str:
    is_odd = os.path.lexists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return "it is a broken link, or no plain file" if is_odd else ""


def _name_of(path: Path, top: Path) -> str:
    """Return an entry's path below `top`, without its suffix. A run's champion is named after its folder."""
    below = path.relative_to(top)
    named = below if os.path.isdir(path) else below.parent if path.name == CHAMPION_FILE else below.with_suffix("")
    return named.as_posix() if named.parts else top.resolve().name


def _by_path_if_alike(entrants: list[Entrant]) -> list[Entrant]:
    counts = collections.Counter(entrant.name for entrant in entrants)
    return [
        replace(entrant, name=printable(entrant.source))
        if counts[entrant.name] > 1 and isinstance(entrant.source, str | os.PathLike)
        else entrant
        for entrant in entrants
    ]


def _numbered_if_alike(entrants: list[Entrant]) -> list[Entrant]:
    counts = collections.Counter(entrant.name for entrant in entrants)
    return [
        replace(entrant, name=f"{entrant.name} {place}") if counts[entrant.name] > 1 else entrant
        for place, entrant in enumerate(entrants, 1)
    ]
