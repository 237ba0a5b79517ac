import os

os.environ["SDL_VIDEODRIVER"] = "dummy"

import pytest
from hypothesis import settings
from support import QUICK, neurocar, sized

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=sized(8, 25, 100), database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with NEUROCAR_CI_TESTS=1 or NEUROCAR_FULL_TESTS=1")


def pytest_collection_modifyitems(items):
    for item in items:
        if QUICK and item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip(reason="slow: NEUROCAR_CI_TESTS=1 runs it"))


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """A short figure-eight run whose champion laps. Tests must not change it."""
    folder = tmp_path_factory.mktemp("trained") / "run"
    neurocar("train", "--generations", 20, "--seed", 1, "--out", folder)
    return folder
