"""A population's families over time, as an image."""

import numpy as np

from neurocar_base.colours import hue_colours


def lineage_image(lineage: list[np.ndarray], most_columns: int, rows: int) -> np.ndarray:
    """Return (rows, columns, 3) bytes, with a column for each generation or for an even sample of them.

    Each entry of `lineage` has a row for each family: founder, members, hue. Families are stacked from row 0.
    """
    columns = []
    for generation in np.linspace(0, len(lineage) - 1, min(len(lineage), most_columns)).round().astype(int):
        _, members, hues = lineage[generation].T
        columns.append(hues[np.searchsorted(np.cumsum(members) / members.sum(), (np.arange(rows) + 0.5) / rows)])
    return hue_colours(np.column_stack(columns))
