"""Random numbers that depend only on a key and a counter, so that no car's draws affect another's."""

from typing import Any

import numpy as np

from neurocar_base.simd.kernels import called


@called
def mix(key: Any, counter: Any) -> Any:
    """Return the `counter`-th 64-bit value of the SplitMix64 stream `key`."""
    value = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@called
def draw(key: Any, counter: int) -> float:
    """Return the `counter`-th number of the stream `key`, uniform in [0, 1)."""
    return (mix(key, np.uint64(counter)) >> np.uint64(11)) * 2.0**-53
