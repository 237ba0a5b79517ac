"""Cleans a line that may be a GPS log: removes its noise, takes one lap, and closes a small gap."""

from dataclasses import replace

import numpy as np
import shapely

from neurocar_base.errors import InputError
from neurocar_env.tracks import fitting
from neurocar_env.tracks.geometry import arc_lengths, end_gap, extent, resample
from neurocar_env.tracks.importing.line import noise
from neurocar_env.tracks.importing.line.laps import one_lap
from neurocar_env.tracks.importing.shapes import Line
from neurocar_env.tracks.track import checked_points

_FEWEST_FOR_LAPS = 12  # points; a shorter line is taken as it is
_ANY_GAP, _GAP_AHEAD = 0.01, 0.02  # of the length: a gap closes if it is this short, or this short and straight ahead
_TANGLE = 6.0  # times its extent: a longer line that keeps crossing itself is no road
_MOST_CROSSINGS = 10


def cleaned(line: Line) -> Line:
    """Return one lap of a line, with no noise. A line that is clean comes back as it is."""
    points, sides = checked_points(line.points, line.widths, "the line")
    if len(points) < _FEWEST_FOR_LAPS or not np.abs(points).max() < 1e9:
        return line
    given = points if sides is None else np.hstack([points, sides])
    rows, notes, closed = given, list(line.notes), line.closed
    step = float(np.quantile(np.diff(arc_lengths(points, closed=False)), 0.9))
    if len(rows) >= noise.FEWEST_FIXES and line.unit != "drawing":
        rows = _denoised(rows, notes)
    lap = None if closed is False else one_lap(rows)
    if lap is not None:
        laps = arc_lengths(rows, closed=False)[-1] / arc_lengths(lap, closed=True)[-1]
        notes.append(f"it goes round {laps:.2f} times, so one lap is taken; closed=false keeps it all")
        rows, closed = lap, True
    if closed is not False:
        _check_tangle(rows)
    nearly_closes = closed is None and _nearly_closes(rows[:, :2], 0.0 if rows is given else step)
    if nearly_closes and not fitting.looks_closed(rows[:, :2], fitting.usual_width(sides)):
        notes.append(f"its ends are {end_gap(rows):.3g} m apart, and are joined; closed=false leaves them open")
        closed = True
    if rows is given:
        return line if closed == line.closed else replace(line, closed=closed, notes=tuple(notes))
    others = line.passed_over if lap is None else (*line.passed_over, points)
    widths = None if sides is None else rows[:, 2:]
    return replace(line, points=rows[:, :2], widths=widths, closed=closed, notes=tuple(notes), passed_over=others)


def _denoised(rows: np.ndarray, notes: list[str]) -> np.ndarray:
    inliers = noise.without_outliers(rows)
    if inliers is not rows:
        notes.append(f"{len(rows) - len(inliers)} of its points lie far off the line, and are left out")
    if level := noise.noise_level(inliers):
        notes.append(f"noise of about {level:.2g} m is smoothed away")
        return noise.smoothed(inliers, level)
    moving = noise.without_stops(inliers)
    if moving is not inliers:
        notes.append("points logged while standing still are merged")
    if len(moving) < 3:
        raise InputError(noise.WANDERS)
    return moving


def _check_tangle(rows: np.ndarray) -> None:
    length = arc_lengths(rows, closed=False)[-1]
    if length > _TANGLE * extent(rows):
        parts = shapely.node(shapely.LineString(resample(rows[:, :2], False, length / 1000)))
        if shapely.get_num_geometries(parts) > 2 * _MOST_CROSSINGS:
            raise InputError(
                "it keeps crossing itself, and no lap repeats; cut it down to one lap, or keep it all with closed=false"
            )


def _nearly_closes(points: np.ndarray, step: float) -> bool:
    """Return whether a line would go on to its start. `step` is the spacing of its fixes, if they were smoothed."""
    arcs = arc_lengths(points, closed=False)
    across = points[0] - points[-1]
    gap = float(np.hypot(*across))
    if not 0 < gap <= max(_GAP_AHEAD * arcs[-1], min(fitting.LONGEST_CLOSING_STEP * step, 0.2 * arcs[-1])):
        return False
    leaving = points[max(int(np.searchsorted(arcs, gap / 2)), 1)] - points[0]
    arriving = points[-1] - points[min(np.searchsorted(arcs, arcs[-1] - gap / 2) - 1, len(points) - 2)]
    leaving, arriving = (way / max(np.hypot(*way), 1e-12) for way in (leaving, arriving))
    if min(leaving @ across, arriving @ across) > 0.3 * gap:
        return True
    # A road there and back ends beside its start, facing the other way.
    return bool(gap <= _ANY_GAP * arcs[-1] and leaving @ arriving > -0.5)
