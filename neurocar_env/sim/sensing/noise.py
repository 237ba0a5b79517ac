"""Normal noise on observations, as a pure function of a car's episode and its step."""

import functools
from statistics import NormalDist

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import called, clip
from neurocar_base.simd.lanes import WIDTH, load, store
from neurocar_base.simd.structs import Floats32, lane_of
from neurocar_env.sim.memory import Batch, Cars
from neurocar_env.sim.task.draws import mix

_BITS = 10  # pick one of the table's quantiles, so a word of 64 gives six values
_A_WORD = 64 // _BITS
_WORDS_A_STEP = 2**10  # enough for three sensors on the most rays
_FIRST_WORD = 2**44  # apart from an episode's other draws


@functools.cache
def normal_table() -> np.ndarray:
    """Return evenly spaced quantiles of the standard normal distribution, scaled to a variance of exactly 1."""
    quantiles = np.array([NormalDist().inv_cdf((index + 0.5) / 2**_BITS) for index in range(2**_BITS)])
    return (quantiles / quantiles.std()).astype(np.float32)


@called
def add_noise(batch: Batch, cars: Cars, first: int, live: int, rows: Floats32) -> None:
    """Add noise to the `live` lanes of each observed value, and keep it within that value's bounds."""
    size, normals, deviations = batch.observation_size, batch.normals, batch.noise
    for lane in each_lane(live):
        counter = _FIRST_WORD + int(lane_of(cars, lane).steps) * _WORDS_A_STEP
        row = 0
        while row < size:
            word = mix(batch.keys[first + lane], counter + row // _A_WORD)
            end = min(row + _A_WORD, size)
            while row < end:
                rows[row * WIDTH + lane] += deviations[row] * normals[word & np.uint64(2**_BITS - 1)]
                word >>= np.uint64(_BITS)
                row += 1
    for row in range(size):
        low, high = batch.observation_bounds[2 * row], batch.observation_bounds[2 * row + 1]
        store(rows, row * WIDTH, clip(load(rows, row * WIDTH), low, high), WIDTH)
