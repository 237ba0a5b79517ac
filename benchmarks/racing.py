"""What races give. Run: python benchmarks/racing.py blame|duel [DRIVER ...]

blame: evolve attackers that are paid only for putting opponents out, and count what they gain.
duel: race `rival`, or other drivers, against `racer`s that train alone on the same track, from both places of the grid.
"""

import sys

import gymnasium as gym
import numpy as np

import neurocar
import trainers
from neurocar.experiments import PRESETS
from neurocar.racing import Race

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


def blame(*, seeds=3, generations=100):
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


def race(first, second):
    """Return each driver's last `info`, in the grid's order."""
    duel = Race([first, second], shared=True, rules={"track": "circuit", "opponents": 0})
    while not duel.over:
        duel.step()
    return [racer.info for racer in duel.racers]


def duels_of(driver, racers):
    """Return the driver's races from pole, and those from behind. In each, its own `info` comes first."""
    return [race(driver, racer) for racer in racers], [race(racer, driver)[::-1] for racer in racers]


def won(info):
    return info["is_success"] and info["position"] == 1


def duel(*names, seeds=20):
    """Some racers crash unaided from the grid. The rule-based driver, which never gets near, shows which."""
    preset = trainers.read_config(PRESETS["racer"])
    racers = [neurocar.load_driver(trainers.train("NeuroCar-Circuit-v0", preset, seed=seed)) for seed in range(seeds)]
    laps = [neurocar.evaluate(racer).lap_time for racer in racers]
    duels = {name: duels_of(neurocar.load_driver(name), racers) for name in ("rule-based", *(names or ["rival"]))}
    _, control = duels["rule-based"]
    is_sound = np.array([won(theirs) for _, theirs in control])
    print(f"{seeds} racers lap alone in {min(laps):.1f} to {max(laps):.1f} s; {is_sound.sum()} finish from pole")
    print("driver | wins from pole | from behind | from behind those that finish | races that both finish")
    for name, (ahead, behind) in duels.items():
        from_pole, from_behind = (np.array([won(ours) for ours, _ in races]) for races in (ahead, behind))
        both = sum(ours["is_success"] and theirs["is_success"] for ours, theirs in ahead + behind)
        print(f"{name} | {from_pole.sum()} | {from_behind.sum()} | {from_behind[is_sound].sum()} | {both}")


if __name__ == "__main__":
    {"blame": blame, "duel": duel}[sys.argv[1]](*sys.argv[2:])
