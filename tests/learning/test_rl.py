import random

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, HIGHWAY, python

import trainers
from trainers import EnvDescription, TrainConfig, Training, train
from trainers.rl.envs import same_step_env

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv  # noqa: E402


@pytest.mark.parametrize("env_id", [FIGURE8, HIGHWAY, "CartPole-v1"])
def test_the_adapter_matches_dummy_vec_env(env_id):
    options = {"max_episode_steps": 25} if env_id == "CartPole-v1" else {"random_start": True, "time_limit": 2.5}
    ours = trainers.SB3VecEnv(same_step_env([EnvDescription(env_id, options).vector], 5))
    theirs = DummyVecEnv([lambda: Monitor(gym.make(env_id, **options))] * 5)
    assert ours.seed(4) == theirs.seed(4)
    np.testing.assert_allclose(ours.reset(), theirs.reset(), atol=1e-5)
    theirs.action_space.seed(0)
    endings = set()
    for step in range(400):
        if step % 40 == 0 or env_id == "CartPole-v1":
            actions = np.array([theirs.action_space.sample() for _ in range(5)])
        (*mine, my_infos), (*expected, infos) = ours.step(actions), theirs.step(actions)
        for pair in zip(mine, expected, strict=True):
            np.testing.assert_allclose(*pair, atol=1e-5, strict=True)
        for one, other in zip(my_infos, infos, strict=True):
            if "episode" in other:
                one["episode"]["t"] = other["episode"]["t"]
            assert one.keys() == other.keys() and all(one[key] == pytest.approx(other[key], abs=1e-5) for key in one)
        endings |= {info["TimeLimit.truncated"] for info in infos if "terminal_observation" in info}
    assert endings == {True, False}


def test_the_adapter_refuses_other_modes():
    with pytest.raises(ValueError, match="SameStep"):
        trainers.SB3VecEnv(gym.make_vec(FIGURE8, 2))


@pytest.mark.filterwarnings("error::UserWarning")
def test_stock_stable_baselines_works():
    check_env(gym.make(FIGURE8).unwrapped)
    assert sb3.PPO("MlpPolicy", gym.make(FIGURE8), n_steps=64, device="cpu").learn(64).num_timesteps == 64


@pytest.mark.parametrize(
    ("algo", "actions"),
    [
        ("ppo", "continuous"),
        ("ppo", "gas"),
        ("ppo", "buttons"),
        ("ppo", "discrete"),
        ("sac", "gas"),
        ("dqn", "discrete"),
    ],
)
def test_the_champion_gives_the_models_actions_without_torch(tmp_path, algo, actions):
    states = random.getstate(), np.random.get_state()[1].tolist()
    with Training(
        EnvDescription(FIGURE8, {"actions": actions}), TrainConfig(algo=algo, max_steps=4200), tmp_path
    ) as training:
        training.run()
        agent = training.learner.agent
    assert (random.getstate(), np.random.get_state()[1].tolist()) == states
    observations = np.random.default_rng(0).random((200, 6), np.float32)
    np.save(tmp_path / "in.npy", observations)
    code = """import sys; sys.modules['torch'] = None
import numpy as np, trainers; np.save('out.npy', trainers.load_champion('.')(np.load('in.npy')))"""
    python(code, cwd=tmp_path)
    expected = agent.model.predict(agent.env.normalize_obs(observations), deterministic=True)[0]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=0, atol=1e-5)


def test_ppo_learns_to_lap():
    result = train(FIGURE8, algo="ppo", max_steps=300_000, stop_on_success=True)
    assert result.champion.about["confirmed"]["success_rate"] == 1 and result.env_steps <= 300_000


def test_a_seed_repeats_and_a_resume_carries_on(tmp_path):
    first, second = (train(FIGURE8, algo="ppo", generations=1, out=tmp_path / name) for name in "ab")
    assert np.array_equal(first.champion.network.weights, second.champion.network.weights)
    resumed = train(FIGURE8, generations=2, resume=tmp_path / "a")
    assert resumed.history[0][:3] == first.history[0][:3] and resumed.history[1].env_steps > first.env_steps + 8000


@pytest.mark.parametrize(
    ("algo", "env_id", "needs"), [("sac", "CartPole-v1", "Box"), ("dqn", "Pendulum-v1", "Discrete")]
)
def test_unusable_actions_are_refused_before_anything_is_written(tmp_path, algo, env_id, needs):
    with pytest.raises(ValueError, match=f"{algo} needs {needs} actions"):
        train(env_id, algo=algo, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_sac_with_state_dependent_noise_exports_the_policy_that_it_trained():
    with Training(FIGURE8, settings={"algo": "sac", "sac.options.use_sde": True}) as training:
        agent = training.learner.agent
    agent.model.actor.mu[0].weight.data *= 40  # into the range where the library clips
    observations = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
    expected = agent.model.predict(agent.env.normalize_obs(observations), deterministic=True)[0]
    assert np.abs(expected).max() == pytest.approx(np.tanh(2))
    np.testing.assert_allclose(trainers.Champion(agent.network())(observations), expected, rtol=0, atol=1e-5)
