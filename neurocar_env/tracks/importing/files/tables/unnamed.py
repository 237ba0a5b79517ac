"""Judges whether the columns after x and y, in a table with no header, are widths."""

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.fitting import LONGEST_MODEL
from neurocar_env.tracks.geometry import arc_lengths, blur, headings, resample, turns

_FEWEST_ROWS = 12  # with fewer, nothing can be told from how a column varies
_JUDGED_POINTS = 600  # at which a column is compared with the bends
_WIDEST = 25.0  # m: few roads are wider for half of their length
_NARROWEST = 2.5  # m: only a model is narrower
_MOST_VARIED = 2.5  # a road's wide parts over its narrow ones


def judged_widths(points: np.ndarray, extra: np.ndarray, in_degrees: bool) -> tuple[np.ndarray | None, str]:
    """Return the widths in one or two `extra` columns, or None if they surely hold something else, and a note."""
    subject = "column 3" if extra.shape[1] == 1 else "columns 3 and 4"
    others = [_sure_meaning(points, column) for column in extra.T]
    # A first column that only grows may be time, and then x and y come after it.
    if all(others) and not (np.all(np.diff(points[:, 0]) > 0) and extra.any()):
        return None, f"{subject} passed over as {' and '.join(map(str, others))}; track_columns changes that"
    # Room on one side only is still a width.
    meaning = next((other for other in others if other not in (None, "zeros")), None)
    doubt = f"it looks like {meaning}" if meaning else _doubt(points, extra, in_degrees)
    if doubt:
        first, widths = "lon,lat" if in_degrees else "x,y", "width" if extra.shape[1] == 1 else "right,left"
        raise InputError(
            f"{subject} may hold something other than widths, such as speed or height: {doubt}. Say what the columns "
            f"are with track_columns: {first},{widths}, or {first} to pass over the rest"
        )
    return extra, f"{subject} taken as the road's width; track_columns changes that"


def _sure_meaning(points: np.ndarray, column: np.ndarray) -> str | None:
    """Return what a column surely holds instead of widths, or None."""
    if not column.any():
        return "zeros"
    if len(points) < _FEWEST_ROWS or not np.ptp(column) or not np.ptp(points, axis=0).any():
        return None
    if np.all(np.diff(column) >= 0) and len(np.unique(column)) > len(column) / 2:
        return "time or distance" if column[-1] > 4 * column[0] or column[0] > 1000 else None
    heading = headings(points, closed=False)
    if abs(np.exp(1j * heading).mean()) < 0.8:
        for factor in (1, -1, np.pi / 180, -np.pi / 180):
            if abs(np.exp(1j * (factor * column - heading)).mean()) > 0.95:
                return "heading"
    if column.min() >= 0:
        slowing, folded = _against_bends(points, column)
        if slowing > 0.5 and (_spread(column) > 1.7 or (folded > 0.1 and _spread(column) > 1.3)):
            return "speed"
    return None


def _doubt(points: np.ndarray, extra: np.ndarray, in_degrees: bool) -> str | None:
    """Return a reason to doubt that the columns are widths, or None."""
    total = extra.sum(axis=1)
    if extra.min() < 0 or total.min() == 0:
        return "not all of its values are positive"
    if len(points) < _FEWEST_ROWS or not np.ptp(points, axis=0).any():
        return None
    usual, varies = float(np.median(total)), bool(np.ptp(total) > 1e-6 * total.max())
    slowing, folded = _against_bends(points, total)
    sides = np.median(extra, axis=0)
    doubts = {
        "beside degrees it is usually the altitude": in_degrees and varies and extra.shape[1] == 1,
        f"a road {usual:.3g} wide would not fit its bends": folded > 0.2,
        f"the road would be {usual:.3g} m wide": (varies and usual > _WIDEST)
        or (usual < _NARROWEST and arc_lengths(points, closed=False)[-1] > LONGEST_MODEL * max(usual / 1.5, 1)),
        f"it runs from {total.min():.3g} to {total.max():.3g}": _spread(total) > _MOST_VARIED,
        "it falls in the bends": slowing > 0.65 and _spread(total) > 1.35,
        "one is far larger than the other": _spread(total) > 1.2 and sides.max() > 4 * sides.min(),
    }
    return next((doubt for doubt, holds in doubts.items() if holds), None)


def _spread(column: np.ndarray) -> float:
    low, high = np.quantile(column, [0.1, 0.9])
    return float(high / max(low, 1e-12))


def _against_bends(points: np.ndarray, column: np.ndarray) -> tuple[float, float]:
    """Return how surely a column falls in bends (-1 to 1), and the share of the line too tight for it as a width."""
    rows = resample(np.column_stack([points, column]), False, arc_lengths(points, False)[-1] / _JUDGED_POINTS)
    angles, lengths = turns(blur(rows[:, :2], False, 2), closed=False)
    bends = np.abs(angles) / np.maximum(lengths, 1e-12)
    folded = float(np.mean(bends * rows[:, 2] / 2 > 1))
    if not (np.ptp(rows[:, 2]) > 1e-9 and np.ptp(bends) > 1e-9):
        return 0.0, folded
    # Braking starts before a bend and speeding up ends after it, so bends are also judged spread out.
    spread_out = (np.sqrt(np.abs(blur(bends[:, None], False, sigma)[:, 0])) for sigma in (1, 4, 10))
    return max(-float(np.corrcoef(bend, rows[:, 2])[0, 1]) for bend in spread_out), folded
