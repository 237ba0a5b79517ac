"""Reads NumPy arrays: a table's columns, or DeepRacer's centre line with its inner and outer edges."""

import io

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.geometry import distances_to, headings, left_normals
from neurocar_env.tracks.importing.files.tables.columns import UNNAMED_COLUMNS, from_columns, from_unnamed
from neurocar_env.tracks.importing.files.tables.headers import chosen_columns
from neurocar_env.tracks.importing.shapes import Line, Shape, TrackFile


def read_npy(file: TrackFile) -> Shape:
    """Return the shape in an array of 2, 3, 4 or 6 columns, or of those in `track_columns`. Nothing is unpickled."""
    path = file.path
    try:
        table = np.lib.format.read_array(io.BytesIO(file.content), allow_pickle=False).astype(float)
    except (ValueError, TypeError, MemoryError) as error:
        raise InputError(f"{path} is not a NumPy array of numbers: {error}") from None
    if table.ndim != 2 or not (file.columns or table.shape[1] in (*UNNAMED_COLUMNS, 6)):
        raise InputError(
            f"{path} has shape {table.shape}; a track has one row a point, and 2, 3, 4 or 6 columns "
            "or those that track_columns names"
        )
    if len(table) < 2:
        raise InputError(f"{path}: too few points: a track needs 2, and has {len(table)}")
    if not np.isfinite(table).all():
        raise InputError(f"{path}, row {np.argwhere(~np.isfinite(table))[0, 0] + 1}: not a finite number")
    if file.columns:
        columns = chosen_columns(file.columns, table.shape[1])
        values = {role: table[:, column.position] for role, column in columns.items()}
        return from_columns(columns, values, None, are_lengths=True)
    if table.shape[1] in UNNAMED_COLUMNS:
        return from_unnamed(table)
    centre, inner, outer = table[:, :2], table[:, 2:4], table[:, 4:]
    # A centre line lies between its edges. Six other columns, such as a racing line's, do not.
    if np.mean(np.sum((inner - centre) * (outer - centre), axis=1) <= 0) < 0.9:
        raise InputError(f"{path}: its 6 columns are not a centre line and two edges; name them with track_columns")
    inner_is_left = np.sum((inner - outer) * left_normals(headings(centre, closed=False))) > 0
    left, right = (inner, outer) if inner_is_left else (outer, inner)
    # A row's own edge points may lie askew of its centre, so the nearest part of each edge is measured.
    widths = np.column_stack([distances_to(centre, right), distances_to(centre, left)])
    return Line(kind="a DeepRacer track", points=centre, widths=widths)
