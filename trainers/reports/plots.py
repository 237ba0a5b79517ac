"""A run's learning curve and lineage, as picture files."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from neurocar_base.files import replacing
from trainers.reports.lineage import lineage_image
from trainers.run.metrics import Metrics

_BEST, _MEAN, _SUCCESS = "#d9480f", "#1c7ed6", "#2f9e44"


def save_plots(folder: Path, history: list[Metrics], lineage: list[np.ndarray], success: str = "succeeded") -> None:
    """Write learning_curve.png, and lineage.png if the run has families. `success` labels the share of successes."""
    _save(_learning_curve(history, success), folder / "learning_curve.png")
    if any(len(families) for families in lineage):
        _save(_lineage(lineage), folder / "lineage.png")


def _save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)


def _learning_curve(history: list[Metrics], success: str) -> Figure:
    figure = Figure(figsize=(8, 5))
    returns, successes = figure.subplots(
        2, sharex=True, height_ratios=(3, 1), gridspec_kw={"top": 0.93, "right": 0.97, "left": 0.1}
    )
    table = dict(zip(Metrics._fields, np.array(history).T, strict=True))
    marker = "o" if len(history) < 3 else None
    for column, label, colour in (("best_return", "best", _BEST), ("mean_return", "mean", _MEAN)):
        returns.plot(table["generation"], table[column], color=colour, label=label, marker=marker)
    if not np.array_equal(table["champion_return"], table["best_return"]):
        returns.plot(table["generation"], table["champion_return"], "k--", linewidth=1, label="champion", marker=marker)
    returns.set_ylabel("return")
    returns.set_title("Learning curve", loc="left")
    returns.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    returns.grid(alpha=0.25)
    successes.fill_between(table["generation"], table["success_share"], color=_SUCCESS, alpha=0.6, linewidth=0)
    successes.set(xlabel="generation", ylabel=success, ylim=(0, None))
    successes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _lineage(lineage: list[np.ndarray]) -> Figure:
    figure = Figure(figsize=(8, 4))
    axes = figure.subplots(gridspec_kw={"top": 0.91, "right": 0.97, "left": 0.1, "bottom": 0.13})
    extent = (0.5, len(lineage) + 0.5, 0, 1)
    axes.imshow(lineage_image(lineage, 800, 400), origin="lower", aspect="auto", extent=extent, interpolation="nearest")
    axes.set(
        title="Lineage: each colour is one family or species", xlabel="generation", ylabel="share of the population"
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
