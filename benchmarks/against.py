"""Compare this checkout's speed with another's. Run on an idle machine: python benchmarks/against.py CHECKOUT

Each checkout runs in a process of its own, and the two take turns at the same work, round by round.
A ratio above 1 means that this checkout is faster.
The work uses only public names, so any release since 0.2.0 will do.
"""

import argparse
import contextlib
import importlib.util
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from timing import driving, replay, seeing, spread

import neurocar
import neurocar_env
import trainers

FIGURE8, RACE = "NeuroCar-Figure8-v0", "NeuroCar-Race-v0"
ROUND_SECONDS = 0.1  # shorter work is repeated until a round lasts this long
SLOWER = 0.95  # a median ratio below this is marked
VARIED = {"car_ranges": {"grip": [0.9, 1.3]}, "sensor_noise": 0.02, "action_delay": 2, "action_repeat": 3}
FIRST_STEP = "import neurocar_env, gymnasium as g; e = g.make('NeuroCar-Figure8-v0'); e.reset(); e.step([0, 1])"


def timed(work):
    """Return a round that does `work` once. Rounds count runs, not steps, which two releases may count differently."""

    def one_round():
        start = time.perf_counter()
        work()
        return 1, time.perf_counter() - start

    return one_round


def pettingzoo(**options):
    env = neurocar_env.parallel_env(track="circuit", **options)
    actions = dict.fromkeys(env.possible_agents, np.float32([0, 0.3]))
    return replay(env.step, [actions] * 150, 1, lambda: env.reset(seed=0))


def training(env_id=FIGURE8, **settings):
    def work():
        with tempfile.TemporaryDirectory() as folder:
            trainers.train(env_id, {"seed": 0, **settings}, out=folder)

    return timed(work)


def command(*arguments):
    def work():
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True, cwd=folder)

    return timed(work)


class Unchanged(gym.vector.VectorWrapper):
    """Any wrapper makes a run step through Python."""


# Each makes a round: a function that does some work, and returns its amount and its seconds.
WORK = {
    **{f"step: batch of {cars:,}": partial(driving, cars) for cars in (1, 64, 4096)},
    "step: Random": partial(driving, 4096, "NeuroCar-Random-v0"),
    "step: Highway": partial(driving, 4096, "NeuroCar-Highway-v0"),
    "step: 45 rays and look-ahead": partial(driving, 4096, rays=range(-176, 180, 8), observe="distance,lookahead"),
    "step: varied cars, noise, delay and repeat": partial(driving, 4096, **VARIED),
    "one car: default": partial(driving, None),
    "one car: Highway": partial(driving, None, "NeuroCar-Highway-v0"),
    "one car: varied, with repeat": partial(driving, None, **VARIED),
    "one car: solid": partial(driving, None, contact="solid"),
    "race: one car and opponents": partial(driving, None, RACE),
    "race: PettingZoo, four cars": partial(pettingzoo, cars=4),
    "race: batch, worlds of four": partial(driving, 4096, cars=4, observe="distance,speed,rivals"),
    "race: batch, worlds of sixteen": partial(driving, 4096, cars=16),
    "race: batch, lead with repeat": partial(driving, 4096, cars=4, reward="lead", action_repeat=6),
    "race: batch with opponents": partial(driving, 1024, RACE),
    "pixels: 96 x 96": seeing,
    "pixels: 16 x 16 grey": partial(seeing, image_size=16, image_grey=True),
    "pixels: one car": partial(driving, None, observe="pixels"),
    "train: ga": partial(training, generations=60),
    "train: ga under a wrapper": partial(training, generations=15, **{"env.wrappers": ["__main__:Unchanged"]}),
    "train: ga in self-play": partial(training, RACE, generations=6, **{"env.cars": 4, "env.opponents": 0}),
    "train: es": partial(training, algo="es", population=1024, generations=20),
    "train: cma": partial(training, algo="cma", generations=60),
    "train: neat": partial(training, algo="neat", generations=20),
    "train: ppo": partial(training, algo="ppo", max_steps=50_000),
    "train: sac": partial(training, algo="sac", max_steps=12_000),
    "train: dqn": partial(training, algo="dqn", max_steps=40_000),
    "evaluate: generalist": lambda: timed(partial(neurocar.evaluate, "generalist", track="circuit", episodes=1)),
    "command: --help": partial(command, "-m", "neurocar", "--help"),
    "command: Python's start to a first step": partial(command, "-c", FIRST_STEP),
    "command: train": partial(command, "-m", "neurocar", "train"),
    "command: eval": partial(command, "-m", "neurocar", "eval", "racer"),
    "command: video": partial(command, "-m", "neurocar", "video", "racer", "--seconds", "3", "-o", "lap.mp4"),
}
NEEDS_RL = ("train: ppo", "train: sac", "train: dqn")


def serve():
    """For each name on stdin, do a round of that work, and print its rate. The first of a name warms up before."""
    replies = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        for name, requests in itertools.groupby(map(str.strip, sys.stdin)):
            one_round = WORK[name]()
            one_round()
            for _ in requests:
                total = np.array(one_round(), float)
                while total[1] < ROUND_SECONDS:
                    total += one_round()
                print(total[0] / total[1], file=replies, flush=True)


def worker(checkout):
    variables = {**os.environ, "PYTHONPATH": str(checkout)}
    arguments = [sys.executable, __file__, str(checkout), "--serve"]
    return subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables, text=True)


def rate(process, name):
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline() or sys.exit(f"{name!r} failed in {process.args[2]}"))


def compare(other, names, passes, seconds):
    """Return each work's ratios. Every pass has new processes, since a process's memory layout sways its speed."""
    ratios = defaultdict(list)
    for number in range(passes):
        print(f"pass {number + 1} of {passes}", file=sys.stderr)
        with worker(Path(__file__).resolve().parents[1]) as ours, worker(other) as theirs:
            for name in names:
                end = np.inf
                while time.perf_counter() < end:
                    order = (ours, theirs) if len(ratios[name]) % 2 else (theirs, ours)
                    rates = {process: rate(process, name) for process in order}
                    ratios[name].append(rates[ours] / rates[theirs])
                    end = min(end, time.perf_counter() + seconds)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the folder that holds the other checkout's packages")
    parser.add_argument("words", nargs="*", help="time only the work that has one of these in its name")
    parser.add_argument("--passes", type=int, default=3, help="pairs of processes")
    parser.add_argument("--seconds", type=float, default=0.7, help="in each pass, after a work's first round")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not (arguments.checkout / "neurocar_env").is_dir():
        parser.error(f"{arguments.checkout} is no checkout of NeuroCar")
    if arguments.serve:
        return serve()
    names = [name for name in WORK if any(word in name for word in arguments.words or [""])]
    names = [name for name in names if name not in NEEDS_RL or importlib.util.find_spec("stable_baselines3")]
    ratios = compare(arguments.checkout.resolve(), names, arguments.passes, arguments.seconds)
    print("| work | rounds | speed, to the other checkout | |\n|---|---|---|---|")
    for name, values in ratios.items():
        print(f"| {name} | {len(values)} | {spread(values, 'x')} | {'slower' if np.median(values) < SLOWER else ''} |")
    return None


if __name__ == "__main__":
    main()
