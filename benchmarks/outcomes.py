"""How often each preset and algorithm learns, over seeds. Run: python benchmarks/outcomes.py NAME [--track FILE]"""

import argparse

import trainers
from neurocar.request import Request
from neurocar.runs import resolve
from neurocar.scoring import score
from neurocar.worlds import World

UNTIL_A_LAP = ["stop_on_success=true"]
# The number of seeds, and the run.
TRIALS = {
    "figure8": (20, Request(generations=60, assignments=UNTIL_A_LAP)),
    "checkpoints": (10, Request(preset="checkpoints")),
    "highway": (10, Request(preset="highway")),
    "mirror": (10, Request(preset="mirror", assignments=UNTIL_A_LAP)),
    "racer": (5, Request(preset="racer")),
    **{algo: (10, Request(algo=algo, max_seconds=30, assignments=UNTIL_A_LAP)) for algo in ("es", "cma", "neat")},
    "ppo": (5, Request(algo="ppo", max_steps=300_000, assignments=UNTIL_A_LAP)),
    "sac": (5, Request(algo="sac", max_steps=200_000, assignments=UNTIL_A_LAP)),
    "dqn": (5, Request(algo="dqn", max_steps=400_000, assignments=UNTIL_A_LAP)),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=TRIALS)
    parser.add_argument("--track")
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()
    seeds, request = TRIALS[arguments.name]
    print("seed generations steps seconds | first and last mean | on pymunk: success, lap / reference, cars passed")
    for seed in range(arguments.seeds or seeds):
        config = resolve(request._replace(seed=seed, track=arguments.track, threads=1))
        world = World.of(config.env)
        result = trainers.train(world.for_training(config.groups), config)
        test = score(result.champion, world.make(split="test"))
        ratio = test.lap_time and round(test.lap_time / test.reference_lap_time, 3)
        means = f"{result.history[0].mean_return:.1f} {result.history[-1].mean_return:.1f}"
        spent = f"{seed} {result.generations} {result.env_steps} {result.seconds:.1f}"
        print(f"{spent} | {means} | {test.success_rate} {ratio} {test.cars_passed}", flush=True)
