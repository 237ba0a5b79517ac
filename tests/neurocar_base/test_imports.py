"""Importing the packages."""

import importlib

import pytest
from support import FIGURE8, python


@pytest.mark.parametrize("name", ["neurocar", "neurocar_env"])
def test_every_public_name_can_be_imported(name):
    package = importlib.import_module(name)
    assert dir(package) == sorted(package.__all__) and len(package.__all__) > 10
    assert all(getattr(package, public) is not None for public in package.__all__)
    assert not hasattr(package, "nothing") and "TYPE_CHECKING" not in package.__all__


def test_importing_neurocar_registers_the_ids_without_a_hook_or_the_simulator():
    code = f"""
import sys
finders = list(sys.meta_path)
import neurocar, gymnasium
print(gymnasium.spec("{FIGURE8}").name, sys.meta_path == finders, "numba" in sys.modules)
"""
    assert python(code, "--help") == "NeuroCar-Figure8 True False"  # also in a script that is asked for help
