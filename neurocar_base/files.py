"""Reading and writing users' files so that nothing is lost or half written."""

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

from neurocar_base.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


# Windows cannot replace a file that another program has open, and virus scanners open every new one for a moment.
_PAUSES = (0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)  # s


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn an OSError in the block into an InputError that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block succeeds."""
    path = Path(path)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        with writing(path):
            yield draft
            _replace_patiently(draft, path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _replace_patiently(draft: Path, path: Path) -> None:
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(pause)
    return os.replace(draft, path)


def remove_drafts(path: Path) -> None:
    """Delete the drafts of a process that was killed while `replacing` this file. Its name may be a pattern."""
    for draft in path.parent.glob(f".{path.stem}.[0-9]*.partial{path.suffix}"):
        with contextlib.suppress(OSError):
            draft.unlink()


def numbered_paths(first: Path, spelling: str = "{stem}-{number}") -> Iterator[Path]:
    """Yield `first`, and then the same path with the numbers from 2 up."""
    yield first
    for number in itertools.count(2):
        yield first.with_stem(spelling.format(stem=first.stem, number=number))


def free_path(first: Path, unless: Callable[[Path], bool], spelling: str = "{stem}-{number}") -> Path:
    """Return the first of the `numbered_paths` that does not exist, or for which `unless` is true."""
    return next(path for path in numbered_paths(first, spelling) if not os.path.lexists(path) or unless(path))


def write_text(path: PathLike, text: str) -> None:
    """Replace a file with this text, as UTF-8."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def read_bytes(path: PathLike, limit_mb: int) -> bytes:
    """Return a file's content. Raise an InputError if it cannot be read or is too large."""
    try:
        with open(path, "rb") as file:
            content = file.read(limit_mb * 2**20 + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit_mb * 2**20:
        raise InputError(f"{path} is larger than the limit of {limit_mb} MB")
    return content


def decode(content: bytes) -> str:
    """Decode UTF-8 text, with or without a byte-order mark."""
    return content.decode("utf-8-sig", errors="replace")
