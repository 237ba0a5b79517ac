"""One writer for a folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from neurocar_base.errors import InputError


@contextlib.contextmanager
def locked(folder: Path, name: str = ".lock") -> Iterator[None]:
    """Make the folder, and keep other processes out of it. Whether the lock's file stays afterwards means nothing."""
    lock = filelock.FileLock(folder / name, timeout=0, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another process is writing to {folder}") from None
    except OSError as error:
        raise InputError(f"cannot use {folder} as a folder: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
