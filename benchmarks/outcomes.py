"""How often each preset and algorithm learns, over seeds. Run: python benchmarks/outcomes.py NAME [--track FILE]"""

import argparse

import neurocar
import trainers
from neurocar.experiments import Experiment

UNTIL_A_LAP = {"settings": {"stop_on_success": True}}
LONG_CMA = {"algo": "cma", "max_steps": 80_000_000}
# The number of seeds, and the run's options.
TRIALS = {
    "figure8": (20, {"generations": 60, **UNTIL_A_LAP}),
    "checkpoints": (10, {"preset": "checkpoints"}),
    "highway": (10, {"preset": "highway"}),
    "highway_early": (10, {"preset": "highway", "generations": 40}),
    "mirror": (10, {"preset": "mirror", **UNTIL_A_LAP}),
    "racer": (5, {"preset": "racer"}),
    **{algo: (10, {"algo": algo, "max_seconds": 30, **UNTIL_A_LAP}) for algo in ("es", "cma", "neat")},
    "forgetful": (10, {"settings": {"env.observe": "distance"}, **LONG_CMA}),
    "recurrent": (10, {"settings": {"env.observe": "distance", "network.recurrent": True}, **LONG_CMA}),
    "ppo": (30, {"algo": "ppo", "max_steps": 300_000}),
    "ppo_seconds": (10, {"algo": "ppo", "max_seconds": 20}),
    "sac": (5, {"algo": "sac", "max_steps": 200_000}),
    "dqn": (5, {"algo": "dqn", "max_steps": 400_000}),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=TRIALS)
    parser.add_argument("--track")
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()
    seeds, options = TRIALS[arguments.name]
    print("seed generations steps seconds | first and last mean | on pymunk: success, lap / reference, cars passed")
    for seed in range(arguments.seeds or seeds):
        config = Experiment(**options, seed=seed, track=arguments.track, threads=1).config()
        result = trainers.train(config=config)  # with no run folder, whose writing would be on the clock
        test = neurocar.evaluate(result)
        ratio = test.lap_time and round(test.lap_time / test.reference_lap_time, 3)
        means = f"{result.history[0].mean_return:.1f} {result.history[-1].mean_return:.1f}"
        spent = f"{seed} {result.generations} {result.env_steps} {result.seconds:.1f}"
        print(f"{spent} | {means} | {test.success_rate} {ratio} {test.cars_passed}", flush=True)
