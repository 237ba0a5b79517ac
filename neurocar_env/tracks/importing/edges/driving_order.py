"""Chooses which way a road between two edges is driven, and from where."""

import numpy as np
import shapely

from neurocar_env.tracks.geometry import blur, median_width, resample, starting_at, turns

_STRAIGHT = 0.05  # radians in a road's width of length


def in_driving_order(
    rows: np.ndarray, closed: bool, forwards: bool | None, start: np.ndarray | None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return rows of x, y, right width and left width from the start on, and a note for each guess.

    Args:
        forwards: whether the rows already run the right way; None if the file does not say.
        start: a point near the start line, if the file has one.
    """
    notes: tuple[str, ...] = ()
    if forwards is None and closed:
        forwards = _area(rows) > 0
        notes += ("it has no direction, so it is driven counter-clockwise; reverse changes that",)
    elif forwards is None and start is not None:
        forwards = np.hypot(*(rows[[0, -1], :2] - start).T).argmin() == 0
    elif forwards is None:
        forwards = True
        notes += ("it has no direction, so it is driven in the order of its first edge; reverse changes that",)
    if not forwards:
        rows = rows[::-1, [0, 1, 3, 2]]
    if not closed:
        return rows, notes
    if start is None:
        notes += ("it has no start line, so it starts in the middle of the longest straight; track_start changes that",)
    return starting_at(rows, (_longest_straight(rows) if start is None else _share_at(rows, start)) % 1), notes


def _area(rows: np.ndarray) -> float:
    """Return a loop's signed area, which is positive if it runs counter-clockwise."""
    x, y = (rows[:, :2] - rows[0, :2]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _share_at(rows: np.ndarray, point: np.ndarray) -> float:
    return float(shapely.LinearRing(rows[:, :2]).project(shapely.Point(point), normalized=True))


def _longest_straight(rows: np.ndarray) -> float:
    """Return the share of the way round a loop at which the middle of its longest straight lies."""
    width = median_width(rows[:, 2:])
    line = resample(rows[:, :2], True, width / 4)
    bends = 4 * np.abs(blur(turns(line, closed=True)[0][:, None], True, 3.0))
    bends = blur(bends, True, 3.0)[:, 0]  # or the middle of an S-bend would pass for a straight
    # A loop without straights starts on its gentlest part.
    bent = np.flatnonzero(bends >= min(max(_STRAIGHT, np.quantile(bends, 0.2)), bends.max()))
    runs = np.diff(bent, append=bent[0] + len(line))
    return float(bent[runs.argmax()] + runs.max() / 2) / len(line)
