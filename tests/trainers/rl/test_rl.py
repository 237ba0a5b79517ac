import csv
import random

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, HIGHWAY, python, sampled

import trainers
from trainers import Champion, EnvDescription, TrainConfig, Training, train
from trainers.rl.envs import same_step_env
from trainers.rl.settings import PPOSettings

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402
from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402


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


@pytest.mark.filterwarnings("error::UserWarning")
def test_evaluate_policy_reports_true_returns_even_under_a_normaliser():
    cars = trainers.SB3VecEnv(gym.make_vec(FIGURE8, 3, autoreset_mode="SameStep"))
    model = sb3.PPO("MlpPolicy", VecNormalize(cars, norm_obs=False), n_steps=64, device="cpu", seed=0).learn(192)
    returns, lengths = evaluate_policy(model, model.get_env(), 6, return_episode_rewards=True)
    alone = trainers.play(model, gym.make(FIGURE8), 0)
    assert returns == pytest.approx([alone.total_reward] * 6, abs=1e-3) and lengths == [alone.steps] * 6


def test_the_kind_of_budget_picks_the_settings_and_a_run_keeps_them(tmp_path):
    by_seconds, by_steps = (
        trainers.configured(None, {"env.id": FIGURE8, "algo": "ppo", "ppo.epochs": 3, **budget}).tables["ppo"]
        for budget in ({"max_seconds": 1}, {"max_steps": 1})
    )
    assert by_seconds["envs"] > by_steps["envs"] and by_seconds["epochs"] == by_steps["epochs"] == 3
    train(FIGURE8, algo="ppo", max_steps=3000, out=tmp_path, **{"ppo.epochs": 3})
    train(resume=tmp_path, max_seconds=60, generations=2)
    assert trainers.RunFolder(tmp_path).read_config().table("ppo", PPOSettings) == PPOSettings.parse(by_steps)


def test_wrappers_see_every_step_and_other_tasks_keep_the_plain_defaults():
    wrapped = trainers.configured(None, {"env.id": FIGURE8, "env.wrappers": ["own_code:Speed"], "algo": "ppo"})
    assert wrapped.tables["ppo"]["action_repeat"] is wrapped.tables["ppo"]["crash_penalty"] is None
    foreign = trainers.configured(None, {"env.id": "CartPole-v1", "algo": "ppo", "max_seconds": 1})
    assert foreign.table("ppo", PPOSettings) == PPOSettings()


def test_a_baselines_own_action_repeat_is_counted_in_simulation_steps():
    with Training(FIGURE8, settings={"algo": "ppo", "ppo.action_repeat": 7, "ppo.envs": 4}) as training:
        env, driven = training.learner._make_env(5), 0
        env.reset(seed=0)
        for _ in range(60):
            *_, info = env.step(np.tile(np.float32([1, 1]), (5, 1)))
            driven += info["steps"].sum() + info.get("final_info", {"steps": np.zeros(1)})["steps"].sum()
        assert training.budget.env_steps == driven < 60 * 5 * 7


@pytest.mark.parametrize(("algo", "loss"), [("ppo", "value_loss"), ("sac", "critic_loss"), ("dqn", "loss")])
def test_losses_and_returns_are_logged_across_a_resume(tmp_path, algo, loss):
    settings = {"env.time_limit": 2, f"{algo}.round_steps": 2500, f"{algo}.envs": 16, "env.actions": "discrete"}
    train(FIGURE8, settings | ({"env.actions": "gas"} if algo == "sac" else {}), algo=algo, generations=1, out=tmp_path)
    train(resume=tmp_path, generations=2)
    rows = list(csv.DictReader((tmp_path / "losses.csv").read_text().splitlines()))
    assert [row["generation"] for row in rows] == ["1", "2"]
    assert all(np.isfinite([float(row[loss]), float(row["mean_return"])]).all() for row in rows)


def test_the_librarys_own_logging_options_work(tmp_path, capsys):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    options = {"ppo.options.verbose": 1, "ppo.options.tensorboard_log": str(tmp_path), "env.time_limit": 1}
    result = train(FIGURE8, options, algo="ppo", generations=1)
    assert "value_loss" in capsys.readouterr().out
    (point,) = events.EventAccumulator(str(tmp_path / "PPO_1")).Reload().Scalars("rollout/ep_rew_mean")
    assert (point.step, point.value) == (result.env_steps, pytest.approx(result.history[0].mean_return))


def test_the_adapter_refuses_other_modes():
    with pytest.raises(ValueError, match="SameStep"):
        trainers.SB3VecEnv(gym.make_vec(FIGURE8, 2))


@pytest.mark.filterwarnings("error::UserWarning")
def test_stock_stable_baselines_works():
    check_env(gym.make(FIGURE8).unwrapped)
    assert sb3.PPO("MlpPolicy", gym.make(FIGURE8), n_steps=64, device="cpu").learn(64).num_timesteps == 64


@pytest.mark.parametrize(
    ("algo", "actions"),
    sampled(
        [
            *(("ppo", kind) for kind in ("continuous", "gas", "buttons", "discrete")),
            ("sac", "gas"),
            ("dqn", "discrete"),
        ],
        quick=3,
    ),
)
def test_the_champion_gives_the_models_actions_without_torch(tmp_path, algo, actions):
    states = random.getstate(), np.random.get_state()[1].tolist()
    with Training(
        EnvDescription(FIGURE8, {"actions": actions}), TrainConfig(algo=algo, max_steps=4200), tmp_path
    ) as training:
        training.run()
        agent = training.learner.agent
        Champion(agent.network()).save(tmp_path / "last.npz")  # the run's champion may be from an earlier round
    assert (random.getstate(), np.random.get_state()[1].tolist()) == states
    observations = np.random.default_rng(0).random((200, 6), np.float32)
    np.save(tmp_path / "in.npy", observations)
    code = """import sys; sys.modules['torch'] = None
import numpy as np, trainers; np.save('out.npy', trainers.load_champion('last.npz')(np.load('in.npy')))"""
    python(code, cwd=tmp_path)
    expected = agent.model.predict(agent.env.normalize_obs(observations), deterministic=True)[0]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=0, atol=1e-5)


@pytest.mark.slow
def test_ppo_learns_to_lap():
    result = train(FIGURE8, algo="ppo", max_steps=300_000, stop_on_success=True)
    assert result.champion.about["confirmed"]["success_rate"] == 1 and result.env_steps <= 300_000


def test_a_seed_repeats_and_a_resume_carries_on(tmp_path):
    first, second = (train(FIGURE8, algo="ppo", generations=1, out=tmp_path / name) for name in "ab")
    assert np.array_equal(first.champion.network.weights, second.champion.network.weights)
    resumed = train(FIGURE8, generations=2, resume=tmp_path / "a")
    assert resumed.history[0][:3] == first.history[0][:3] and resumed.history[1].env_steps > first.env_steps + 1000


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
