import os

os.environ["SDL_VIDEODRIVER"] = "dummy"

import pytest
from hypothesis import settings
from support import neurocar

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """A short figure-eight run whose champion laps. Tests must not change it."""
    folder = tmp_path_factory.mktemp("trained") / "run"
    neurocar("train", "--generations", 20, "--seed", 1, "--out", folder)
    return folder
