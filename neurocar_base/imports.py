"""Putting off imports, so that `neurocar --help` and a first step stay quick."""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


def lazy_names(package: str, modules: dict[str, str]) -> Callable[[str], object]:
    """A module `__getattr__` that imports on first use. Each module lists its names."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{homes[name]}"), name)

    return find


def import_after(module: str, follower: str) -> None:
    """Import `follower` as soon as the program has imported `module`."""
    if module in sys.modules:
        importlib.import_module(follower)
    else:
        sys.meta_path.insert(0, _Watch(module, follower))


class _Watch:
    """An import finder that lets a module load as usual, and then imports another."""

    def __init__(self, module: str, follower: str) -> None:
        self._module = module
        self._follower = follower

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == self._module else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_both(module: ModuleType) -> None:
            execute(module)
            importlib.import_module(self._follower)

        spec.loader.exec_module = execute_both  # type: ignore[method-assign]
        return spec
