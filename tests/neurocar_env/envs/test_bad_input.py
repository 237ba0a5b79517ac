import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from support import FIGURE8, parked


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lapz": 2}, "unknown option 'lapz'; did you mean 'laps'"),
        ({"laps": 0}, "'laps' cannot be 0"),
        ({"ray_range": float("nan")}, "'ray_range'"),
        ({"rays": np.linspace(0, 90, 2049)}, "'rays'.*2048"),
        ({"rays": 5}, "'rays'"),
        ({"observe": ["sped"]}, "'observe'.*'speed'"),
        ({"actions": "wheel"}, "'actions'"),
        ({"car": {"mas": 1}}, "did you mean 'car.mass'"),
        ({"car": {"wheelbase": 9}}, "wheelbase"),
        ({"track": "ovel"}, "did you mean 'oval'"),
        ({"track": "missing.csv"}, "cannot read missing.csv"),
        ({"track": []}, "'track'"),
        ({"track_width": 1.5}, "this car needs"),
        ({"track": "highway", "laps": 2}, "open track"),
    ],
)
def test_a_bad_option_is_named(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(FIGURE8, **options)


@pytest.mark.parametrize(
    "options", [{"num_envs": 0}, {"num_envs": 10**9}, {"autoreset_mode": "never"}, {"max_episode_steps": 0}]
)
def test_a_bad_batch_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gym.make_vec(FIGURE8, **options)


@pytest.mark.parametrize(
    ("scheme", "action"),
    [
        ("continuous", np.float32([np.nan, 0])),
        ("continuous", [0, np.inf]),
        ("continuous", [0, 0, 0]),
        ("continuous", ["left", 1]),
        ("opposed", [0, 0, np.nan, 0]),
        ("buttons", [0, 2, 0, 0]),
        ("discrete", 9),
        ("discrete", 1.5),
        ("discrete", np.nan),
    ],
)
def test_a_bad_action_changes_nothing(scheme, action):
    single, batch = gym.make(FIGURE8, actions=scheme).unwrapped, parked(count=3, actions=scheme)
    good = single.action_space.sample()
    for env, actions in ((single, action), (batch, [good, good, action])):
        env.reset(seed=0)
        before = env.get_state()
        with pytest.raises(ValueError, match="action"):
            env.step(actions)
        assert data_equivalence(before, env.get_state(), exact=True)


def test_a_step_needs_a_reset_and_a_reset_needs_sound_arguments():
    env = parked(count=2)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros((2, 2), np.float32))
    for arguments in (
        {"seed": [1]},
        {"seed": -1},
        {"seed": [1, "a"]},
        {"options": {"reset_mask": [1, 0]}},
        {"options": {"mask": 1}},
    ):
        with pytest.raises(ValueError, match=r"seed|reset_mask"):
            env.reset(**arguments)


@pytest.mark.parametrize("options", [{"count": 3}, {"count": 2, "track": "oval"}, {"count": 2, "rays": [0]}])
def test_a_state_from_another_env_is_refused(options):
    other = parked(**options)
    other.reset()
    with pytest.raises(ValueError, match="state"):
        parked(count=2).set_state(other.get_state())
