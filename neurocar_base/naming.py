"""Names of the form `module:Name`, which stand for users' code.

A name is text, so it can be stored and compared. Two subclasses of `str` say where a name came from: a `FromFile` must
not be imported, and a `Live` holds its object and needs no import.
"""

import ast
import functools
import importlib
import os
import shlex
import sys
from types import ModuleType
from typing import Any

from neurocar_base.errors import InputError


class FromFile(str):
    """A name that was read from a file. To use it, the user gives it again."""


class Live(str):
    """The name of an object in this process, which it holds as `target`."""

    target: object


def as_name(value: object) -> str:
    """Return the `Live` name of a class or function. Text is returned as it is."""
    if isinstance(value, str):
        return value
    if not callable(value):
        raise InputError(f"expected a class, a function or a name of the form module:Name, not {value!r:.60}")
    name = Live(_spelt(value))
    name.target = value
    return name


def _spelt(code: object) -> str:
    if isinstance(code, functools.partial):
        arguments = [*map(_argument, code.args), *(f"{key}={_argument(item)}" for key, item in code.keywords.items())]
        return f"{_spelt(code.func)}({', '.join(arguments)})"
    return f"{code.__module__}:{getattr(code, '__qualname__', type(code).__qualname__)}"


def _argument(value: object) -> str:
    """Return an argument as text that is the same in every process, which a repr with an address is not."""
    if callable(value):
        return _spelt(value)
    return type(value).__qualname__ if " at 0x" in repr(value) else repr(value)


def require_trust(name: str, what: str, option: str) -> None:
    """Refuse a name that only a file has given. `option` is the command's option that gives it again."""
    if isinstance(name, FromFile):
        raise InputError(
            f"the {what} {name!r} imports code; if you trust it, repeat it: --{option} {shlex.quote(name)} "
            f"(in Python, {option}=)"
        )


def import_module(module: str) -> ModuleType:
    """Import a user's module, which may lie in the current folder."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    return importlib.import_module(module)


def load(name: str, what: str, option: str) -> object:
    """Return the object that a name stands for. `module:Name(weight=2)` binds plain values to its keywords.

    For error messages, `what` is the kind of object, and `option` is the command's option that names it.
    """
    if isinstance(name, Live):
        return name.target
    require_trust(name, what, option)
    module, _, path = name.partition(":")
    if not (module and path):
        raise InputError(f"the {what} {name!r} should be named as module:Name")
    try:
        path, bracket, arguments = path.partition("(")
        found: Any = functools.reduce(getattr, path.split("."), import_module(module.removesuffix(".py")))
        return functools.partial(found, **_keywords(arguments)) if bracket else found
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"cannot load the {what} {name!r}: {error}") from error


def _keywords(arguments: str) -> dict[str, object]:
    call = ast.parse(f"call({arguments}", mode="eval").body
    if not isinstance(call, ast.Call) or call.args:
        raise ValueError("its arguments should be keywords with plain values")
    return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
