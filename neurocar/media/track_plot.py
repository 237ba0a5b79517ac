"""A track, and a line on it coloured by speed."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from neurocar_env import Track

SPEED_LABEL = "speed (km/h)"


def plot_line(
    axes: Any, track: Track, line: np.ndarray, speeds: np.ndarray, top_speed: float, title: str
) -> LineCollection:
    road = Path.make_compound_path(*(Path(ring, closed=True) for ring in track.outlines))
    axes.add_patch(PathPatch(road, facecolor="#dfe2e7", edgecolor="#8a919c", linewidth=0.6))
    trace = LineCollection(list(np.stack([line[:-1], line[1:]], axis=1)), cmap="plasma", linewidth=2, capstyle="round")
    trace.set(array=3.6 * speeds[1:], clim=(0, 3.6 * top_speed))
    axes.add_collection(trace)
    axes.plot(
        *line[0],
        marker=(3, 0, np.degrees(np.arctan2(*(line[min(5, len(line) - 1)] - line[0])[::-1])) - 90),
        color="black",
        markersize=8,
    )
    axes.set_title(title, parse_math=False, fontsize=10)
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale_view()
    axes.set_axis_off()
    return trace


def track_figure(track: Track, line: np.ndarray, speeds: np.ndarray, title: str) -> Figure:
    figure = Figure(figsize=(8, 5), layout="constrained")
    figure.colorbar(
        plot_line(figure.subplots(), track, line, speeds, speeds.max(), title), label=SPEED_LABEL, shrink=0.7
    )
    return figure
