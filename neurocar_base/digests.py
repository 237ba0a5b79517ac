"""Short names for data and for users' code, by content."""

import ast
import functools
import hashlib
import inspect
import json
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_LENGTH = 16
_OWN_PACKAGES = ("neurocar", "neurocar_base", "neurocar_env", "trainers")


def digest(data: object) -> str:
    """Of plain data and arrays."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=_spelt).encode()).hexdigest()[:_LENGTH]


def _spelt(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.name, hashlib.sha256(value.tobytes()).hexdigest()
    return type(value).__qualname__


def code_digest(code: object) -> str | None:
    """Of a user's class or function, with the definitions that it uses.

    Comments, layout and the rest of its module make no difference. Installed packages have versions instead, and give
    None, as does code that is in no file.
    """
    definitions = sorted(_definitions(code.func if isinstance(code, functools.partial) else code, set()))
    return digest(definitions) if definitions else None


def _definitions(code: object, seen: set[tuple[str, str]]) -> Iterator[str]:
    if not (inspect.isclass(code) or inspect.isfunction(code)) or "<" in code.__qualname__:
        return
    statements = _statements(code.__module__)
    waiting = [code.__qualname__.partition(".")[0]] if statements else []
    while waiting:
        name = waiting.pop()
        if (code.__module__, name) in seen:
            continue
        seen.add((code.__module__, name))
        for statement in statements.get(name, ()):
            yield ast.unparse(statement)
            waiting += [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]
        if name not in statements:  # imported, perhaps from another module of the user's
            yield from _definitions(vars(sys.modules[code.__module__]).get(name), seen)


def _statements(module: str) -> dict[str, list[ast.stmt]]:
    """The top-level statements that define each name in a module of the user's."""
    file = vars(sys.modules[module]).get("__file__") if module in sys.modules else None
    if not file or module.partition(".")[0] in _OWN_PACKAGES or _is_installed(Path(file)):
        return {}
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return {}
    statements: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        names = []
        if isinstance(statement, ast.ClassDef | ast.FunctionDef):
            names = [statement.name]
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            names = [
                node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store
            ]
        for name in names:
            statements.setdefault(name, []).append(statement)
    return statements


def _is_installed(file: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(file.parts)) or file.is_relative_to(
        sysconfig.get_path("stdlib")
    )
