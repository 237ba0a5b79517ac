"""Nested plain data with arrays, in an .npz file that holds no pickle."""

import json
import os
import zipfile
import zlib
from typing import Any, TypeAlias

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, replacing

# Plain data and arrays from a file. Whoever reads a part of it checks that part.
State: TypeAlias = dict[str, Any]

FORMATS = {"champion": 3, "checkpoint": 3}  # the present format of each kind of file
_MAX_UNPACKED_MB = {"champion": 256, "checkpoint": 8192}


def save_archive(path: PathLike, kind: str, content: State, *, durable: bool = True) -> None:
    """Replace a file with this content.

    `durable` waits for the disk, so that a power cut cannot leave an empty file in place of the old one.
    """
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise InputError(f"a {kind} holds plain data and arrays, not {type(value).__name__}")
        arrays[name := f"array_{len(arrays)}"] = value
        return {"$array": name}

    header = json.dumps({"kind": kind, "format": FORMATS[kind], **content}, default=set_aside)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8), allow_pickle=False, **arrays)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def load_archive(path: PathLike, kind: str) -> State:
    """Return the content of a file of this kind, with its `format`, which may be an earlier one."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            sizes = [item.file_size for item in zipfile.ZipFile(file).infolist()]
            if sum(sizes) > _MAX_UNPACKED_MB[kind] * 2**20:
                raise ValueError(f"it unpacks to more than {_MAX_UNPACKED_MB[kind]} MB")
            content = json.loads(
                stored["header"].tobytes(),
                object_hook=lambda node: stored[node["$array"]] if "$array" in node else node,
            )
            found = content.pop("kind")
            newer = content["format"] > FORMATS.get(found, 0)
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror or error}") from None
    except DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not a {kind}: {error}") from None
    if newer:
        raise InputError(f"{path} has a newer format than this NeuroCar reads; upgrade NeuroCar")
    if found != kind:
        raise InputError(f"{path} is a {found}, not a {kind}")
    return content


# What reading a file with wrong or missing parts can raise.
DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    EOFError,
    MemoryError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)
