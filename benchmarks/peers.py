"""Other driving environments, where they are installed. They do different work; see docs/performance.md."""

import importlib
import os

import gymnasium as gym
import numpy as np
from timing import at_random, driving, rates_of, replay, row, seeing, spread


def envpool_round(name):
    env = importlib.import_module("envpool").make_gymnasium(name, num_envs=32, num_threads=os.cpu_count())
    env.reset()
    return replay(env.step, [np.array([env.action_space.sample() for _ in range(32)]) for _ in range(40)], 32)


def four_agents():
    """Counts a step for each of the four cars."""
    config = dict(gym.make("highway_env:racetrack-v0").unwrapped.config)
    config |= {
        "controlled_vehicles": 4,
        "other_vehicles": 0,
        "observation": {"type": "MultiAgentObservation", "observation_config": config["observation"]},
        "action": {"type": "MultiAgentAction", "action_config": config["action"]},
    }
    one_round = at_random(gym.make("highway_env:racetrack-v0", config=config), 30)
    return lambda: np.multiply(one_round(), (4, 1))


def peers(_tracks):
    single, batch = driving(None), driving(4096)
    candidates = {
        "Gymnasium CarRacing-v3": (lambda: at_random(gym.make("CarRacing-v3"), 100), single, "`gym.make`"),
        "highway-env racetrack-v0": (lambda: at_random(gym.make("highway_env:racetrack-v0"), 60), single, "`gym.make`"),
        "highway-env racetrack-v0, four agents": (four_agents, driving(4096, cars=4), "batch of worlds of four"),
        "EnvPool CarRacing-v3": (lambda: envpool_round("CarRacing-v3"), batch, "`gym.make_vec`"),
        "EnvPool CarRacing-v3, against pixels": (lambda: envpool_round("CarRacing-v3"), seeing(), "batch of pixels"),
        "EnvPool racetrack-v0": (lambda: envpool_round("racetrack-v0"), batch, "`gym.make_vec`"),
    }
    for name, (build, ours, interface) in candidates.items():
        try:
            theirs = build()
        except (ImportError, AssertionError, gym.error.Error):
            row(name, "not installed")
        else:
            rates = rates_of(theirs, ours, repeats=5)
            ratio = spread(rates[1] / rates[0], "x", ",.0f")
            row(name, f"{np.median(rates[0]):,.0f} steps/s", f"our {interface} is {ratio}")
