"""`action_repeat` and `crash_penalty`, against the plain environment stepped by hand."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIGURE8, HIGHWAY, RANDOM, parked

WORLDS = [
    (FIGURE8, {"random_start": True, "time_limit": 4.1}),
    (FIGURE8, {"car": {"width": 1, "top_speed": 80}, "rays": range(-180, 180, 30), "observe": "hit,lookahead"}),
    (HIGHWAY, {"rays": range(-90, 91, 20)}),
    (RANDOM, {"pool_size": 3, "stall_steps": 11}),
]


@given(st.sampled_from(WORLDS), st.integers(2, 9), st.floats(0, 100), st.integers(0, 99))
def test_a_held_action_is_the_same_action_again(world, repeat, penalty, seed):
    env_id, options = world
    held, plain = (
        parked(env_id, 20, action_repeat=repeat, crash_penalty=penalty, **options),
        parked(env_id, 20, **options),
    )
    held.reset(seed=seed)
    crashed = plain.reset(seed=seed)[1]["crashed"]
    rng = np.random.default_rng(seed)
    for _ in range(200 // repeat):
        actions = rng.uniform([-0.5, -0.2], 1, (20, 2)).astype(np.float32)
        before = plain.unwrapped.telemetry()["time"]
        steps = [plain.step(actions) for _ in range(repeat)]
        observations, rewards, terminated, truncated, info = held.step(actions)
        expected, _, *flags, last = steps[-1]
        assert observations.tobytes() == expected.tobytes() and np.array_equal([terminated, truncated], flags)
        assert rewards == pytest.approx(sum(step[1] for step in steps) - penalty * (last["crashed"] & ~crashed))
        assert info["steps"] == pytest.approx(30 * (plain.unwrapped.telemetry()["time"] - before))
        crashed = last["crashed"]
    assert (terminated | truncated).any()


def test_a_stall_has_a_penalty_of_its_own():
    env = gym.make(FIGURE8, stall_steps=3, crash_penalty=1, stall_penalty=7)
    env.reset()
    assert [env.step([0, 0])[1] for _ in range(4)] == [0, 0, -7, 0]


def test_gymnasiums_limit_counts_actions_on_both_engines():
    assert {
        tuple(bool(env.step(np.float32([[0, 1]]))[3][0]) for _ in range(3))
        for mode in ("sync", "vector_entry_point")
        if (env := gym.make_vec(FIGURE8, 1, mode, action_repeat=4, max_episode_steps=3)).reset()
    } == {(False, False, True)}


@pytest.mark.parametrize("options", [{"action_repeat": 0}, {"action_repeat": 1.5}, {"crash_penalty": -1}])
def test_bad_values_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gym.make(FIGURE8, **options)
