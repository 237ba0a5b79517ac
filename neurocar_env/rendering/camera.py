"""The mapping between metres on the ground and pixels on the screen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from neurocar_env.snapshot import Snapshot
from neurocar_env.tracks.track import Track

_VIEW_CAR_LENGTHS = 17  # across the shorter side, when following


@dataclass(frozen=True)
class Camera:
    """A view from above, centred on (x, y), with north up. `scale` is in pixels a metre."""

    x: float
    y: float
    scale: float
    size: tuple[int, int]

    @classmethod
    def whole(cls, track: Track, size: tuple[int, int], zoom: float = 1.0) -> Self:
        """Return a view of the whole track."""
        left, bottom, right, top = track.surface.bounds
        scale = 0.9 * min(size[0] / (right - left), size[1] / (top - bottom))
        return cls((left + right) / 2, (bottom + top) / 2, scale * zoom, size)

    @classmethod
    def following(cls, now: Snapshot, car: int, size: tuple[int, int], zoom: float = 1.0) -> Self:
        """Return a view centred on one car."""
        x, y, _ = now.pose[car]
        lead = 4 * now.car.length if now.track_of(car).lanes else 0.0  # on a highway, what matters is ahead
        return cls(x + lead / zoom, y, zoom * min(size) / (_VIEW_CAR_LENGTHS * now.car.length), size)

    @property
    def corner(self) -> tuple[int, int]:
        """The view's top left, on a plane of whole pixels that is fixed to the ground."""
        return round(self.x * self.scale - self.size[0] / 2), round(-self.y * self.scale - self.size[1] / 2)

    def to_pixels(self, points: ArrayLike) -> np.ndarray:
        """Return the pixel positions of (..., 2) points on the ground."""
        return np.asarray(points) * (self.scale, -self.scale) - self.corner

    def to_metres(self, pixels: ArrayLike) -> np.ndarray:
        """Return the points on the ground that lie under (..., 2) pixel positions."""
        return (np.asarray(pixels) + self.corner) / (self.scale, -self.scale)

    def sees(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Return which points are in view, or within `margin` pixels of it."""
        pixels = self.to_pixels(points)
        return np.all((pixels > -margin) & (pixels < np.add(self.size, margin)), axis=-1)
