"""Rows of a batch of observations, which is an array or a dict of arrays."""

import numpy as np

from neurocar_base.protocols import Observation


def copy_of(observations: Observation, rows: int | slice | np.ndarray = slice(None)) -> Observation:
    """Return a copy of these rows of a batch of observations."""
    if isinstance(observations, dict):
        return {key: copy_of(part, rows) for key, part in observations.items()}
    return observations[rows].copy()


def put_rows(observations: Observation, rows: slice | np.ndarray, values: Observation) -> None:
    """Overwrite these rows of a batch of observations with `values`."""
    if isinstance(observations, dict):
        for key, part in observations.items():
            put_rows(part, rows, values[key])
    else:
        observations[rows] = values


def final_observations(observations: Observation, ended: np.ndarray) -> np.ndarray:
    """Return Gymnasium's `final_obs`: a copy of each row whose episode has ended, and None for the others."""
    final = np.full(len(ended), None, object)
    for row in np.flatnonzero(ended).tolist():
        final[row] = copy_of(observations, row)
    return final
