"""Does training on varied cars pay? Plots success against grip in robustness.png, in about ten seconds."""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import neurocar_env  # noqa: F401  (registers the ids)
import trainers

ENV = "NeuroCar-Figure8-v0"
GRIPS = np.linspace(0.5, 1.4, 10)
SEEDS, TESTS = range(5), 100
SETTINGS = {"algo": "es", "generations": 150, "env.random_start": True, "evaluation.scenarios": 4}
TRAININGS = {"one car (grip 1.1)": {}, "varied cars (grip 0.6 to 1.3)": {"env.car_ranges": {"grip": [0.6, 1.3]}}}


def success_rates(champion):
    """At each grip. A range with equal ends gives every car that value."""
    rates = []
    for grip in GRIPS:
        options = {"car_ranges": {"grip": [grip, grip]}, "random_start": True, "split": "test"}
        cars = gym.make_vec(ENV, TESTS, autoreset_mode="Disabled", **options)
        observations, _ = cars.reset(seed=trainers.TEST_SEED)
        ended = np.zeros(TESTS, bool)
        while not ended.all():
            observations, _, terminated, truncated, info = cars.step(champion(observations))
            ended = terminated | truncated
        rates.append(100 * info["is_success"].mean())
    return rates


figure = Figure(figsize=(6.4, 3.8), layout="constrained")
axes = figure.subplots()
for name, ranges in TRAININGS.items():
    rates = [success_rates(trainers.train(ENV, SETTINGS | ranges, seed=seed).champion) for seed in SEEDS]
    low, middle, high = np.percentile(rates, [0, 50, 100], axis=0)
    axes.plot(GRIPS, middle, marker="o", label=f"trained on {name}")
    axes.fill_between(GRIPS, low, high, alpha=0.15)
    print(f"{name}: {middle.mean():.0f}% over all grips")
axes.set(xlabel="grip in the test, g", ylabel="laps finished, %", title=f"Median and range of {len(SEEDS)} runs")
axes.legend(loc="lower right")
figure.savefig("robustness.png", dpi=110)
