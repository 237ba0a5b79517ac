"""Rays sorted into fans of neighbours, which are cast together against the walls in their direction."""

import numpy as np

from neurocar_base.simd.structs import Records
from neurocar_env.sim.memory import Fan

MAX_RAYS = 2048
RAYS_A_FAN = 5  # their running results stay in registers
_LEAST_COSINE = 1e-8  # keeps the slope of a ray at 90 degrees finite


def make_fans(degrees: tuple[float, ...]) -> tuple[Records, float]:
    """Return the fans of these rays, and the largest angle of a ray to its fan's middle, in radians."""
    angles = np.radians(degrees)
    # A ray is kept as a slope, so a fan's rays all point ahead, or all behind.
    facing = np.where(np.cos(angles) < -_LEAST_COSINE, -1, 1)
    scales = np.maximum(abs(np.cos(angles)), _LEAST_COSINE)
    slopes = facing * np.sin(angles) / scales
    order = np.argsort(slopes)
    halves = order[facing[order] > 0], order[facing[order] < 0]
    groups = [half[start : start + RAYS_A_FAN] for half in halves for start in range(0, len(half), RAYS_A_FAN)]
    fans, spread = Records(Fan, len(groups)), 0.0
    for index, group in enumerate(groups):
        rows, sign = np.resize(group, RAYS_A_FAN), facing[group[0]]
        low, high = np.arctan(slopes[group[[0, -1]]])
        spread = max(spread, (high - low) / 2)
        fans.set(
            index,
            cos=sign * np.cos((low + high) / 2),
            sin=sign * np.sin((low + high) / 2),
            facing=sign,
            rows=rows.astype(np.int32),
            slopes=slopes[rows].astype(np.float32),
            scales=scales[rows].astype(np.float32),
        )
    return fans, spread
