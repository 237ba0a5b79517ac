"""Summaries of a few runs that one lucky or unlucky seed cannot dominate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

_RESAMPLES = 2000
_NEVER = 1e200  # stands in for infinity, which the bootstrap cannot interpolate


class Estimate(NamedTuple):
    """A figure with its uncertainty."""

    value: float
    low: float  # the 95% interval
    high: float


def chance_of_beating(ours: ArrayLike, theirs: ArrayLike) -> Estimate:
    """Return how often a value of `ours` is above one of `theirs`, with ties as half, and a bootstrap interval."""
    wins = (np.sign(np.subtract.outer(np.nan_to_num(ours, nan=-_NEVER), np.nan_to_num(theirs, nan=-_NEVER))) + 1) / 2
    rng = np.random.default_rng(0)
    # How often each run is drawn, for each resample.
    mine, other = (rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES) / count for count in wins.shape)
    low, high = np.quantile((mine @ wins * other).sum(axis=1), [0.025, 0.975])
    return Estimate(float(wins.mean()), float(low), float(high))


def interquartile_mean(values: ArrayLike) -> Estimate:
    """Return the mean of the middle half of the values, with a percentile bootstrap interval.

    Infinity stands for a run that never got there: it counts as the largest value, and if it reaches the
    middle half the result is infinite.
    """
    data = np.minimum(np.asarray(values, float), _NEVER)

    def middle_mean(sample: np.ndarray, axis: int = -1) -> np.ndarray:
        return stats.trim_mean(sample, 0.25, axis=axis)

    low = high = value = float(middle_mean(data))
    if np.ptp(data) > 0:
        with np.errstate(over="ignore"):
            low, high = stats.bootstrap(
                (data,), middle_mean, n_resamples=_RESAMPLES, method="percentile", rng=0
            ).confidence_interval
    return Estimate(*(np.inf if number > _NEVER**0.5 else float(number) for number in (value, low, high)))
