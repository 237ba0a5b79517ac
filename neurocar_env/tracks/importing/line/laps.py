"""Finds one lap in a line that goes round more than once, as a timing gate would."""

from typing import NamedTuple

import numpy as np
import shapely

from neurocar_env.tracks.geometry import arc_lengths, end_gap, extent, interpolate

_GATES = 40  # places along the line at which a timing gate is tried
_REACH, _MOST_REACH = 1 / 35, 15.0  # of the line's extent, and m: how far apart two laps' lines may be
_SAME_WAY = 0.8  # the cosine between two passes of a gate; a crossing has less
_SAMPLES = 1500  # points of the line that are compared with a lap


class _Lap(NamedTuple):
    start: float  # along the line
    end: float
    gap: float  # between its ends
    passes: int  # of its gate


def one_lap(rows: np.ndarray) -> np.ndarray | None:
    """Return the rows of a typical lap, without a repeat of the first, or None if the line goes round only once."""
    arcs = arc_lengths(rows, closed=False)
    reach = min(_REACH * extent(rows), _MOST_REACH)
    gates = [0.0, reach, 3 * reach, *np.linspace(0, arcs[-1], _GATES, endpoint=False)[1:]]
    behind, ahead = (interpolate(rows[:, :2], arcs, arcs + shift) for shift in (-reach, reach))
    directions = (ahead - behind) / np.maximum(np.hypot(*(ahead - behind).T), 1e-12)[:, None]
    laps = [lap for gate in gates if (lap := _lap_from(gate, rows[:, :2], arcs, directions, reach))]
    # A gate in the pits is passed less often than one on the track, or farther off.
    for lap in sorted(laps, key=lambda lap: (-lap.passes, lap.gap > reach / 3, lap.gap > 2 * reach / 3)):
        inside = (arcs > lap.start + 1e-6 * reach) & (arcs < lap.end - 1e-6 * reach)
        first, last = interpolate(rows, arcs, np.array([lap.start, lap.end]))
        cut = np.vstack([first, rows[inside], last])
        if len(cut) > 3 and _is_repeated(cut, rows, arcs, reach):
            # The two ends are drawn together gradually, so that the road has no step in it.
            share = np.clip(1 - (lap.end - arcs[inside]) / min(10 * reach, (lap.end - lap.start) / 4), 0, 1)
            cut[1:-1, :2] += np.outer(share**2 * (3 - 2 * share), (first - last)[:2])
            return cut[:-1]
    return None


def _lap_from(gate: float, points: np.ndarray, arcs: np.ndarray, directions: np.ndarray, reach: float) -> _Lap | None:
    place, direction = np.split(np.array([np.interp(gate, arcs, column) for column in (*points.T, *directions.T)]), 2)
    past = (points - place) @ direction
    before = np.flatnonzero((past[:-1] <= 0) & (past[1:] > 0))
    share = (past[before] / (past[before] - past[before + 1]))[:, None]
    places, headings = ((1 - share) * both[before] + share * both[before + 1] for both in (points, directions))
    through = (np.hypot(*(places - place).T) < reach) & (headings @ direction > _SAME_WAY)
    passes = (arcs[before] + share[:, 0] * (arcs[before + 1] - arcs[before]))[through]
    distinct = np.diff(passes, prepend=-np.inf) > 8 * reach
    passes, places = passes[distinct], places[through][distinct]
    if len(passes) < 2:
        return None
    lengths, gaps = np.diff(passes), np.hypot(*np.diff(places, axis=0).T)
    typical = np.sort(lengths)[(len(lengths) - 1) // 2]
    best = np.argmin(np.where(np.abs(lengths - typical) < 0.01 * typical, gaps, np.inf))
    return _Lap(passes[best], passes[best + 1], gaps[best], len(passes))


def _is_repeated(lap: np.ndarray, rows: np.ndarray, arcs: np.ndarray, reach: float) -> bool:
    """Return whether the rest of the line repeats a lap, but for ways in and out. A skidpad's other circle does not."""
    length = arc_lengths(lap, closed=False)[-1]
    rest = arcs[-1] - length
    if rest < reach / 20:
        return False
    outline = shapely.simplify(shapely.LineString(lap[:, :2]), reach / 10)
    shapely.prepare(outline)
    samples = shapely.points(interpolate(rows[:, :2], arcs, np.linspace(0, arcs[-1], _SAMPLES)))
    off = arcs[-1] * np.mean(~shapely.dwithin(outline, samples, reach))
    if rest - off > 0.3 * length:
        return bool(off < max(0.75 * length, 0.25 * arcs[-1]))
    # A line that comes back to its own start, after a part that the lap lacks, is a longer loop.
    comes_back = end_gap(rows) < max(reach, 2 * np.median(np.diff(arcs)))
    return bool(off < (0.02 if comes_back else 0.25) * length and (rest - off > 4 * reach or off < reach))
