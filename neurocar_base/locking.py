"""One writer for a folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from neurocar_base.errors import InputError


class Locked(InputError):
    """Another process is writing to a folder."""


@contextlib.contextmanager
def locked(folder: Path, name: str = ".lock") -> Iterator[None]:
    """Make the folder, and keep other writers out of it in the block. The lock's file may stay afterwards."""
    lock = filelock.FileLock(folder / name, timeout=0, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise Locked(f"another process is writing to {folder}") from None
    except OSError as error:
        raise InputError(f"cannot use {folder} as a folder: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
