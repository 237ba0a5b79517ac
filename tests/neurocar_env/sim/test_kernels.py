"""The kernels' parts on their own, and adding to them."""

import json
import re
import shutil

import numba
import numpy as np
import pytest
from support import FIGURE8, ROOT, python

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.lanes import mask_of
from neurocar_base.simd.structs import Records, pointer_at
from neurocar_env.sim.memory import (
    BATCH_POINTER,
    CRASHED,
    CUT_SHORT,
    FINISHED,
    RUNNING,
    STALLED,
    TIMED_OUT,
    Batch,
    Cars,
)
from neurocar_env.sim.task.ending import decide_ending


def copy_packages(folder, *names):
    for name in names:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))


def test_each_lane_gives_the_set_bits_in_order():
    listed = numba.njit(lambda lanes: [lane for lane in each_lane(lanes)])  # noqa: C416
    assert [listed(lanes) for lanes in (0, 0b1000_0000_0010_0101, 0xFFFF)] == [[], [0, 2, 5, 15], list(range(16))]


def test_endings_take_precedence_in_order():
    @numba.njit
    def run(address, moved, finished):
        batch = pointer_at(BATCH_POINTER, address)
        decide_ending(batch, batch.cars, mask_of(moved), mask_of(finished))

    cars = Records(Cars).array
    batch = Records(Batch).set(cars=cars, max_steps=100, stall_steps=70)
    # Each car has one more reason to end than the car before it, but the last did not take the step.
    cars["steps"][0, :7] = [99, 100, 200, 200, 200, 200, 200]
    cars["step_limit"] = 200
    cars["mark_step"][0, :7] = [99, 100, 200, 130, 130, 130, 130]
    cars["contact"][0, [4, 6]] = 1
    run(batch.address, 0b011_1111, 0b010_0000)
    assert cars["outcome"][0, :7].tolist() == [RUNNING, CUT_SHORT, TIMED_OUT, STALLED, CRASHED, FINISHED, RUNNING]


@pytest.mark.slow
def test_a_sensor_and_a_reward_are_one_entry_each(tmp_path):
    """The entries are those that docs/development.md shows."""
    copy_packages(tmp_path, "neurocar_base", "neurocar_env")
    page = (ROOT / "docs" / "development.md").read_text(encoding="utf-8")
    for decorator, module in (("@sensor", "sensing/sensors.py"), ("@reward", "task/rewards.py")):
        with (tmp_path / "neurocar_env" / "sim" / module).open("a", encoding="utf-8") as source:
            source.write("\n\n" + re.search(rf"```py\n({decorator}.*?)```", page, re.DOTALL)[1])
    code = f"""
import json, gymnasium as gym, numpy as np, neurocar_env
options = dict(observe=["speed", "compass", "steering"], reward="smooth")
found = []
for env in gym.make("{FIGURE8}", **options), gym.make_vec("{FIGURE8}", 1, **options):
    env.reset(seed=0)
    for _ in range(20):
        before = env.unwrapped.telemetry()["distance"]
        observation, reward, *_ = env.step(np.reshape([0.3, 1], env.action_space.shape))
    now = env.unwrapped.telemetry()
    expected = [now["speed"] / 39, np.cos(now["heading"]), np.sin(now["heading"]), now["steering"] / 0.55]
    expected.append(now["distance"] - before - 0.1 * abs(now["yaw_rate"]))
    found.append([np.append(observation, reward).tolist(), np.ravel(expected).tolist()])
print(json.dumps([env.observation_labels, env.single_observation_space.low.tolist(), found]))
"""
    labels, low, found = json.loads(python(code, cwd=tmp_path, PYTHONPATH=str(tmp_path)))
    assert labels == ["speed", "east", "north", "steering angle"] and low == [0, -1, -1, -1]
    np.testing.assert_allclose(*np.swapaxes(found, 0, 1), atol=1e-6)


@pytest.mark.slow
def test_the_cache_follows_the_sources_of_a_kernels_own_package(tmp_path):
    copy_packages(tmp_path, "neurocar_base")
    for folder in ("ours", "ours/outer", "ours/inner", "theirs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "__init__.py").touch()
    (tmp_path / "ours/outer/caller.py").write_text(
        "from neurocar_base.simd.kernels import compiled\n"
        "from ours.inner.callee import value\n"
        "@compiled\n"
        "def outer(): return value()"
    )
    callee = "from neurocar_base.simd.kernels import inlined\n@inlined\ndef value(): return "
    report = "from ours.outer.caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"
    for edited, addition, expected in [
        ("ours/inner/callee.py", f"{callee}1", "1 0"),
        ("theirs/__init__.py", "# edited", "1 1"),
        ("ours/inner/callee.py", " + 21", "22 0"),
        ("neurocar_base/simd/lanes.py", "# edited", "22 0"),
    ]:
        with (tmp_path / edited).open("a") as source:
            source.write(addition)
        assert python(report, cwd=tmp_path, PYTHONPATH=str(tmp_path)) == expected
