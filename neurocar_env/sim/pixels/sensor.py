"""Pictures as observations."""

import functools

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict

from neurocar_base.errors import InputError
from neurocar_base.protocols import Observation
from neurocar_base.simd.structs import Records
from neurocar_base.simd.threads import Threaded, run_here
from neurocar_env.cache import WeakCache
from neurocar_env.config import Config
from neurocar_env.sim.pixels.ground import PALETTE, estimated_bytes, paint_ground
from neurocar_env.sim.pixels.kernel import CELLS_A_DOT, Grounds, Painting, picture_kernel
from neurocar_env.sim.simulation import Simulation
from neurocar_env.tracks.track import Track

MAX_BYTES = 2**31  # of one step's pictures, and again of the tracks' ground
_LEAST_DOTS = 48  # along a picture's longer side; with fewer, roads and cars would flicker
_DOTS_A_THREAD = 30_000
_LUMA = np.array([0.299, 0.587, 0.114])

_shared_grounds: WeakCache[Records] = WeakCache(3)


def with_pixels(pictures: np.ndarray, vectors: np.ndarray) -> Observation:
    """Return the observation of one car or a batch: the pictures, in a dict with the other sensors' values if any."""
    return {"pixels": pictures, "vector": vectors} if vectors.size else pictures


def picture_shape(config: Config) -> tuple[int, int, int]:
    """Return a picture's height, width and number of channels."""
    return *config.image_size, 1 if config.image_grey else 3


def check_size(config: Config, count: object) -> None:
    """Refuse a batch whose pictures pass the limit. Call it before anything is built."""
    each = int(np.prod(picture_shape(config)))
    if config.has_pixels and isinstance(count, int | np.integer) and int(count) * each > MAX_BYTES:
        raise InputError(
            f"{count:,} pictures take {int(count) * each / 2**30:.1f} GiB a step, and the limit is "
            f"{MAX_BYTES >> 30} GiB; use at most {MAX_BYTES // each:,} cars, a smaller image_size, or image_grey"
        )


def _paint_grounds(tracks: tuple[Track, ...], cell: float) -> Records:
    if (size := sum(estimated_bytes(track, cell) for track in tracks)) > MAX_BYTES:
        raise InputError(
            f"these tracks' ground takes about {size / 2**30:.1f} GiB in such detail, and the limit is "
            f"{MAX_BYTES >> 30} GiB; use fewer tracks, a smaller image_size, or more image_metres"
        )
    grounds = Records(Grounds, len(tracks))
    for index, track in enumerate(tracks):
        keys, tiles = paint_ground(track, cell)
        grounds.set(index, keys=keys, key_count=len(keys), tiles=tiles)
    return grounds


class PixelSensor:
    """Draws what the cars of a simulation see.

    Attributes:
        space: of one car's whole observation, with its other sensors.
    """

    def __init__(self, sim: Simulation) -> None:
        config = sim.config
        self._shape = sim.count, *picture_shape(config)
        pixels = Box(0, 255, picture_shape(config), np.uint8)
        self.space: Space[Observation] = Dict(pixels=pixels, vector=sim.observation_space) if sim.labels else pixels
        dots_a_pixel = -(-_LEAST_DOTS // max(config.image_size))
        height, width = (side * dots_a_pixel for side in config.image_size)
        dot = config.picture_metres / max(height, width)
        key = tuple((track.digest, track.adapt) for track in sim.tracks), dot
        self._grounds = _shared_grounds.get(key, functools.partial(_paint_grounds, sim.tracks, dot / CELLS_A_DOT))
        self._painting = Records(Painting).set(
            batch=sim.address,
            indices=np.arange(sim.size)[sim.learners].copy(),
            grounds=self._grounds.array,
            height=height,
            width=width,
            dot=dot,
            dots_a_pixel=dots_a_pixel,
            channels=self._shape[-1],
            palette=np.rint(PALETTE @ _LUMA).astype(np.uint8) if config.image_grey else PALETTE,
        )
        self._kernel = picture_kernel()
        shares = sim.count * height * width // _DOTS_A_THREAD
        self._draw = Threaded(self._kernel, self._painting.address, sim.count, shares)

    def pictures(self) -> np.ndarray:
        """Return a new array with each learner's picture."""
        pictures = np.empty(self._shape, np.uint8)
        self._painting.array["pictures"] = pictures.ctypes.data
        self._draw()
        return pictures

    def observe_one(self, vector: np.ndarray) -> Observation:
        """Return a single environment's observation, given its other sensors' values. Threads would only slow it."""
        picture = np.empty(self._shape[1:], np.uint8)
        self._painting.array["pictures"] = picture.ctypes.data
        run_here(self._kernel, self._painting.address, 1)
        return with_pixels(picture, vector)
