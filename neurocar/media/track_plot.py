"""A track, and a line on it coloured by speed."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from neurocar_env import Track

SPEED_LABEL = "speed (km/h)"
_KMH = 3.6  # in 1 m/s


def plot_line(
    axes: Axes, track: Track, line: np.ndarray, speeds: np.ndarray, top_speed: float, title: str
) -> LineCollection:
    """Draw the road, and `line` with one of `speeds` (m/s) for each point. The result is for a colour bar."""
    road = Path.make_compound_path(*(Path(ring, closed=True) for ring in track.outlines))
    axes.add_patch(PathPatch(road, facecolor="#dfe2e7", edgecolor="#8a919c", linewidth=0.6))
    trace = LineCollection(list(np.stack([line[:-1], line[1:]], axis=1)), cmap="plasma", linewidth=2, capstyle="round")
    trace.set(array=_KMH * speeds[1:], clim=(0, _KMH * top_speed))
    axes.add_collection(trace)
    ahead_x, ahead_y = line[min(5, len(line) - 1)] - line[0]
    triangle = (3, 0, np.degrees(np.arctan2(ahead_y, ahead_x)) - 90)  # corners, style, turn from pointing up
    axes.plot(*line[0], marker=triangle, color="black", markersize=8)
    axes.set_title(title, parse_math=False, fontsize=10)
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale_view()
    axes.set_axis_off()
    return trace


def track_figure(track: Track, line: np.ndarray, speeds: np.ndarray, title: str) -> Figure:
    """`plot_line` as a whole figure, with its colour bar."""
    figure = Figure(figsize=(8, 5), layout="constrained")
    trace = plot_line(figure.subplots(), track, line, speeds, speeds.max(), title)
    figure.colorbar(trace, label=SPEED_LABEL, shrink=0.7)
    return figure
