"""A population's families over time, as an image."""

import numpy as np

from neurocar_base.colours import hue_colours


def lineage_image(lineage: list[np.ndarray], most_columns: int, rows: int) -> np.ndarray:
    """(rows, columns, 3) bytes: a column a generation, or an even sample of them, stacked by founder from row 0.

    Each entry of `lineage` has a row for each family: founder, members, hue.
    """
    columns = []
    for generation in np.linspace(0, len(lineage) - 1, min(len(lineage), most_columns)).round().astype(int):
        _, members, hues = lineage[generation].T
        columns.append(hues[np.searchsorted(np.cumsum(members) / members.sum(), (np.arange(rows) + 0.5) / rows)])
    return hue_colours(np.column_stack(columns))
