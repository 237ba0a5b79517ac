"""The episodes of release 0.1.0 are still the same."""

import hashlib
import json
from pathlib import Path

import llvmlite.binding
import pytest
from release.episodes import CASES, episodes

RECORDED = json.loads(Path(__file__).with_name("fingerprints.json").read_text())


def test_every_recorded_case_is_run():
    assert sorted(CASES) == sorted(RECORDED["cases"])


@pytest.mark.parametrize("case", CASES)
def test_an_episode_is_as_released(case):
    rows, recorded = episodes(case), RECORDED["cases"][case]
    assert rows.reshape(3, -1).sum(axis=1).tolist() == pytest.approx(recorded["sums"], rel=1e-5)
    # Another processor may round differently, for one if it has no fused multiply-add.
    if llvmlite.binding.get_host_cpu_name() == RECORDED["processor"]:
        assert hashlib.sha256(rows.tobytes()).hexdigest() == recorded["sha256"]
