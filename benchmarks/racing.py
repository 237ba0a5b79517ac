"""What races give. Run: python benchmarks/racing.py attack|opponent|rival [DRIVER ...]

attack: evolve drivers for a race's return, with opponents to hit, and count what a touch ever gains them.
opponent: time the best opponent of NeuroCar-Race-v1 against the reference lap.
rival: race `rival`, or other champions, in the tests of NeuroCar-Race-v1, against themselves, and past slow cars.
"""

import sys

import gymnasium as gym
import numpy as np
from timing import spread

import neurocar_env
import trainers

RACE = "NeuroCar-Race-v1"
HUNT = {"track": "oval", "laps": 1, "opponent_pace": 0, "observe": "distance,velocity,steering,lookahead,rivals"}
CAR = 2  # info["contact"]


def play(policy, count, seed=trainers.TEST_SEED, start=None, **options):
    """Play a race in each world. Returns the grid's positions, the returns, the last `info`, and the environment."""
    env = gym.make_vec(RACE, count, autoreset_mode="Disabled", split="test", **options)
    observations, first = env.reset(seed=seed, options=start)
    returns, ended = np.zeros(count), np.zeros(count, bool)
    while not ended.all():
        observations, rewards, terminated, truncated, info = env.step(policy(observations))
        returns, ended = returns + rewards, terminated | truncated
    return first["position"], returns, info, env


def attack(*, seeds=3, generations=60):
    """The attackers start ahead of the grid, and are bred for their return plus a bounty for touching a car."""
    sample = gym.make(RACE, **HUNT)
    layout = trainers.Layout.for_spaces(sample.observation_space, sample.action_space, hidden=[8])
    track = sample.unwrapped.track
    start = {"pose": [*track.centerline[node := round(30 / track.spacing)], track.headings[node]]}
    print("reward | seed | touches | of those, finished | best return with a touch | best return with none")
    for reward in ("race", "lead"):
        for seed in range(seeds):
            optimiser, rows = trainers.GA(layout, trainers.TrainConfig(seed=seed)), []
            for generation in range(generations):
                networks = optimiser.ask().networks
                scenario = [1000 * seed + generation] * len(networks)
                _, returns, info, _ = play(networks.forward(), len(networks), scenario, start, reward=reward, **HUNT)
                touched = info["contact"] == CAR
                optimiser.tell(returns + touched * returns.max() * (generation % 2))
                rows.append((returns, touched, info["is_success"]))
            returns, touched, finished = (np.concatenate(part) for part in zip(*rows, strict=True))
            best = f"{returns[touched].max():.0f} | {returns[~touched].max():.0f}"
            print(f"{reward} | {seed} | {touched.sum()} | {(touched & finished).sum()} | {best}", flush=True)


def rival(*names, races=100):
    for name in names or ["rival"]:
        champion = trainers.load_champion(name)
        own = champion.env.options
        _, _, info, _ = play(champion, races, **own)
        won = info["is_success"] & (info["position"] == 1)
        print(f"{name} finishes {info['is_success'].sum()} and wins {won.sum()} of {races} races")

        grid, _, info, _ = play(champion, 2 * races, **own | {"cars": 2, "opponents": 0})
        both = info["is_success"].reshape(-1, 2).all(axis=1)
        from_behind = (info["is_success"] & (info["position"] == 1))[grid == 2]
        print(f"in {races} duels with itself, both finish {both.sum()}, and the car behind wins {from_behind.sum()}")

        _, _, info, env = play(champion, races, **own | {"track": "circuit", "laps": 8, "opponent_pace": 0})
        laps_done = env.snapshot(with_opponents=True).distance.reshape(races, -1) / env.track.length
        lapped = (laps_done[:, 1:] < laps_done[:, :1] - 1).all(axis=1) & info["is_success"]
        print(f"in {races} races of 8 laps against slow cars, it finishes and laps all three in {lapped.sum()}")


def opponent(*, races=100):
    """The best opponent leads from pole, with a slow car far behind it."""
    env = gym.make_vec(RACE, races, autoreset_mode="Disabled", split="test", opponents=1, laps=1, time_limit=600)
    env.reset(seed=trainers.TEST_SEED)
    driver = neurocar_env.RuleBasedDriver(env, pace=0.5)
    while (now := env.snapshot(with_opponents=True)).running[::2].any():
        env.step(driver())
    cars = np.flatnonzero(now.finished[1::2]) * 2 + 1
    ratios = now.seconds[cars] / [neurocar_env.reference_lap_time(now.track_of(car)) for car in cars]
    print(f"it finishes {len(cars)} of {races}, at {spread(ratios, 'x')} the reference lap")


if __name__ == "__main__":
    {"attack": attack, "rival": rival, "opponent": opponent}[sys.argv[1]](*sys.argv[2:])
