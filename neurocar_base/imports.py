"""Putting off imports, so that `neurocar --help` and a first step stay quick."""

import ast
import importlib
from collections.abc import Callable
from pathlib import Path


def lazy_exports(file: str) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """Return `__getattr__`, `__dir__` and `__all__` for the package whose `__init__.py` is `file`.

    The package lists each public name once, as an import or an assignment at its top level. A name that it imports
    under `if TYPE_CHECKING:` is imported when it is first used. Write imports as `from module import A as A`, which
    tells type checkers that the name is public.
    """
    modules: dict[str, str] = {}
    constants: list[str] = []
    for statement in ast.parse(Path(file).read_bytes()).body:
        for line in statement.body if isinstance(statement, ast.If) else [statement]:
            if isinstance(line, ast.ImportFrom) and line.module:
                modules |= {alias.name: line.module for alias in line.names if alias.asname == alias.name}
            elif isinstance(line, ast.Assign):
                constants += [target.id for target in line.targets if isinstance(target, ast.Name)]
    public = sorted([*modules, *(name for name in constants if name.endswith("__") or not name.startswith("_"))])

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {Path(file).parent.name!r} has no attribute {name!r}")
        return getattr(importlib.import_module(modules[name]), name)

    return find, public.copy, public
