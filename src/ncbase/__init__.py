"""What the world and the learners both stand on: SIMD kernels, validated settings and safe files."""

import importlib
from collections.abc import Callable
from typing import Any


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it and the cause."""


def lazy_names(package: str, modules: dict[str, str]) -> Callable[[str], Any]:
    """A module `__getattr__` that imports each public name's module on first use, to keep start-up short."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{modules[name]}"), name)

    return find
