"""A state goes only where it carries on exactly."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from support import FIGURE8

from neurocar_env import load_track


def started(count=2, **options):
    options = {"track": "circuit", **options}
    env = (gym.make_vec(FIGURE8, count, **options) if count else gym.make(FIGURE8, **options)).unwrapped
    env.reset(seed=count)
    return env


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("mirror", True),
        ("reverse", True),
        ("track_width", 12),
        ("track_scale", 1.000001),
        ("split", "test"),
        ("laps", 2),
        ("time_limit", 7),
        ("stall_steps", 5),
        ("random_start", True),
        ("rays", (-80, -45, 0, 45, 80)),
        ("ray_range", 41),
        ("observe", ("proximity", "speed")),
        ("actions", "discrete"),
        ("reward", "distance"),
        ("car", {"mass": 1000}),
        ("max_episode_steps", 9),
        ("autoreset_mode", "SameStep"),
    ],
)
def test_another_option_is_refused_by_name(option, value):
    env = started()
    before = env.get_state()
    with pytest.raises(ValueError, match=f"other .*{option}"):
        env.set_state(started(**{option: value}).get_state())
    assert data_equivalence(before, env.get_state(), exact=True)


def test_the_order_of_a_pool_counts():
    with pytest.raises(ValueError, match="other tracks"):
        started(track=["oval", "circuit"]).set_state(started(track=["circuit", "oval"]).get_state())


def test_the_same_task_by_other_names_is_taken():
    env = started()
    road = load_track("circuit").replace(name="mine").to_dict()
    other = started(track=road, time_limit=env.config.time_limit, car={"mass": 1200}, render_mode="rgb_array")
    other.set_state({name: np.array(array.tolist()) for name, array in env.get_state().items()})


def test_one_car_moves_between_the_engines():
    single, batch = started(None, random_start=True), started(1, random_start=True, max_episode_steps=50)
    batch.set_state(single.get_state())
    assert np.array_equal(batch.pose[0], single.pose)
    batch.step([[0, 1]])
    single.set_state(batch.get_state())
    assert np.array_equal(batch.pose[0], single.pose)
