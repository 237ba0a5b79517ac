"""The colours of a population's families, which are the same in plots and on the track."""

import numpy as np

_SATURATION, _BRIGHTNESS = 0.66, 0.96


def hue_colours(hues: np.ndarray) -> np.ndarray:
    """Return RGB bytes, in a new last axis, for hues from 0 to 1."""
    sextant = (np.array([5, 3, 1]) + 6 * np.asarray(hues)[..., None]) % 6
    return (255 * _BRIGHTNESS * (1 - _SATURATION * np.clip(np.minimum(sextant, 4 - sextant), 0, 1))).astype(np.uint8)
