"""Stable-Baselines3's PPO on the batch engine. Needs the `rl` extra."""

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import neurocar_env  # noqa: F401  (registers the ids)
import trainers

torch.set_num_threads(1)  # the fastest, for so small a network
# `PPO("MlpPolicy", gym.make("NeuroCar-Figure8-v0"))` works too, one car at a time.
cars = VecNormalize(trainers.SB3VecEnv(gym.make_vec("NeuroCar-Figure8-v0", 32, autoreset_mode="SameStep")))
settings = {"n_steps": 64, "batch_size": 256, "learning_rate": 1e-3, "gamma": 0.995, "gae_lambda": 0.98}
model = PPO("MlpPolicy", cars, policy_kwargs={"log_std_init": -0.75}, seed=0, device="cpu", **settings).learn(100_000)


def policy(observation):
    return model.predict(cars.normalize_obs(observation), deterministic=True)[0]


episode = trainers.play(policy, gym.make("NeuroCar-Figure8-v0"), seed=0)
print(f"return {episode.total_reward:.1f}, progress {episode.info['progress']:.0%}")
