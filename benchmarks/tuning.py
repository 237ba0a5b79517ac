"""The search behind each algorithm's defaults: one setting at a time, on seeds that no reported result uses.

Run: python benchmarks/tuning.py ALGO [--seeds 3]
"""

import argparse

import numpy as np

import neurocar_env  # noqa: F401
import trainers

FIRST_SEED = 100
# The budget in steps, and the values tried beside the defaults. RL runs stop once their champion laps.
SEARCHES = {
    "ga": (
        5_000_000,
        {
            "network.init": ["normal"],
            "network.init_scale": [0.3, 2],
            "network.init_bias": [0, 1],
            "population": [64, 128, 512],
        },
    ),
    "es": (
        5_000_000,
        {
            "network.init": ["normal"],
            "es.sigma": [0.1, 0.6],
            "es.learning_rate": [0.03, 0.3],
            "population": [48, 256],
            "network.init_scale": [0.3],
        },
    ),
    "cma": (
        5_000_000,
        {
            "network.init": ["normal"],
            "cma.sigma": [0.15, 1],
            "cma.diagonal": [True],
            "population": [32, 192],
            "network.init_scale": [0.3, 2],
        },
    ),
    "neat": (
        5_000_000,
        {
            "network.init_scale": [2],
            "neat.species": [3],
            "neat.mutation_rate": [0.8],
            "neat.mutation_strength": [0.25, 1],
            "neat.add_node_rate": [0.3],
            "population": [64],
        },
    ),
    "ppo": (
        300_000,
        {
            "ppo.learning_rate": [3e-4, 3e-3],
            "ppo.noise_steps": [4],
            "ppo.log_std_init": [-1],
            "ppo.gamma": [0.99],
            "ppo.gae_lambda": [1.0],
        },
    ),
    "sac": (
        150_000,
        {
            "sac.learning_rate": [3e-4],
            "sac.target_entropy": [-1, 0.25],
            "sac.tau": [0.005],
            "sac.return_steps": [3, 20],
            "sac.gamma": [0.995],
        },
    ),
    "dqn": (
        400_000,
        {
            "dqn.learning_rate": [3e-4],
            "dqn.target_interval": [2000],
            "dqn.return_steps": [5, 40],
            "dqn.final_exploration": [0.01],
            "dqn.gamma": [0.995, 0.998],
        },
    ),
}

# Settings that only make sense together.
COMBINATIONS = {"ppo": [{"ppo.noise_steps": 0, "ppo.log_std_init": -0.75}]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algo", choices=SEARCHES)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    budget, candidates = SEARCHES[arguments.algo]
    print("| change | runs that lap | median steps to a lap | mean return |\n|---|---|---|---|")
    changes = [{key: value} for key, values in candidates.items() for value in values]
    for settings in [{}, *changes, *COMBINATIONS.get(arguments.algo, [])]:
        results = [
            trainers.train(
                "NeuroCar-Figure8-v0",
                settings,
                algo=arguments.algo,
                seed=FIRST_SEED + seed,
                max_steps=budget,
                threads=1,
                stop_on_success=arguments.algo in ("ppo", "sac", "dqn"),
            )
            for seed in range(arguments.seeds)
        ]
        lapped = sum(result.champion.about["success_rate"] == 1 for result in results)
        steps = np.median([result.first_success.env_steps if result.first_success else np.inf for result in results])
        mean = np.mean([result.best_return for result in results])
        name = ", ".join(f"`{key}={value}`" for key, value in settings.items()) or "defaults"
        print(f"| {name} | {lapped} of {len(results)} | {steps:,.0f} | {mean:.1f} |", flush=True)


if __name__ == "__main__":
    main()
