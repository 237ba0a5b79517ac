"""Training throughput, and the time to a first lap beside other libraries on the same environment."""

import contextlib
import importlib.util
import itertools
import logging
import random
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import neat
import numpy as np
from timing import cartpole, millions, rate_row, rates_of, row, spread

import neurocar
import trainers
from trainers.evolution.operators import first_weights

FIGURE8, SEEDS = "NeuroCar-Figure8-v0", range(10)
RACE = "NeuroCar-Race-v0"
GIVE_UP = 60  # s


class Unchanged(gym.vector.VectorWrapper):
    """Any wrapper makes a run step through Python."""


def training_round(env=FIGURE8, **settings):
    """By the clock on the wall, so writing the run folder counts. Each round has a seed of its own."""
    seeds = itertools.count()

    def one_round():
        with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
            own = {**settings, "seed": next(seeds)}
            workers = own.pop("workers", None)
            cluster = workers and stack.enter_context(trainers.Cluster(workers))
            training = stack.enter_context(trainers.Training(env, out=folder, settings=own, cluster=cluster))
            start = time.perf_counter()
            while not training.done:
                training.advance()
            return training.budget.env_steps, time.perf_counter() - start

    return one_round


def throughput(_tracks):
    peer = cartpole(4096)
    runs = [
        ("ga", 64, 100),
        ("ga", 256, 100),
        ("ga", 1024, 100),
        ("ga", 4096, 40),
        ("ga", 262_144, 2),
        ("es", 1024, 40),
        ("cma", 1024, 40),
        ("neat", 1024, 10),
    ]
    for algo, cars, generations in runs:
        one_round = training_round(algo=algo, population=cars, generations=generations)
        name = f"{algo.upper()}, {cars:,} cars, {generations} generations"
        rate_row(name, one_round, peer, "CartPole", repeats=5 if cars <= 4096 else 3)
    for name, cars, opponents in [("self-play in fours", 4, 0), ("against three opponents", 1, 3)]:
        race = {"env.cars": cars, "env.opponents": opponents}  # only the steps that learners drive count
        one_round = training_round(RACE, algo="ga", population=1024, generations=40, **race)
        rate_row(f"GA, 1,024 cars, {name}", one_round, peer, "CartPole", repeats=5)
    wrapped = training_round(generations=100, **{"env.wrappers": [f"{__name__}:Unchanged"]})
    rate_row("GA, 256 cars, under a vector wrapper", wrapped, peer, "CartPole", repeats=3)
    for cars in (128, 256):
        two, one = (training_round(population=cars, generations=100, threads=threads) for threads in (2, 1))
        rate_row(f"GA, {cars} cars, two threads", two, one, "one thread")


def ray(_tracks):
    if importlib.util.find_spec("ray"):
        settings = {"population": 8192, "generations": 30}  # the same run both ways
        sharded, threaded = training_round(workers=2, **settings), training_round(**settings)
        rate_row("GA on 2 Ray workers, 8,192 cars", sharded, threaded, "threads", repeats=3)


def own_policy(_tracks):
    """A policy of the user's own, through `neurocar.evaluate`, against the same policy in a bare loop."""
    champion, env = trainers.load_champion("racer"), neurocar.load_driver("racer").env.single()

    def timed(play):
        start = time.perf_counter()
        return play(), time.perf_counter() - start

    def evaluated():
        score = neurocar.evaluate(lambda seen: champion(seen), preset="racer", episodes=20)
        return sum(episode.steps for episode in score.results)

    def bare():
        return sum(trainers.play(champion, env, seed).steps for seed in range(20))

    rate, other = rates_of(lambda: timed(evaluated), lambda: timed(bare), repeats=5)
    row("`neurocar.evaluate` of a function", millions(rate), f"{spread(rate / other, 'x')} a bare loop")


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


def give_our_first_weights(population, config, env, seed):
    """The GA's balanced draws, for the peer's own shape of network."""
    layout = trainers.Layout.for_spaces(env.observation_space, env.action_space, hidden=())
    genomes, starts = population.population.values(), env.reset(seed=0)[0][None]
    draws = first_weights(layout, trainers.TrainConfig().network, len(genomes), np.random.default_rng(seed), starts)
    for genome, neurons in zip(genomes, draws.reshape(len(genomes), 2, -1).tolist(), strict=True):
        for output, (*weights, bias) in enumerate(neurons):
            genome.nodes[output].bias = bias
            for source, weight in zip(config.genome_config.input_keys, weights, strict=True):
                genome.connections[source, output].weight = weight
    population.species.speciate(config, population.population, 0)


def neat_python(seed):
    """Its usual loop: one network and one `gym.make` episode at a time, stopped at the first lap."""
    parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    config, env = neat.Config(*parts, Path(__file__).with_name("neat_python.ini")), gym.make(FIGURE8)
    random.seed(seed)
    population = neat.Population(config)
    give_our_first_weights(population, config, env, seed)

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
    peer = [neat_python(seed) for seed in SEEDS]
    usual = np.median(peer)
    row("first lap, neat-python's usual loop", spread(peer, " s"))
    times = {algo: [our_first_lap(algo, seed) for seed in SEEDS] for algo in ("ga", "es", "cma", "neat")}
    if importlib.util.find_spec("evotorch"):
        times["EvoTorch's PGPE on our batch engine"] = [evotorch(seed) for seed in SEEDS]
    for name, seconds in times.items():
        figure = spread(seconds, " s", ".3f")
        row(f"first lap, {name}", figure, f"{usual / np.median(seconds):.3g}x sooner")


def first_lap_widely(_tracks):
    """Ten seeds leave much to luck. These were not used in tuning."""
    seeds = range(5000, 5100)
    usual, ours = np.transpose([(neat_python(seed), our_first_lap("ga", seed)) for seed in seeds])
    figure = f"{spread(ours, ' s', '.3f')} against {spread(usual, ' s')}"
    row(f"first lap, ga, {len(seeds)} other seeds", figure, f"{np.median(usual) / np.median(ours):.3g}x sooner")
