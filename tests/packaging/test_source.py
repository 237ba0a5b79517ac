"""Rules for all the source: docstrings, imports, and leaving other libraries as they are."""

import ast
import functools
import graphlib
import importlib.util
import inspect
import sys
import tomllib

import gymnasium as gym
import pytest
from support import ROOT, parked

import trainers

PACKAGES = ("neurocar", "neurocar_env", "trainers", "neurocar_base")
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in PACKAGES
    for path in sorted((ROOT / package).rglob("*.py"))
}


@functools.cache
def tree_of(module):
    return ast.parse(FILES[module].read_bytes())


@functools.cache
def imports_of(module):
    """Return every module that this one imports, also inside functions and under TYPE_CHECKING."""
    package = ".".join(FILES[module].parent.relative_to(ROOT).parts)
    found = set()
    for node in ast.walk(tree_of(module)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            found |= {name if (name := f"{source}.{alias.name}") in FILES else source for alias in node.names}
    return found


def undocumented(node, place):
    if not ast.get_docstring(node):
        yield place
    if not isinstance(node, ast.FunctionDef):
        for child in node.body:
            if isinstance(child, ast.FunctionDef | ast.ClassDef) and not child.name.startswith("_"):
                is_further_form = any(
                    ast.unparse(mark).endswith((".setter", "overload")) for mark in child.decorator_list
                )
                yield from () if is_further_form else undocumented(child, f"{place}:{child.name}")


def is_documented_by_a_base(place):
    module, *names = place.split(":")
    if len(names) != 2 or (module.startswith("trainers.rl") and not importlib.util.find_spec("stable_baselines3")):
        return len(names) == 2
    bases = getattr(importlib.import_module(module), names[0]).__mro__[1:]
    return any(vars(base)[names[1]].__doc__ for base in bases if names[1] in vars(base))


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_has_a_docstring(package):
    modules = [module for module in FILES if module.partition(".")[0] == package and not module.endswith("__main__")]
    missing = [place for module in modules for place in undocumented(tree_of(module), module)]
    assert [place for place in missing if not is_documented_by_a_base(place)] == []


def test_no_modules_import_each_other_in_a_cycle():
    assert imports_of("neurocar.racing") & FILES.keys()
    graphlib.TopologicalSorter({module: imports_of(module) - {module} for module in FILES}).prepare()


@pytest.mark.parametrize(("library", "distribution"), [("neat", "neat-python"), ("cmaes", "cmaes")])
def test_a_library_that_serves_as_an_oracle_is_no_part_of_the_product(library, distribution):
    assert [module for module in FILES if library in {name.partition(".")[0] for name in imports_of(module)}] == []
    required = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    assert not any(requirement.startswith(distribution) for requirement in required)


def is_ours(thing):
    """Judge a function by its code, since `functools.wraps` gives it another's module."""
    if inspect.isfunction(thing):
        return thing.__globals__.get("__name__") in FILES
    return (thing if inspect.isclass(thing) else type(thing)).__module__ in FILES


def test_use_leaves_gymnasium_and_the_import_system_as_they_were():
    env = gym.wrappers.vector.RecordEpisodeStatistics(parked(count=2))
    env.reset(seed=0)
    env.step(env.action_space.sample())
    trainers.train("NeuroCar-Oval-v0", generations=1, population=8)

    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == "gymnasium"]
    classes = [value for module in modules for value in vars(module).values() if inspect.isclass(value)]
    assert [(owner, name) for owner in modules + classes for name, value in vars(owner).items() if is_ours(value)] == []
    assert [hook for hook in (*sys.meta_path, *sys.path_hooks, __import__) if is_ours(hook)] == []
