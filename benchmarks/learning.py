"""Training throughput, and the time to a first lap beside other libraries on the same environment."""

import importlib.util
import logging
import random
import time
from pathlib import Path

import gymnasium as gym
import neat
import numpy as np
from timing import best_rates, cartpole, row

import trainers

FIGURE8, SEEDS = "NeuroCar-Figure8-v0", range(10)
GIVE_UP = 60  # s


def training_round(**settings):
    def one_round():
        result = trainers.train(FIGURE8, **settings)
        return result.env_steps, result.seconds

    return one_round


def throughput(_tracks):
    peer = cartpole(4096)
    runs = [
        ("ga", 1024, 100),
        ("ga", 1024, 300),
        ("ga", 64, 100),
        ("ga", 4096, 40),
        ("ga", 262_144, 2),
        ("es", 1024, 40),
        ("cma", 1024, 40),
        ("neat", 1024, 10),
    ]
    for algo, cars, generations in runs:
        one_round = training_round(algo=algo, population=cars, generations=generations)
        rates = best_rates(one_round, peer, repeats=2 if cars <= 4096 else 1)
        row(
            f"{algo.upper()}, {cars:,} cars, {generations} generations",
            f"{rates[0] / 1e6:.1f}M steps/s",
            f"{rates[0] / rates[1]:.2f}x CartPole",
        )


def ray(_tracks):
    if importlib.util.find_spec("ray"):
        settings = {"population": 8192, "generations": 30}  # the same run both ways
        sharded = training_round(workers=2, **settings)
        rates = best_rates(sharded, training_round(**settings), repeats=1)
        row("GA on 2 Ray workers, 8,192 cars", f"{rates[0] / 1e6:.1f}M steps/s", f"{rates[0] / rates[1]:.2f}x threads")


class Lapped(Exception):
    pass


def drive(policy, env):
    episode = trainers.play(policy, env, seed=0)
    if episode.success:
        raise Lapped
    return episode.total_reward


def seconds_to_lap(generation):
    start = time.perf_counter()
    try:
        while time.perf_counter() - start < GIVE_UP:
            generation()
    except Lapped:
        return time.perf_counter() - start
    return np.inf


def neat_python(seed):
    """Its usual loop: one network and one `gym.make` episode at a time, stopped at the first lap."""
    parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    config, env = neat.Config(*parts, Path(__file__).with_name("neat_python.ini")), gym.make(FIGURE8)
    random.seed(seed)
    population = neat.Population(config)

    def evaluate(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = drive(lambda seen, network=network: np.float32(network.activate(seen.tolist())), env)

    return seconds_to_lap(lambda: population.run(evaluate, 1))


def evotorch(seed):
    """PGPE on our batch engine, with the whole population in one batched torch pass."""
    import torch
    from evotorch import Problem
    from evotorch.algorithms import PGPE

    torch.set_num_threads(1)
    logging.getLogger("evotorch").setLevel(logging.WARNING)
    env = gym.make_vec(FIGURE8, 128, autoreset_mode="Disabled")

    def fitness(genomes):
        first, second = genomes[:, :56].reshape(-1, 8, 7), genomes[:, 56:].reshape(-1, 2, 9)
        observations, total, ended = env.reset(seed=0)[0], 0, np.False_
        while not ended.all():
            hidden = torch.baddbmm(first[..., -1:], first[..., :-1], torch.from_numpy(observations)[..., None]).tanh()
            actions = torch.baddbmm(second[..., -1:], second[..., :-1], hidden).tanh()
            observations, rewards, terminated, truncated, info = env.step(actions[..., 0].numpy())
            total, ended = total + rewards, terminated | truncated
            if info["is_success"].any():
                raise Lapped
        return torch.from_numpy(total).float()

    problem = Problem("max", fitness, solution_length=74, initial_bounds=(-0.5, 0.5), vectorized=True, seed=seed)
    search = PGPE(problem, popsize=128, stdev_init=0.5, center_learning_rate=0.3, stdev_learning_rate=0.1)
    return seconds_to_lap(search.step)


def our_first_lap(algo, seed):
    first = trainers.train(FIGURE8, algo=algo, seed=seed, max_seconds=30, stop_on_success=True).first_success
    return first.seconds if first else np.inf


def first_lap(_tracks):
    usual = np.median([neat_python(seed) for seed in SEEDS])
    row("first lap, neat-python's usual loop", f"{usual:.2f} s")
    times = {algo: [our_first_lap(algo, seed) for seed in SEEDS] for algo in ("ga", "es", "cma", "neat")}
    if importlib.util.find_spec("evotorch"):
        times["EvoTorch's PGPE on our batch engine"] = [evotorch(seed) for seed in SEEDS]
    for name, seconds in times.items():
        figure = f"{np.median(seconds):.3f} s ({np.isfinite(seconds).sum()} of {len(SEEDS)} lap)"
        row(f"first lap, {name}", figure, f"{usual / np.median(seconds):.2g}x sooner")


def first_lap_widely(_tracks):
    """Ten seeds leave much to luck. These were not used in tuning."""
    seeds = range(5000, 5100)
    usual, ours = np.transpose([(neat_python(seed), our_first_lap("ga", seed)) for seed in seeds])
    figure = f"{np.median(ours):.3f} s against {np.median(usual):.2f} s"
    row(f"first lap, ga, {len(seeds)} other seeds", figure, f"{np.median(usual) / np.median(ours):.2g}x sooner")
