"""A state's signature: digests of its options and roads, so that only a matching environment takes it."""

import hashlib
from collections.abc import Mapping

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.config import RENDER_OPTIONS, Config
from neurocar_env.sim.roads import time_limit_on
from neurocar_env.tracks.track import Track

# The roads stand for these by their content, however they were named.
_ROAD_OPTIONS = ("track", "track_width", "track_scale", "closed", "pool_size", "mirror", "reverse")
_OPTIONS = tuple(name for name in Config.model_fields if name not in (*_ROAD_OPTIONS, *RENDER_OPTIONS))
_BATCH_OPTIONS = ("max_episode_steps", "autoreset_mode")
_NAMES = ("tracks", "num_envs", *_OPTIONS, *_BATCH_OPTIONS)
_ANY = 0  # the single environment leaves the batch's options to its wrappers
_DIGEST_BYTES = 6  # exact as a float too, so a state survives JSON


def signature_of(
    config: Config, tracks: tuple[Track, ...], count: int, batch_options: Mapping[str, object]
) -> np.ndarray:
    """Return a digest for each option, and for the roads, that decides how a state carries on."""
    values = {
        **config.model_dump(include=set(_OPTIONS)),
        **batch_options,
        "tracks": b"".join(track.digest for track in tracks),
        "num_envs": count,
        "car_ranges": sorted(config.car_ranges.items()),
        "time_limit": config.time_limit,
        "car": config.car.model_dump(exclude={"name"}),
        "sensor_noise": [config.noise_on(name) for name in config.sensors],
        "action_delay": config.delays,
    }
    limits = {time_limit_on(track, config) for track in tracks}
    if len(limits) == 1:  # the default, and the same number given outright, are one rule
        values["time_limit"] = limits.pop()
    return np.array([_digest(values[name]) if name in values else _ANY for name in _NAMES], np.int64)


def check_signature(theirs: np.ndarray, ours: np.ndarray) -> None:
    """Raise InputError, naming all that differs, unless two signatures agree."""
    if np.shape(theirs) != ours.shape:
        raise InputError("set_state needs what get_state returned")
    causes = [
        f"tracks (see {', '.join(_ROAD_OPTIONS)})" if name == "tracks" else repr(name)
        for name, their, our in zip(_NAMES, theirs, ours, strict=True)
        if their != our and not (name in _BATCH_OPTIONS and _ANY in (their, our))
    ]
    if causes:
        raise InputError(f"the state comes from an environment with other {' and '.join(causes)}")


def _digest(value: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(value).encode()).digest()[:_DIGEST_BYTES], "little")
