"""How time and memory grow with the size of a pool, the length of a road, and CMA-ES's population."""

import time
import tracemalloc

import gymnasium as gym
import numpy as np
from timing import row

import neurocar_env
import trainers


def spiral(length):
    """A road 10 m wide, with 12 m from one turn to the next."""
    radii = np.sqrt(30**2 + np.arange(0, length, 3.0) * 12 / np.pi)
    angles = radii * 2 * np.pi / 12
    return neurocar_env.Track(radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), 10, closed=False)


def pool(size, traced):
    # Each measurement has tracks of its own, or it would find them built.
    tracks = [f"random:{(size * 2 + traced) * 10**6 + number}" for number in range(size)]
    return lambda: gym.make_vec("NeuroCar-Random-v0", 16, track=tracks)


def long_sight(length, traced):
    track = spiral(length + 3 * traced)
    return lambda: gym.make_vec("NeuroCar-Figure8-v0", 16, track=track, ray_range=500)


def cma(population, _traced):
    layout = trainers.Layout.for_spaces(gym.spaces.Box(-1, 1, (6,)), gym.spaces.Box(-1, 1, (2,)), hidden=[44])
    optimiser = trainers.CMAES(layout, trainers.TrainConfig().updated({"population": population}))
    optimiser.ask()
    return lambda: (optimiser.tell(np.random.default_rng(0).random(population)), optimiser.ask())


def cost(prepare, size):
    """Seconds of processor time, and the peak of traced bytes. Tracing is slow, so each has its own run."""
    work = prepare(size, False)
    start = time.process_time()
    work()
    seconds = time.process_time() - start
    work = prepare(size, True)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def growth(_tracks):
    for name, prepare, warm_up, small, large in (
        ("Pool of {:,} and {:,} tracks", pool, 1, 200, 1600),
        ("Spiral of {:,} and {:,} m, `ray_range=500`", long_sight, 9000, 10_000, 90_000),
        ("CMA-ES, 398 weights, population {:,} and {:,}", cma, 16, 512, 4096),
    ):
        prepare(warm_up, False)()
        low, high = cost(prepare, small), cost(prepare, large)
        figures = f"{low[0]:.2f} s, {low[1] / 1e6:.0f} MB; {high[0]:.2f} s, {high[1] / 1e6:.0f} MB"
        seconds, memory = high / low
        row(name.format(small, large), figures, f"{seconds:.1f}x time, {memory:.1f}x memory for {large / small:g}x")
