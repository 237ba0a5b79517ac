"""The comparison's pictures."""

import numpy as np
from matplotlib.figure import Figure

from neurocar.comparison.entries import Entry
from neurocar.comparison.summary import Comparison
from neurocar.media.track_plot import SPEED_LABEL, plot_line
from neurocar_env import Track
from trainers import interquartile_mean

_COLOURS = ("#d9480f", "#1c7ed6", "#2f9e44", "#9c36b5", "#e8a200", "#0c8599", "#c2255c", "#5c636a")
_GRID_POINTS, _LINES_A_ROW = 48, 5


def returns_figure(comparison: Comparison) -> Figure:
    """Plot each algorithm's validation return, against steps and against seconds."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for column, (axes, unit) in enumerate(zip(panels, ("environment steps", "seconds of training"), strict=True)):
        for index, (label, group) in enumerate(comparison.by_algo().items()):
            curves = [np.array(entry.curve) for entry in group if entry.curve]
            if not curves:
                continue
            # From when every run has a champion, to when the last run ends.
            grid = np.geomspace(
                max(curve[0, column] for curve in curves), max(curve[-1, column] for curve in curves), _GRID_POINTS
            )
            values = [
                curve[np.maximum(np.searchsorted(curve[:, column], grid * (1 + 1e-9)) - 1, 0), 2] for curve in curves
            ]
            middle, low, high = np.array([interquartile_mean(at_point) for at_point in np.transpose(values)]).T
            colour = _COLOURS[index % len(_COLOURS)]
            axes.plot(
                grid, middle, color=colour, linewidth=2, label=f" {label}", marker="o", markevery=[-1], markersize=4
            )
            axes.fill_between(grid, low, high, color=colour, alpha=0.15, linewidth=0)
        for entry, dashes in zip(comparison.baselines, (":", "--"), strict=False):
            if entry.mean_return is not None:
                axes.axhline(entry.mean_return, color="#5c636a", linestyle=dashes, linewidth=1, label=entry.algo)
        axes.set(xscale="log", xlabel=unit)
        axes.grid(alpha=0.2)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("champion's validation return")
    for text in figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
    ).get_texts():
        text.set_parse_math(False)
    return figure


def lines_figure(entries: list[Entry], track: Track, top_speed: float) -> Figure:
    """Plot the line that each entry drove in the first test scenario. Each algorithm starts a new row."""
    rows: list[list[Entry]] = []
    for entry in entries:
        kind = entry.algo if entry.seed is not None else None
        if (
            not rows
            or len(rows[-1]) == _LINES_A_ROW
            or kind != (rows[-1][0].algo if rows[-1][0].seed is not None else None)
        ):
            rows.append([])
        rows[-1].append(entry)
    width, height = np.ptp(track.outlines[0], axis=0)
    columns = max(map(len, rows))
    figure = Figure(
        figsize=(11, 0.7 + len(rows) * (0.35 + 10 / max(columns, 3) * np.clip(height / width, 0.2, 1))),
        layout="constrained",
    )
    for row, (entries_in_row, panels) in enumerate(
        zip(rows, figure.subplots(len(rows), columns, squeeze=False), strict=True)
    ):
        for axes in panels:
            axes.set_axis_off()
        for entry, axes in zip(entries_in_row, panels, strict=False):
            trace, title = (
                np.array(entry.trace),
                entry.algo if entry.seed is None else f"{entry.algo}, seed {entry.seed}",
            )
            speeds = plot_line(axes, track, trace[:, :2], trace[:, 2], top_speed, title)
        if row == len(rows) - 1:
            figure.colorbar(speeds, ax=figure.axes, label=SPEED_LABEL, location="bottom", shrink=0.4, aspect=40)
    return figure
