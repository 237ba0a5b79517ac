"""The search behind each algorithm's defaults: one setting at a time, on seeds that no reported result uses.

Run: python benchmarks/tuning.py ALGO [--seeds 3]
"""

import argparse

import numpy as np

import neurocar_env  # noqa: F401
import trainers

FIRST_SEED = 100
# The budget in steps, and the settings tried beside the defaults.
SEARCHES = {
    "ga": (
        5_000_000,
        [
            {"network.init_scale": 0.3},
            {"network.init_scale": 1},
            {"network.init_scale": 2},
            {"network.init_bias": 0},
            {"network.init_bias": 1},
            {"population": 64},
            {"population": 512},
        ],
    ),
    "es": (
        5_000_000,
        [
            {"es.sigma": 0.1},
            {"es.sigma": 0.6},
            {"es.learning_rate": 0.03},
            {"es.learning_rate": 0.3},
            {"population": 48},
            {"population": 256},
            {"network.init_scale": 1},
        ],
    ),
    "cma": (
        5_000_000,
        [
            {"cma.sigma": 0.15},
            {"cma.sigma": 0.3},
            {"cma.sigma": 1.0},
            {"cma.diagonal": True},
            {"population": 32},
            {"population": 192},
            {"network.init_scale": 1},
        ],
    ),
    "neat": (
        5_000_000,
        [
            {"network.init_scale": 1},
            {"network.init_scale": 2},
            {"neat.species": 3},
            {"neat.mutation_rate": 0.8},
            {"neat.mutation_strength": 0.25},
            {"neat.add_node_rate": 0.3},
            {"population": 300},
        ],
    ),
    "ppo": (
        300_000,
        [
            {"ppo.learning_rate": 3e-4},
            {"ppo.learning_rate": 3e-3},
            {"ppo.log_std_init": 0},
            {"ppo.log_std_init": -1.5},
            {"ppo.batch_size": 1024},
            {"ppo.envs": 16, "ppo.rollout_steps": 128},
            {"ppo.gamma": 0.97},
        ],
    ),
    "sac": (
        100_000,
        [
            {"sac.learning_rate": 3e-4},
            {"sac.learning_rate": 3e-3},
            {"sac.first_entropy": 1.0},
            {"sac.return_steps": 1},
            {"sac.return_steps": 8},
            {"sac.gradient_steps": 1},
            {"sac.gamma": 0.97},
        ],
    ),
    "dqn": (
        200_000,
        [
            {"dqn.learning_rate": 3e-4},
            {"dqn.target_interval": 500},
            {"dqn.return_steps": 1},
            {"dqn.return_steps": 8},
            {"dqn.gradient_steps": 1},
            {"dqn.exploration_steps": 100_000},
            {"dqn.gamma": 0.97},
        ],
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algo", choices=SEARCHES)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    budget, candidates = SEARCHES[arguments.algo]
    env = trainers.EnvFactory(
        "NeuroCar-Figure8-v0", {"actions": "discrete"} if arguments.algo == "dqn" else {}, native=True
    )
    print("| change | runs that lap | median steps to a lap | mean return |\n|---|---|---|---|")
    for settings in [{}, *candidates]:
        results = [
            trainers.train(
                env, settings, algo=arguments.algo, seed=FIRST_SEED + seed, max_steps=budget, threads=1
            )
            for seed in range(arguments.seeds)
        ]
        lapped = sum(result.champion.about["success_rate"] == 1 for result in results)
        steps = np.median(
            [result.first_success.env_steps if result.first_success else np.inf for result in results]
        )
        mean = np.mean([result.best_return for result in results])
        name = ", ".join(f"`{key}={value}`" for key, value in settings.items()) or "defaults"
        print(f"| {name} | {lapped} of {len(results)} | {steps:,.0f} | {mean:.1f} |", flush=True)


if __name__ == "__main__":
    main()
