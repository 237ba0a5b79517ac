"""What the world and the learners both stand on: SIMD kernels, validated settings and safe files."""

import importlib
from collections.abc import Callable
from typing import Any


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it and the cause."""


def lazy_names(package: str, modules: dict[str, str]) -> Callable[[str], Any]:
    """A module `__getattr__` that imports on first use, to keep start-up short. Each module lists its names."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{homes[name]}"), name)

    return find
