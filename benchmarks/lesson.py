"""The figures of docs/lesson.md, over ten seeds. Run: python benchmarks/lesson.py"""

import numpy as np

import neurocar
import trainers
from neurocar.experiments import Experiment

TRIALS = [
    {},
    {"settings": {"ga.mutation_rate": 0}},
    {"settings": {"ga.mutation_rate": 1}},
    {"settings": {"ga.elites": 0}},
    {"population": 10},
    {"track": "oval"},
]

if __name__ == "__main__":
    print("options | runs that lap, median generation | last best, mean, diversity | falls of the best | lap elsewhere")
    for options in TRIALS:
        runs = [trainers.train(config=Experiment(**options, generations=40, seed=seed).config()) for seed in range(10)]
        firsts = [run.first_success.generation for run in runs if run.first_success]
        ends = [(last.best_return, last.mean_return, last.diversity) for last in (run.history[-1] for run in runs)]
        falls = [(np.diff([row.best_return for row in run.history]) < 0).sum() for run in runs]
        laps = {
            track: sum(neurocar.evaluate(run, track=track, episodes=1).success_rate for run in runs)
            for track in ("oval", "figure8", "circuit")
        }
        lapping = f"{len(firsts)}, {np.median(firsts) if firsts else None}"
        print(f"{options} | {lapping} | {np.median(ends, axis=0).round(2)} | {np.median(falls)} | {laps}")
