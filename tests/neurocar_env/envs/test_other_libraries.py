"""What Gymnasium's wrappers, TorchRL and Minari expect of an environment."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from support import FIGURE8, RANDOM, parked

from neurocar_base.errors import InputError
from neurocar_env import Car, RecordEpisodeStatistics, Track

TRACK = Track([(0, 0), (120, 0), (120, 70), (0, 70)], 12)
either_engine = pytest.mark.parametrize("make", [gym.make, gym.make_vec])


@either_engine
def test_an_unknown_keyword_is_a_type_error_too(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as raised:
        make(FIGURE8, frameskip=1, laps=0, track=TRACK.to_dict())
    assert isinstance(raised.value, InputError)
    assert str(raised.value).startswith("unknown option 'frameskip'; did you mean") and len(str(raised.value)) < 200


@either_engine
def test_a_spec_goes_through_json(make, tmp_path):
    TRACK.save(tmp_path / "mine.csv")
    cases = [
        {"car": Car(grip=0.7), "rays": np.linspace(-60, 60, 4), "track": TRACK, "laps": np.int64(2)},
        {"car": {"mass": np.float32(900)}, "rays": range(0, 90, 30), "track": tmp_path / "mine.csv"},
        {"rays": (0, 5), "observe": ("hit", "speed"), "track": ("oval", TRACK, {"points": TRACK.centerline})},
    ]
    if make is gym.make_vec:
        cases.append({"num_envs": np.int64(3), "autoreset_mode": AutoresetMode.DISABLED, "max_episode_steps": 5})
    for options in cases:
        env = make(FIGURE8, **options)
        spec = EnvSpec.from_json(env.spec.to_json())
        again = make(spec)
        assert spec == env.spec and again.metadata == env.metadata
        assert again.unwrapped.config == env.unwrapped.config
        assert np.array_equal(again.reset(seed=1)[0], env.reset(seed=1)[0])


def starts(env):
    return [env.reset()[0].ravel().tolist() for _ in range(3)]


@either_engine
def test_an_assigned_generator_decides_the_unseeded_episodes(make):
    fresh, used, other = (make(RANDOM, random_start=True, pool_size=3) for _ in range(3))
    seeded = used.reset(seed=4)[0]
    other.reset(seed=4)
    for env, seed in ((fresh, 1), (used, 1), (other, 2)):
        env.np_random = np.random.default_rng(seed)
    assert starts(fresh) == starts(used) != starts(other)
    used.np_random = np.random.default_rng(1)
    assert np.array_equal(used.reset(seed=4)[0], seeded)


def test_an_assigned_generator_decides_autoresets():
    poses = []
    for first_seed in (0, 50):
        env = gym.make_vec(FIGURE8, 3, random_start=True, max_episode_steps=2)
        env.reset(seed=first_seed)
        env.np_random = np.random.default_rng(1)
        for _ in range(3):
            env.step(np.zeros((3, 2)))
        poses.append(env.pose)
    assert np.array_equal(*poses)


@pytest.mark.parametrize("options", [{}, {"max_episode_steps": 60}, {"car": {"top_speed": 150}}])
def test_episode_statistics_count_a_parked_car_once(options):
    env = RecordEpisodeStatistics(parked(count=20, **options))
    actions = np.column_stack([np.linspace(0.1, 1, 20), np.linspace(0.1, 1, 20)])
    env.reset(seed=0)
    returns = 0
    for _ in range(400):
        _, rewards, terminated, truncated, _ = env.step(actions)
        returns += rewards
    assert (terminated | truncated).all() and env.episode_count == 20
    assert sorted(env.return_queue) == pytest.approx(sorted(returns))
    assert sorted(env.length_queue) == sorted(np.rint(env.unwrapped.snapshot().seconds * 30))
    env.reset(options={"reset_mask": np.arange(20) >= 15})
    for _ in range(400):
        env.step(actions)
    assert env.episode_count == 25 and sorted(list(env.return_queue)[20:]) == pytest.approx(sorted(returns[15:]))
