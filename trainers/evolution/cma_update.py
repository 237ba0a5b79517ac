"""One generation's update of a `cmaes` search, in memory of population x weights + weights^2.

The library's own `tell` needs population x weights^2, and loops over the samples in Python.
Every sum here keeps the library's order, so the results are the same to the last bit.
That matters: a covariance with repeated eigenvalues turns any rounding into wholly different samples.
"""

import math
from typing import Any

import numpy as np

from neurocar_base.simd.kernels import compiled

_EPSILON = 1e-8
_LARGEST_SIGMA = 1e32
_FASTEST_GROWTH = 2.0  # of log sigma. Selection gives about 1 at most; rounding after convergence gives billions
_RESOLUTION = 1e-12  # of the mean; far below that of a network's single-precision weights
_LEAST_SCALE = 1e-100  # a search that has converged to a point must not divide by zero


def cap_learning_rate(search: Any) -> None:
    """Keep a covariance positive. `SepCMA` lets its rate pass 1 in a large population."""
    search._cmu = min(search._cmu, 1 - search._c1 - _EPSILON)


def update(search: Any, samples: np.ndarray, costs: np.ndarray) -> None:
    """What `search.tell` does, for a `CMA` or a `SepCMA`. The lowest cost is the best."""
    diagonal = search._C.ndim == 1
    shape = search._eigen_decomposition()
    if search._sigma * np.max(shape if diagonal else shape[1]) < _RESOLUTION * np.abs(search._mean).max():
        return  # the samples differ by rounding only, and learning from that would fling the search away
    steps = (samples[np.argsort(costs, kind="stable")] - search._mean) / search._sigma
    weights, parents = search._weights, search._mu
    shift = np.sum(steps[:parents].T * weights[:parents], axis=1)
    search._g += 1
    search._mean = search._mean + search._sigma * shift
    search._D = None
    if diagonal:
        lost = _follow_paths(search, shift, shift / np.maximum(shape, _LEAST_SCALE))
        rank_one = search._pc**2
        rank_mu = np.sum(weights[:, None] * steps[:parents] ** 2, axis=0)
    else:
        search._B = None
        axes, scales = shape
        whiten = axes.dot(np.diag(1 / np.maximum(scales, _LEAST_SCALE))).dot(axes.T)
        lost = _follow_paths(search, shift, whiten.dot(shift))
        rank_one = np.outer(search._pc, search._pc)
        # A bad sample pushes the covariance away by its direction only, or it could turn it negative.
        squares = np.linalg.norm(whiten.dot(steps.T), axis=0) ** 2
        shares = weights * np.where(weights >= 0, 1, search.dim / (squares + _EPSILON))
        rank_mu = np.zeros_like(rank_one)
        _add_outer_products(rank_mu, shares, steps)
    kept = 1 + search._c1 * lost - search._c1 - search._cmu * np.sum(weights)
    search._C = kept * search._C + search._c1 * rank_one + search._cmu * rank_mu


def _follow_paths(search: Any, shift: np.ndarray, whitened: np.ndarray) -> float:
    """Update both evolution paths and the step size. Returns the variance that a held covariance path loses."""
    rate, path_rate = search._c_sigma, search._cc
    search._p_sigma = (1 - rate) * search._p_sigma + math.sqrt(rate * (2 - rate) * search._mu_eff) * whitened
    length = np.linalg.norm(search._p_sigma)
    growth = np.exp(min((rate / search._d_sigma) * (length / search._chi_n - 1), _FASTEST_GROWTH))
    search._sigma = min(search._sigma * growth, _LARGEST_SIGMA)
    unbiased = length / math.sqrt(1 - (1 - rate) ** (2 * (search._g + 1)))
    moving = float(unbiased < (1.4 + 2 / (search.dim + 1)) * search._chi_n)
    gain = moving * math.sqrt(path_rate * (2 - path_rate) * search._mu_eff)
    search._pc = (1 - path_rate) * search._pc + gain * shift
    return (1 - moving) * path_rate * (2 - path_rate)


@compiled
def _add_outer_products(total: np.ndarray, shares: np.ndarray, steps: np.ndarray) -> None:
    size = len(total)
    for sample in range(len(steps)):
        share = shares[sample]
        for row in range(size):
            factor = steps[sample, row]
            for column in range(row + 1):
                total[row, column] += share * (factor * steps[sample, column])
    for row in range(size):
        for column in range(row):
            total[column, row] = total[row, column]
