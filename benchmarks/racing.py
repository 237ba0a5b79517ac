"""What races give. Run: python benchmarks/racing.py blame|duel

blame: evolve attackers that are paid only for putting opponents out, and count what they gain.
duel: race `rival` against a `racer` that is trained alone on the same track, from both places of the grid.
"""

import sys

import gymnasium as gym
import numpy as np

import neurocar
import trainers
from neurocar.experiments import PRESETS
from neurocar.viewer.scenes.grid import Grid

RACE = "NeuroCar-Race-v0"
HUNT = {"time_limit": 15, "laps": None, "stall_steps": None, "observe": "distance,velocity,steering,lookahead,rivals"}


def hunt(networks, seeds):
    """For each network: how many opponents are out after 15 s, and whether it is still racing itself.

    It starts 30 m ahead of the grid, so that all three must come past.
    """
    env = gym.make_vec(RACE, len(networks), autoreset_mode="Disabled", **HUNT)
    track, act = env.unwrapped.tracks[0], networks.forward()
    node = round(30 / track.spacing)
    observations, _ = env.reset(seed=seeds, options={"pose": [*track.centerline[node], track.headings[node]]})
    ended = np.zeros(len(networks), bool)
    while not ended.all():
        observations, _, terminated, truncated, info = env.step(act(observations))
        ended = terminated | truncated
    return np.isnan(env.unwrapped.snapshot().rivals[..., 0]).sum(axis=1), ~info["crashed"]


def blame(seeds=3, generations=100):
    sample = gym.make(RACE, **HUNT)
    layout = trainers.Layout.for_spaces(sample.observation_space, sample.action_space, hidden=[8])
    print("seed | opponents out in a race | of those, with the attacker still in | attacker out")
    for seed in range(seeds):
        optimiser = trainers.GA(layout, trainers.TrainConfig(seed=seed))
        for generation in range(generations):
            networks = optimiser.ask().networks
            victims, survived = hunt(networks, [1000 * seed + generation] * len(networks))
            # A crash that takes both out earns a little, or the search would have nothing to climb.
            optimiser.tell(fitness := victims * np.where(survived, 1.0, 0.1))
        victims, survived = hunt(networks.take([int(np.argmax(fitness))] * 200), trainers.TEST_SEED)
        print(f"{seed} | {victims.mean():.2f} | {(victims * survived).mean():.2f} | {1 - survived.mean():.0%}")


def duel(seeds=5):
    rival = neurocar.load_driver("rival")
    print("racer's seed | its lap alone | rival from pole | rival from behind")
    for seed in range(seeds):
        preset = trainers.read_config(PRESETS["racer"])
        racer = neurocar.load_driver(trainers.train("NeuroCar-Circuit-v0", preset, seed=seed))
        outcomes = []
        for drivers in ([rival, racer], [racer, rival]):
            grid = Grid(drivers, {"track": "circuit"})
            while grid.race.agents:
                grid.step()
            ours, theirs = sorted(grid.racers, key=lambda one: one.name != "rival")
            won = ours.info["is_success"] and ours.info["position"] == 1
            statuses = "; ".join(one.status(one.snapshot()) for one in (ours, theirs))
            outcomes.append(f"{'wins' if won else 'loses'} ({statuses})")
        print(f"{seed} | {neurocar.evaluate(racer).lap_time:.2f} s | {' | '.join(outcomes)}", flush=True)


if __name__ == "__main__":
    {"blame": blame, "duel": duel}[sys.argv[1]]()
