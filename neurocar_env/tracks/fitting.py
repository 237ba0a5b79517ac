"""What a bare list of points leaves open: whether it is a loop, its scale, and how wide the road can be."""

import numpy as np
import shapely

from neurocar_env.tracks.geometry import arc_lengths, blur, headings, left_normals, resample, smooth_line, turns

DEFAULT_WIDTH = 10.5  # m
_NARROWEST = 3.6  # m: two standard cars side by side
_NARROWEST_DRAWN = 6.0  # m
_TURNING_CIRCLE = 7.0  # m: the outer radius that the standard car needs
_LEAST_SIDE = 0.25  # of the road's width, between the line and either edge
_LEAST_GAP = 1.0  # m of ground between two stretches
_MEAN_RADIUS = 100.0  # m of road for each radian of turning: a twisty full-size circuit
_LONGEST_MODEL = 700.0  # m
_JUDGED_POINTS, _JUDGED_BLUR = 1500, 5  # a line is judged with a blur of a three-hundredth of its length
_HAIRPIN = 2.5  # points this many times farther apart along the line than across are on two stretches


def looks_closed(points: np.ndarray, width: float) -> bool:
    """A loop ends about one step from its start, and need not double back to get there."""
    arcs = arc_lengths(points, closed=False)
    gap = float(np.hypot(*(points[-1] - points[0])))
    if len(points) < 3 or gap > 0.51 * arcs[-1]:
        return False
    if gap <= min(width, 0.02 * arcs[-1]):
        return True
    corners = turns(points, closed=True)[0][[0, -1]]
    return bool(gap <= 2.1 * np.diff(arcs).max() and np.abs(corners).max() < np.radians(125))


def tight_radius(points: np.ndarray, closed: bool) -> float:
    """The radius that the tightest 3% of the line's length stays under: one stray point does not count."""
    arcs = arc_lengths(points, closed=False)
    _, spaced_out = np.unique(np.floor(arcs * 500 / arcs[-1]), return_index=True)
    angles, lengths = turns(points[spaced_out], closed)
    radii = lengths / np.maximum(np.abs(angles), 1e-9)
    order = np.argsort(radii)
    return float(radii[order][np.searchsorted(np.cumsum(lengths[order]), 0.03 * lengths.sum())])


def _smoothed(points: np.ndarray, closed: bool) -> np.ndarray:
    return blur(resample(points, closed, arc_lengths(points, closed)[-1] / _JUDGED_POINTS), closed, _JUDGED_BLUR)


def _judged_radius(points: np.ndarray, closed: bool) -> float:
    """Noise looks tight on the points themselves, and a polygon's corner on the smoothed line. A bend does on both."""
    return max(tight_radius(points, closed), tight_radius(_smoothed(points, closed), closed))


def fitting_scale(points: np.ndarray, sides: np.ndarray | None, closed: bool) -> float:
    """1, or the enlargement that makes a model-scale track a road for the standard car."""
    radius = _judged_radius(points, closed)
    if sides is None:
        is_model = radius < _tightest_at_full_size(arc_lengths(points, closed))
        return _rounded(max(_scale_for_line(points, closed, radius), 1)) if is_model else 1.0
    usual = float(np.median(sides.sum(axis=1)))
    is_model = usual < _NARROWEST or radius + usual / 2 < _TURNING_CIRCLE
    return _rounded(_scale_for_road(usual, radius)) if is_model else 1.0


def _tightest_at_full_size(arcs: np.ndarray) -> float:
    """A kart track is tight too, but it is longer than a model; and a model's points lie close together."""
    if arcs[-1] > _LONGEST_MODEL:
        return 4.5
    return 9.0 if np.median(np.diff(arcs)) < 0.45 else 6.3


def drawing_scale(points: np.ndarray, widths: np.ndarray | None, closed: bool | None) -> float:
    """Metres for each unit of a drawing, so that the standard car can drive it."""
    points = np.asarray(points, float)
    if len(points) < 2 or not np.ptp(points, axis=0).any():
        return 1.0  # `Track` says what is wrong with it
    radius = _judged_radius(points, bool(closed))
    if widths is None:
        return _rounded(_scale_for_line(points, bool(closed), radius))
    totals = widths.reshape(len(points), -1).sum(axis=1)
    return _rounded(
        max(_scale_for_road(float(np.median(totals)), radius), _NARROWEST_DRAWN / np.quantile(totals, 0.01))
    )


def with_room_to_turn(scale: float, points: np.ndarray, sides: np.ndarray) -> float:
    """The same scale, or a larger one if a loop's road is both narrow and tight in one place."""
    rows = smooth_line(points, sides, closed=True)
    angles, lengths = turns(rows[:, :2], closed=True)
    outer_radii = lengths / np.maximum(np.abs(angles), 1e-9) + rows[:, 2:].mean(axis=1)
    return max(scale, _rounded(_TURNING_CIRCLE / outer_radii.min()))


def _scale_for_road(width: float, radius: float) -> float:
    return max(DEFAULT_WIDTH / width, _TURNING_CIRCLE / (radius + width / 2))


def _scale_for_line(points: np.ndarray, closed: bool, radius: float) -> float:
    """The mean radius leads, since it differs little between the centre line of a track and a racing line."""
    line = _smoothed(points, closed)[::3]
    angles, lengths = turns(line, closed)
    scale = max(_MEAN_RADIUS * max(np.abs(angles).sum(), 1) / lengths.sum(), _TURNING_CIRCLE / radius)
    room = DEFAULT_WIDTH + _LEAST_GAP
    nearest = _clearances(line * scale, closed, room, overlap=room / 2).min()
    return scale * room / nearest


def _rounded(scale: float) -> float:
    return float(f"{scale:.2g}")


def _clearances(line: np.ndarray, closed: bool, reach: float, overlap: float) -> np.ndarray:
    """For each of a line's evenly spaced points, how far it is to another stretch, up to `reach`.

    Stretches that come within `overlap` cross or join. They do not count for as long as they stay within reach.
    """
    count = len(line)
    spacing = arc_lengths(line, closed)[-1] / (count - (not closed))
    boxes = shapely.box(*(line - reach).T, *(line + reach).T)
    first, second = shapely.STRtree(shapely.points(line)).query(boxes)
    across = np.hypot(*(line[first] - line[second]).T)
    steps = np.abs(second - first)
    along = spacing * (np.minimum(steps, count - steps) if closed else steps)
    apart = along > _HAIRPIN * across + 2 * spacing
    gaps = np.full(count, float(reach))
    np.minimum.at(gaps, first[apart], across[apart])
    approaches = np.cumsum(gaps >= reach)  # the same number throughout each
    if closed:
        approaches[approaches == approaches[-1]] = 0
    return np.where(np.isin(approaches, approaches[gaps < max(overlap, spacing)]), reach, gaps)


def kept_apart(points: np.ndarray, sides: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The same, or a denser line whose road of the default width narrows wherever two stretches would merge."""
    line = smooth_line(points, sides, closed)[:, :2]
    gaps = _clearances(line, closed, DEFAULT_WIDTH + _LEAST_GAP, overlap=_NARROWEST + _LEAST_GAP)
    if gaps.min() > DEFAULT_WIDTH + _LEAST_GAP / 4:
        return points, sides
    # Widening the narrow parts along the road first keeps the blur from widening the road there.
    padded = np.pad(gaps - _LEAST_GAP, 8, "wrap" if closed else "edge")
    widths = blur(np.lib.stride_tricks.sliding_window_view(padded, 17).min(axis=1)[:, None], closed, 3.0)
    return line, np.tile(widths / 2, 2)


def keep_off_the_edges(points: np.ndarray, sides: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The same road about a line with room on both sides, since cars start on the line."""
    widths, right = sides.sum(axis=1), sides[:, 0]
    shift = np.clip(right, _LEAST_SIDE * widths, (1 - _LEAST_SIDE) * widths) - right
    moved = points + shift[:, None] * left_normals(headings(points, closed))
    return moved, sides + shift[:, None] * [1, -1]
