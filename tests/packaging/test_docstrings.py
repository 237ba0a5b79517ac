import importlib
import inspect
import pkgutil

import pytest

NEEDS_RL = ("trainers.rl.pictures", "trainers.rl.adapter", "trainers.rl.baselines")


def undocumented(module):
    for name, thing in vars(module).items():
        if name.startswith("_") or getattr(thing, "__module__", None) != module.__name__:
            continue
        if (inspect.isclass(thing) or inspect.isfunction(thing)) and not thing.__doc__:
            yield f"{module.__name__}.{name}"
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            is_code = inspect.isfunction(value) or isinstance(value, property | classmethod)
            inherited = (getattr(getattr(base, member, None), "__doc__", None) for base in thing.__mro__)
            is_code &= member not in getattr(thing, "__dataclass_fields__", ())
            if is_code and not member.startswith(("_", "model_")) and not any(inherited):
                yield f"{module.__name__}.{name}.{member}"


@pytest.mark.parametrize("package", ["neurocar", "neurocar_env", "trainers", "neurocar_base"])
def test_every_public_name_has_a_docstring(package):
    names = [found.name for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")]
    skipped = ("neurocar.__main__", *(() if importlib.util.find_spec("stable_baselines3") else NEEDS_RL))
    modules = [importlib.import_module(name) for name in names if name not in skipped]
    assert [name for module in modules for name in undocumented(module)] == []
