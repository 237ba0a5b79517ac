"""The search behind trainers/settings/tuned.toml. Every algorithm gets the same number of runs, on the same worlds.

Run: python benchmarks/tuning.py seconds|steps [ALGO ...]
"""

import argparse
import multiprocessing

import numpy as np

import neurocar_env  # noqa: F401
import trainers

WORLDS = ("Figure8", "Random", "Highway")
BUDGETS = {"seconds": {"max_seconds": 5}, "steps": {"max_steps": 300_000}}
FIRST_SEED = 100  # no reported result uses these
# All candidates run on the first seeds, and the best two on the rest as well.
SEEDS_A_STAGE = (range(1), range(1, 3))
SHARED = {"env.random_start": True, "evaluation.validations": 30, "evaluation.validation_scenarios": 50}


def around(start, *changes):
    """A first guess, and variations of it."""
    return [start, *({**start, **change} for change in changes)]


HELD = {"action_repeat": 3}
FAST_PPO = {
    **HELD,
    "crash_penalty": 10,
    "envs": 256,
    "rollout_steps": 32,
    "batch_size": 1024,
    "epochs": 2,
    "hidden": [32, 32],
    "activation": "relu",
    "learning_rate": 0.003,
    "final_learning_rate": 0,
    "gamma": 0.98,
    "gae_lambda": 0.8,
    "noise_steps": 0,
    "log_std_init": -0.7,
}
CANDIDATES = {
    "seconds": {
        "ga": around(
            {**HELD, "population": 128, "evaluation.scenarios": 8},
            {"action_repeat": 1},
            {"evaluation.scenarios": 2},
            {"evaluation.scenarios": 24},
            {"population": 48},
            {"crash_penalty": 30},
            {"mutation_strength": 0.15},
            {"tournament_size": 5},
        ),
        "es": around(
            {**HELD, "population": 64, "evaluation.scenarios": 4},
            {"action_repeat": 1},
            {"evaluation.scenarios": 1},
            {"evaluation.scenarios": 12},
            {"population": 192},
            {"crash_penalty": 30},
            {"sigma": 0.15, "learning_rate": 0.05},
            {"decay": 0.997},
        ),
        "cma": around(
            {**HELD, "population": 64, "evaluation.scenarios": 8},
            {"action_repeat": 1},
            {"evaluation.scenarios": 2},
            {"evaluation.scenarios": 24},
            {"population": 24},
            {"crash_penalty": 30},
            {"sigma": 0.25},
            {"diagonal": True},
        ),
        "neat": around(
            {**HELD, "population": 128, "evaluation.scenarios": 8},
            {"action_repeat": 1},
            {"evaluation.scenarios": 2},
            {"evaluation.scenarios": 24},
            {"population": 48},
            {"crash_penalty": 30},
            {"mutation_strength": 0.25},
            {"add_node_rate": 0.3},
        ),
        "ppo": around(
            FAST_PPO,
            {"action_repeat": 5, "gamma": 0.967},
            {"crash_penalty": 2},
            {"crash_penalty": 30},
            {"gamma": 0.99},
            {"gae_lambda": 0.92},
            {"learning_rate": 0.008},
            {"rollout_steps": 16, "batch_size": 512, "epochs": 1, "round_steps": 4096},
        ),
        "sac": around(
            {"action_repeat": 5, "crash_penalty": 10, "envs": 64, "gamma": 0.96, "return_steps": 3, "round_steps": 1024}
            | {"learning_rate": 0.003},
            {"action_repeat": 3, "gamma": 0.976},
            {"crash_penalty": 2},
            {"envs": 16},
            {"envs": 256},
            {"gamma": 0.98},
            {"learning_rate": 0.01},
            {"hidden": [32, 32], "batch_size": 512},
        ),
        "dqn": around(
            {"action_repeat": 5, "crash_penalty": 10, "envs": 64, "gamma": 0.96, "return_steps": 4, "round_steps": 1024}
            | {"learning_rate": 0.003, "target_interval": 2000},
            {"action_repeat": 3, "gamma": 0.976},
            {"crash_penalty": 2},
            {"envs": 16},
            {"envs": 256},
            {"gamma": 0.98},
            {"learning_rate": 0.001},
            {"final_exploration": 0.01},
        ),
    },
    "steps": {
        "ga": around(
            {"population": 24, "elites": 2, "tournament_size": 4},
            HELD,
            {"population": 12},
            {"population": 64},
            {"evaluation.scenarios": 2},
            {"crash_penalty": 30},
            {"mutation_rate": 0.3},
            {"network.hidden": [4]},
        ),
        "es": around(
            {"population": 15},
            HELD,
            {"population": 7},
            {"population": 41},
            {"evaluation.scenarios": 2},
            {"crash_penalty": 30},
            {"sigma": 0.5, "learning_rate": 0.2},
            {"network.hidden": [4]},
        ),
        "cma": around(
            {"population": 16},
            HELD,
            {"population": 9},
            {"population": 32},
            {"evaluation.scenarios": 2},
            {"crash_penalty": 30},
            {"sigma": 0.3},
            {"network.hidden": [4]},
        ),
        "neat": around(
            {"population": 32, "species": 2},
            HELD,
            {"population": 16},
            {"population": 64},
            {"evaluation.scenarios": 2},
            {"crash_penalty": 30},
            {"mutation_strength": 0.25},
            {"species": 1},
        ),
        "ppo": around(
            {**FAST_PPO, "envs": 16, "rollout_steps": 64, "batch_size": 256, "epochs": 10, "round_steps": 1024},
            {"action_repeat": 5, "gamma": 0.967},
            {"crash_penalty": 2},
            {"crash_penalty": 30},
            {"gamma": 0.99},
            {"gae_lambda": 0.92},
            {"hidden": [64, 64], "learning_rate": 0.0015},
            {"noise_steps": 5, "log_std_init": -2},
        ),
        "sac": around(
            {"action_repeat": 5, "crash_penalty": 10, "gamma": 0.96, "return_steps": 3, "round_steps": 512}
            | {"learning_rate": 0.003},
            {"action_repeat": 3, "gamma": 0.976},
            {"crash_penalty": 2},
            {"crash_penalty": 30},
            {"gamma": 0.98},
            {"final_learning_rate": 0},
            {"target_entropy": -1},
            {"gradient_steps": 2},
        ),
        "dqn": around(
            {"action_repeat": 5, "crash_penalty": 10, "gamma": 0.96, "return_steps": 4, "round_steps": 512}
            | {"exploration_steps": 10_000},
            {"action_repeat": 3, "gamma": 0.976},
            {"crash_penalty": 2},
            {"crash_penalty": 30},
            {"gamma": 0.98},
            {"learning_rate": 0.003, "final_learning_rate": 0},
            {"final_exploration": 0.01},
            {"gradient_steps": 2},
        ),
    },
}


def validation_return(kind, algo, candidate, world, seed):
    """Of one run's champion. Settings that the candidate leaves out have their classes' defaults."""
    settings = {
        key if "." in key or key == "population" else f"{algo}.{key}": value for key, value in candidate.items()
    }
    if trainers.find_algorithm(algo).has_population:
        settings["evaluation.validation_candidates"] = 1
    settings |= {**SHARED, **BUDGETS[kind], "env.id": f"NeuroCar-{world}-v0", "algo": algo, "threads": 1}
    config = trainers.configured(None, {**settings, "seed": FIRST_SEED + seed}, tuned=False)
    with trainers.Training(None, config) as training:
        while not training.done:
            training.advance()
        with training.selection.including(training.learner.unvalidated(), len(training.history)):
            return training.champion.about["score"]


def search(pool, kind, algo):
    """Print a table of the candidates, with the winner in bold."""
    candidates = CANDIDATES[kind][algo]
    returns = [[] for _ in candidates]  # a row of worlds for each seed
    left = range(len(candidates))
    for seeds in SEEDS_A_STAGE:
        runs = [(kind, algo, candidates[number], world, seed) for number in left for seed in seeds for world in WORLDS]
        found = np.reshape(pool.starmap(validation_return, runs, chunksize=1), (len(left), len(seeds), len(WORLDS)))
        for number, rows in zip(left, found, strict=True):
            returns[number] += list(rows)
        left = sorted(left, key=lambda number: -np.mean(returns[number]))[:2]
    print(f"\n### {algo}, {kind}\n\n| settings | seeds | {' | '.join(WORLDS)} | mean |\n|---|---|---|---|---|---|")
    for number, candidate in enumerate(candidates):
        changes = [
            f"`{key}={value}`" for key, value in candidate.items() if not number or candidates[0].get(key) != value
        ]
        figures = " | ".join(f"{value:.1f}" for value in np.mean(returns[number], axis=0))
        mean = f"{np.mean(returns[number]):.1f}"
        mean = f"**{mean}**" if number == left[0] else mean
        print(f"| {', '.join(changes)} | {len(returns[number])} | {figures} | {mean} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=BUDGETS)
    parser.add_argument("algos", nargs="*")
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(arguments.processes) as pool:
        for algo in arguments.algos or CANDIDATES[arguments.kind]:
            search(pool, arguments.kind, algo)
