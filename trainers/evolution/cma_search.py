"""The search distribution of CMA-ES: its state, its samples and its update.

The full form follows Hansen, "The CMA Evolution Strategy: A Tutorial" (2016), with negative weights.
The diagonal form follows Ros and Hansen, "A Simple Modification in CMA-ES Achieving Linear Time and Space Complexity".
Unnamed numbers in the formulas are those papers' defaults.

Keep the order of every sum and product, or stored runs no longer repeat:
a covariance with repeated eigenvalues turns any change in rounding into wholly different samples.
"""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from neurocar_base.simd.kernels import compiled

_EPSILON = 1e-8
_LARGEST_SIGMA = 1e32
_FASTEST_GROWTH = 2.0  # of log sigma. Selection gives about 1 at most; rounding after convergence gives billions
_RESOLUTION = 1e-12  # of the mean; far below that of a network's single-precision weights
_LEAST_SCALE = 1e-100  # a search that has converged to a point must not divide by zero

_blas_lock = threading.Lock()  # the number of BLAS threads belongs to the whole process
_libraries = functools.cache(ThreadpoolController)


@contextlib.contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Results must not depend on the number of threads, and one is faster for small matrices."""
    with _blas_lock, _libraries().limit(limits=1, user_api="blas"):
        yield


class _Rates(NamedTuple):
    """The constants of a search. They follow from its dimension and its number of samples."""

    weights: np.ndarray  # of the samples, from the best
    effective_parents: float  # mu_eff
    rank_one: float  # c_1
    rank_mu: float  # c_mu
    covariance_path: float  # c_c
    sigma_path: float  # c_sigma


@functools.cache
def _rates(size: int, samples: int, diagonal: bool) -> _Rates:
    parents = samples // 2
    log_ranks = np.array([math.log(rank) for rank in range(1, samples + 1)])
    if diagonal:
        raw = math.log(parents + 1) - log_ranks[:parents]
        weights = raw / sum(raw)  # NumPy's sum would round differently
        effective = 1 / sum(weights**2)
        rank_mu = 2 / effective / (size + math.sqrt(2)) ** 2
        rank_mu += (1 - 1 / effective) * min(1, (2 * effective - 1) / ((size + 2) ** 2 + effective))
        rank_mu *= (size + 2) / 3  # a diagonal has fewer values to learn
        path_rates = 4 / (size + 4), (effective + 2) / (size + effective + 3)
    else:
        raw = math.log((samples + 1) / 2) - log_ranks
        effective, effective_worst = (half.sum() ** 2 / (half**2).sum() for half in np.split(raw, [parents]))
        rank_mu = 2 * (effective - 2 + 1 / effective) / ((size + 2) ** 2 + effective)
        path_rates = (
            (4 + effective / size) / (size + 4 + 2 * effective / size),
            (effective + 2) / (size + effective + 5),
        )
    rank_one = 2 / ((size + 1.3) ** 2 + effective)
    rank_mu = min(rank_mu, 1 - rank_one - _EPSILON)  # or a large population would turn the covariance negative
    if not diagonal:
        negative_total = min(
            1 + rank_one / rank_mu,
            1 + 2 * effective_worst / (effective + 2),
            (1 - rank_one - rank_mu) / (size * rank_mu),
        )
        weights = raw * np.where(raw >= 0, 1 / raw[raw > 0].sum(), negative_total / -raw[raw < 0].sum())
    return _Rates(weights, effective, rank_one, rank_mu, *path_rates)


@dataclass
class Search:
    """A normal distribution that adapts to ranked samples. These fields are its whole state."""

    mean: np.ndarray
    sigma: float  # the step size
    covariance: np.ndarray  # a matrix, or in the diagonal form a vector
    axes: np.ndarray | None  # the covariance's eigenvectors, as columns; None in the diagonal form
    scales: np.ndarray  # the standard deviation along each axis
    covariance_path: np.ndarray
    sigma_path: np.ndarray
    updates: int = 0

    @classmethod
    def around(cls, mean: np.ndarray, sigma: float, diagonal: bool) -> Self:
        """Return a search with a standard deviation of `sigma` in every direction."""
        size = len(mean)
        covariance, axes = (np.ones(size), None) if diagonal else (np.eye(size), np.eye(size))
        return cls(mean, sigma, covariance, axes, np.ones(size), np.zeros(size), np.zeros(size))

    @_one_blas_thread()
    def sample(self, noise: np.ndarray) -> np.ndarray:
        """Turn each row of standard normal `noise` into a sample of the distribution."""
        steps = noise * self.scales
        return self.mean + self.sigma * (steps if self.axes is None else steps @ self.axes.T)

    @_one_blas_thread()
    def update(self, samples: np.ndarray, costs: np.ndarray) -> None:
        """Adapt to one generation's samples, one a row. The lowest cost is the best."""
        if self.sigma * self.scales.max() < _RESOLUTION * np.abs(self.mean).max():
            return  # the samples differ by rounding only, and learning from that would fling the search away
        size, parents = len(self.mean), len(samples) // 2
        rates = _rates(size, len(samples), self.axes is None)
        weights, scales = rates.weights, np.maximum(self.scales, _LEAST_SCALE)
        steps = (samples[np.argsort(costs, kind="stable")] - self.mean) / self.sigma
        shift = np.sum(steps[:parents].T * weights[:parents], axis=1)
        self.updates += 1
        self.mean = self.mean + self.sigma * shift
        if self.axes is None:
            lost = self._follow_paths(rates, shift, shift / scales)
            rank_one = self.covariance_path**2
            rank_mu = np.sum(weights[:, None] * steps[:parents] ** 2, axis=0)
        else:
            whiten = self.axes.dot(np.diag(1 / scales)).dot(self.axes.T)
            lost = self._follow_paths(rates, shift, whiten.dot(shift))
            rank_one = np.outer(self.covariance_path, self.covariance_path)
            # A bad sample pushes the covariance away by its direction only, or it could turn it negative.
            squares = np.linalg.norm(whiten.dot(steps.T), axis=0) ** 2
            rank_mu = np.zeros_like(rank_one)
            _add_outer_products(rank_mu, weights * np.where(weights >= 0, 1, size / (squares + _EPSILON)), steps)
        kept = 1 + rates.rank_one * lost - rates.rank_one - rates.rank_mu * np.sum(weights)
        self._set_covariance(kept * self.covariance + rates.rank_one * rank_one + rates.rank_mu * rank_mu)

    def _follow_paths(self, rates: _Rates, shift: np.ndarray, whitened: np.ndarray) -> float:
        """Update both evolution paths and the step size. Return the variance that a stalled covariance path loses."""
        size, effective = len(self.mean), rates.effective_parents
        rate, path_rate = rates.sigma_path, rates.covariance_path
        self.sigma_path = (1 - rate) * self.sigma_path + math.sqrt(rate * (2 - rate) * effective) * whitened
        length = np.linalg.norm(self.sigma_path)
        expected_length = math.sqrt(size) * (1 - 1 / (4 * size) + 1 / (21 * size**2))  # of a standard normal vector
        damping = 1 + 2 * max(0, math.sqrt((effective - 1) / (size + 1)) - 1) + rate
        growth = np.exp(min((rate / damping) * (length / expected_length - 1), _FASTEST_GROWTH))
        self.sigma = min(self.sigma * growth, _LARGEST_SIGMA)
        # The covariance path stalls while the step size is far too small.
        unbiased = length / math.sqrt(1 - (1 - rate) ** (2 * (self.updates + 1)))
        moving = float(unbiased < (1.4 + 2 / (size + 1)) * expected_length)
        gain = moving * math.sqrt(path_rate * (2 - path_rate) * effective)
        self.covariance_path = (1 - path_rate) * self.covariance_path + gain * shift
        return (1 - moving) * path_rate * (2 - path_rate)

    def _set_covariance(self, covariance: np.ndarray) -> None:
        """Take a new covariance and find its axes. Variances that rounding has made negative are raised."""
        variances = self.covariance = covariance
        if self.axes is not None:
            variances, self.axes = np.linalg.eigh((covariance + covariance.T) / 2)
        self.scales = np.sqrt(np.where(variances < 0, _EPSILON, variances))
        if self.axes is not None:
            self.covariance = self.axes.dot(np.diag(self.scales**2)).dot(self.axes.T)


@compiled
def _add_outer_products(total: np.ndarray, weights: np.ndarray, steps: np.ndarray) -> None:
    """Add each step's weighted outer product with itself, without holding them all in memory."""
    size = len(total)
    for sample in range(len(steps)):
        weight = weights[sample]
        for row in range(size):
            factor = steps[sample, row]
            for column in range(row + 1):
                total[row, column] += weight * (factor * steps[sample, column])
    for row in range(size):
        for column in range(row):
            total[column, row] = total[row, column]
