"""Telemetry, against shapely and finite differences."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from support import FIGURE8, RANDOM, parked, put

from neurocar_env import RuleBasedDriver

STEP = 1 / 30


def weaving(driver, step):
    return driver() + np.float32([0.15 * np.sin(step / 6), 0])


@pytest.mark.parametrize("track", ["circuit", "random:4", "highway"])
def test_offset_and_heading_error_match_shapely(track):
    env = parked(count=21, track=track, random_start=True)
    line = (shapely.LinearRing if env.track.closed else shapely.LineString)(env.track.centerline)
    driver, widest = RuleBasedDriver(env), 0
    env.reset(seed=0)
    for step in range(300):
        env.step(weaving(driver, step))
        now = env.telemetry()
        along = shapely.line_locate_point(line, shapely.points(now["x"], now["y"]))
        inside = (along > 1) & (along < line.length - 1)
        behind, foot, ahead = (
            shapely.get_coordinates(shapely.line_interpolate_point(line, along + shift)) @ [1, 1j]
            for shift in (-0.7, 0, 0.7)
        )
        direction = np.sign(ahead - behind)
        offset = ((now["x"] + 1j * now["y"] - foot) / direction).imag
        error = np.angle(np.exp(1j * now["heading"]) / direction)
        np.testing.assert_allclose(now["offset"][inside], offset[inside], atol=0.04)
        np.testing.assert_allclose(now["heading_error"][inside], error[inside], atol=0.03)
        widest = max(widest, abs(now["offset"]).max())
    assert widest > 1


def test_the_heading_error_is_wrapped():
    env = parked(count=3, track="highway")
    env.reset(seed=0)
    put(env, heading=np.array([3.0, 3.3, -13.0]))
    assert env.telemetry()["heading_error"] == pytest.approx([3.0, 3.3 - 2 * np.pi, 4 * np.pi - 13.0])


def test_speeds_match_finite_differences():
    env = gym.make(FIGURE8, observe=["steering"]).unwrapped
    driver = RuleBasedDriver(env)
    env.reset(seed=0)
    for step in range(200):
        before = env.telemetry()
        observation, *_, info = env.step(weaving(driver, step))
        after = env.telemetry()
        moved = complex(after["x"] - before["x"], after["y"] - before["y"]) * np.exp(-1j * before["heading"]) / STEP
        expected = {"speed": abs(moved), "forward_speed": moved.real, "side_speed": moved.imag, "time": step * STEP}
        expected["yaw_rate"] = (after["heading"] - before["heading"]) / STEP
        assert {name: before[name] for name in expected} == pytest.approx(expected, abs=1e-9)
        assert after["steering"] == pytest.approx(0.55 * observation[0], abs=1e-6)
        assert after["distance"] == pytest.approx(info["progress"] * env.track.length)
    assert all(type(value) is float for value in after.values())


def test_engines_agree_and_each_call_gives_new_arrays():
    options = {"random_start": True, "pool_size": 3}
    batch, sync = gym.make_vec(RANDOM, 5, **options), gym.make_vec(RANDOM, 5, "sync", **options)
    with pytest.raises(gym.error.ResetNeeded):
        batch.telemetry()
    batch.reset(seed=0)
    sync.reset(seed=0)
    first, driver = batch.telemetry(), RuleBasedDriver(batch)
    for step in range(100):
        actions = weaving(driver, step)
        batch.step(actions)
        sync.step(actions)
    singles = sync.call("telemetry")
    for name, values in batch.telemetry().items():
        np.testing.assert_allclose(values, [one[name] for one in singles], rtol=0, atol=1e-6)
    assert not first["speed"].any()
