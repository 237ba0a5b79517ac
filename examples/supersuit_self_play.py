"""Self-play through PettingZoo: one PPO policy drives every car. Needs the `rl` extra and `supersuit`."""

import numpy as np
import supersuit
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import neurocar_env

torch.set_num_threads(1)  # the fastest, for so small a network


def race():
    return neurocar_env.parallel_env(cars=2, track="oval", observe=["distance", "speed", "rivals"], action_repeat=4)


def mean_progress(races=5):
    env, progress = race(), {}
    for seed in range(races):
        observations, _ = env.reset(seed=seed)
        while env.agents:
            seen = cars.normalize_obs(np.array([observations[agent] for agent in env.agents]))
            actions = model.predict(seen, deterministic=True)[0]
            observations, _, _, _, infos = env.step(dict(zip(env.agents, actions, strict=True)))
            progress |= {(seed, agent): info["progress"] for agent, info in infos.items()}
    return np.mean(list(progress.values()))


# A car that is out leaves `agents`. `black_death_v3` keeps its row, with zeros, until the race is over.
one_race = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.black_death_v3(race()))
races = supersuit.concat_vec_envs_v1(one_race, 8, base_class="stable_baselines3")
races.venv.reset(seed=0)  # SuperSuit's adapter lacks the `seed` method that PPO(seed=...) would call
torch.manual_seed(0)
np.random.seed(0)

cars = VecNormalize(races)
settings = {"n_steps": 64, "batch_size": 256, "learning_rate": 2e-3, "gamma": 0.98}
model = PPO("MlpPolicy", cars, policy_kwargs={"log_std_init": -0.75}, device="cpu", **settings)
print(f"before: progress {mean_progress():.0%}")
model.learn(25_000)
print(f"after: progress {mean_progress():.0%}")
