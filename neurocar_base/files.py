"""Reading and writing users' files so that nothing is lost or half written."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from neurocar_base.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block succeeds."""
    path = Path(path)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield draft
        os.replace(draft, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def remove_drafts(folder: Path) -> None:
    """Clear away what a process left when it was killed inside `replacing`."""
    for draft in folder.rglob(".*.[0-9]*.partial.*"):
        draft.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Replace a file with this text, as UTF-8."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def read_bytes(path: PathLike, limit_mb: int) -> bytes:
    """A file's content, or an InputError if it cannot be read or is too large."""
    try:
        with open(path, "rb") as file:
            content = file.read(limit_mb * 2**20 + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit_mb * 2**20:
        raise InputError(f"{path} is larger than the limit of {limit_mb} MB")
    return content


def decode(content: bytes) -> str:
    """UTF-8 text, with or without a byte-order mark."""
    return content.decode("utf-8-sig", errors="replace")
