"""From named columns of numbers, which tables and arrays come down to, to a shape."""

import numpy as np

from neurocar_env.tracks.shapes import Line

UNNAMED_COLUMNS = {2: ("x", "y"), 3: ("x", "y", "width"), 4: ("x", "y", "right", "left")}


def from_columns(columns: dict[str, np.ndarray]) -> Line:
    """From x and y (or longitude and latitude), with width or right and left if present."""
    widths = np.column_stack([columns["right"], columns["left"]]) if "right" in columns else columns.get("width")
    kind = "a centre line" if widths is None else "a centre line with widths"
    if "x" in columns:
        return Line(kind=kind, points=np.column_stack([columns["x"], columns["y"]]), widths=widths)
    return Line(
        kind=kind, unit="degrees", points=np.column_stack([columns["longitude"], columns["latitude"]]), widths=widths
    )
