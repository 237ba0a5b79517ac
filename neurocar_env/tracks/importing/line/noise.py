"""Removes a GPS receiver's faults from rows of x, y and other columns. Clean rows come back as the same object."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neurocar_base.errors import InputError
from neurocar_env.tracks.geometry import arc_lengths, blur_keeping_bends, extent, resample, turns

FEWEST_FIXES = 30  # fewer points were placed by hand
WANDERS = "its points wander about one place and follow no road; if they do, give fewer of them, along the road"
_ZIGZAG = 0.1  # radians at a typical point, which make a line a few thousandths too long
_SCRIBBLE = 0.8  # radians at a typical point: the noise is as large as the steps
_STILL_FIXES = 7  # in a row, of which most turn sharply where the receiver stands still
_MOST_NOISE = 5.0  # m: larger zigzags were drawn
# In standard deviations of the noise:
_GATHERED = 4.5  # fixes this near their mean are of one place
_BLURRED = 5.0  # the width of the blur
_LEAST_EXTENT = 25  # a smaller cloud of fixes is a receiver at rest


def _steps(rows: np.ndarray) -> np.ndarray:
    return np.hypot(*np.diff(rows[:, :2], axis=0).T)


def without_outliers(rows: np.ndarray) -> np.ndarray:
    """Return the rows without fixes to which the line leaps, and from which it leaps back."""
    steps = _steps(rows)
    usual = np.median(sliding_window_view(np.pad(steps, 5, "reflect"), 11), axis=1)
    fast = np.quantile(steps, 0.8)
    outlier = np.zeros(len(rows), bool)
    # A drawn hairpin has few points between two long straights too, so a run must leap much farther.
    for run, leap in ((1, 2.5 * np.maximum(usual, fast)), (2, 15 * np.maximum(usual, fast))):
        long = steps > leap
        across = np.hypot(*(rows[run + 1 :, :2] - rows[: -run - 1, :2]).T)
        back = long[:-run] & long[run:] & (steps[:-run] + steps[run:] > 2 * across) & (across < 3 * run * fast)
        for offset in range(1, run + 1):
            outlier[np.flatnonzero(back) + offset] = True
    kept = rows[~outlier] if outlier.any() else rows
    for end, inwards in ((0, 1), (-1, -1)):
        line = kept[::inwards, :2]
        leap, onward = line[1] - line[0], line[min(6, len(line) - 1)] - line[1]
        size = math.hypot(*leap)
        is_askew = leap @ onward < 0.5 * size * math.hypot(*onward) or size > 3 * extent(line[1:])
        if size > 10 * np.quantile(_steps(line[1:]), 0.99) and is_askew and math.dist(line[0], line[-1]) > size / 10:
            kept = np.delete(kept, end, axis=0)
    return kept


def noise_level(rows: np.ndarray) -> float:
    """Return the standard deviation of a line's noise, or 0 if it adds nothing to the length.

    Noise turns a line left and right by turns, as no road does. Noise that drifts shows only between distant fixes.
    """
    points, level, least = rows[:, :2], 0.0, _ZIGZAG
    while len(points) >= FEWEST_FIXES:
        angles = turns(points, closed=False)[0][1:-1]
        typical, turning = np.median(np.abs(angles)), np.sign(angles[np.abs(angles) > 1e-6])
        by_chance = 0.5 + max(0.08, 1.2 / math.sqrt(len(points)))
        if typical < least or (typical < _SCRIBBLE and np.mean(turning[1:] != turning[:-1]) < by_chance):
            break
        # Fourth differences multiply the variance by 70, and a quarter of them are under 0.76 deviations.
        estimate = float(np.quantile(np.hypot(*np.diff(points, 4, axis=0).T), 0.25)) / (0.76 * math.sqrt(70))
        if not level and estimate > _MOST_NOISE and extent(rows) > _LEAST_EXTENT * estimate:
            break
        if level and estimate > 1.8 * level:  # drift grows more slowly, so these are the road's own bends
            break
        points, level, least = points[::2], max(level, estimate), 3 * _ZIGZAG
    return level


def smoothed(rows: np.ndarray, level: float) -> np.ndarray:
    """Return evenly spaced rows, with noise of the standard deviation `level` smoothed away."""
    if extent(rows) < _LEAST_EXTENT * level:
        raise InputError(WANDERS)
    # Fixes are first gathered by place, so that neither the rate nor standing still matters.
    starts, count, east, north = [0], 0, 0.0, 0.0
    for index, (x, y) in enumerate(rows[:, :2].tolist()):
        if count and math.hypot(x - east, y - north) > _GATHERED * level:
            starts.append(index)
            count = 0
        count += 1
        east, north = east + (x - east) / count, north + (y - north) / count
    counts = np.diff(starts, append=len(rows))
    means = np.add.reduceat(rows, starts) / counts[:, None]
    # A lone fix that strays from a crowd of them would lead the line there and back.
    around = np.maximum(np.pad(counts, 1, "edge")[:-2], np.pad(counts, 1, "edge")[2:])
    means = means[(counts > 2) | (around < 12)]
    if len(means) < 3:
        raise InputError(WANDERS)
    spacing = max(2 * level, arc_lengths(means, closed=False)[-1] / (4 * len(rows)))
    even, sigma = resample(means, False, spacing), max(_BLURRED * level / spacing, 0.5)
    even[:, :2] = blur_keeping_bends(even[:, :2], False, sigma)
    return even


def without_stops(rows: np.ndarray) -> np.ndarray:
    """Return the rows with each stop, where the fixes jitter on the spot, merged into one row."""
    angles, lengths = turns(rows[:, :2], closed=False)
    short = lengths < min(extent(rows) / 100, _MOST_NOISE)
    sharp, window = short & (np.abs(angles) > 1.2), np.ones(_STILL_FIXES)
    still = short & (np.convolve(np.convolve(sharp, window, "same") > _STILL_FIXES / 2, window, "same") > 0)
    if not still.any():
        return rows
    starts = np.flatnonzero(~(still & np.append(False, still[:-1])))
    return np.add.reduceat(rows, starts) / np.diff(starts, append=len(rows))[:, None]
