"""Short names for data, by content."""

import hashlib
import json

import numpy as np

_LENGTH = 16  # hexadecimal digits


def digest(data: object) -> str:
    """Return a hash of plain data and arrays. Any other object in it counts only by the name of its type."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=_as_json).encode()).hexdigest()[:_LENGTH]


def _as_json(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.name, hashlib.sha256(value.tobytes()).hexdigest()
    return type(value).__qualname__
