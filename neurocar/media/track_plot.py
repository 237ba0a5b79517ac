"""Plots a track with Matplotlib, with a line on it that is coloured by speed."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from neurocar_env import Track
from neurocar_env.tracks.importing.shapes import Edges, Line, Picture, Shape

SPEED_LABEL = "speed (km/h)"
_SOURCE = (0.05, 0.55, 0.6)
_KMH = 3.6  # in 1 m/s


def plot_line(
    axes: Axes, track: Track, line: np.ndarray, speeds: np.ndarray, top_speed: float, title: str
) -> LineCollection:
    """Draw the road, and `line` with one of `speeds` (m/s) for each point. Return it for a colour bar."""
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


def track_figure(track: Track, line: np.ndarray, speeds: np.ndarray, title: str, source: Shape | None = None) -> Figure:
    """Return a figure of `plot_line` with a colour bar, over the shape that the track was read from."""
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    trace = plot_line(axes, track, line, speeds, speeds.max(), title)
    if source is not None:
        limits = axes.dataLim.frozen()
        _plot_source(axes, source, track.scale)
        axes.dataLim = limits  # a map's empty margins would make the road small
        axes.autoscale_view()
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    figure.colorbar(trace, label=SPEED_LABEL, shrink=0.7)
    return figure


def _plot_source(axes: Axes, source: Shape, scale: float) -> None:
    road = axes.patches[0]
    road.set_label("the road")
    if isinstance(source, Picture):
        rows, columns, _ = source.pixels.shape
        left, bottom = source.corner
        extent = np.array([left, left + columns * source.pixel_size, bottom, bottom + rows * source.pixel_size]) * scale
        axes.imshow(source.pixels, extent=tuple(extent), alpha=0.45, zorder=0, aspect="equal")
        axes.use_sticky_edges = False
        axes.set_autoscale_on(True)
        road.set(facecolor=(*_SOURCE, 0.3), edgecolor=_SOURCE, linewidth=0.8)
    elif isinstance(source, Edges):
        both = np.vstack([source.first, source.second]) * scale
        axes.plot(*both.T, ".", color=_SOURCE, markersize=_dot_size(len(both)), label="the file's edges", zorder=1.5)
    elif isinstance(source, Line):
        points = source.points * scale
        axes.plot(
            *points.T, ".", color=_SOURCE, markersize=_dot_size(len(points)), label="the file's points", zorder=1.5
        )
        for number, other in enumerate(source.passed_over):
            axes.plot(*(other * scale).T, "--", color="#8a919c", linewidth=0.8, label=None if number else "left out")


def _dot_size(count: int) -> float:
    return float(np.clip(70 / count**0.5, 1, 4))
