"""Track driving as Gymnasium environments. Importing this package registers the ids in `IDS`."""

from typing import TYPE_CHECKING

import gymnasium

from neurocar_base.imports import lazy_exports
from neurocar_env.clock import STEPS_PER_SECOND as STEPS_PER_SECOND

if TYPE_CHECKING:
    from neurocar_env.car import Car as Car
    from neurocar_env.config import Config as Config
    from neurocar_env.driver import RuleBasedDriver as RuleBasedDriver
    from neurocar_env.envs.base import Driving as Driving
    from neurocar_env.envs.lens import Lens as Lens
    from neurocar_env.envs.parallel import DrivingParallelEnv as DrivingParallelEnv
    from neurocar_env.envs.parallel import parallel_env as parallel_env
    from neurocar_env.envs.single import DrivingEnv as DrivingEnv
    from neurocar_env.envs.statistics import RecordEpisodeStatistics as RecordEpisodeStatistics
    from neurocar_env.envs.vector import DrivingVectorEnv as DrivingVectorEnv
    from neurocar_env.rendering.camera import Camera as Camera
    from neurocar_env.rendering.renderer import Renderer as Renderer
    from neurocar_env.rendering.text import draw_plate as draw_plate
    from neurocar_env.rendering.text import draw_text as draw_text
    from neurocar_env.rendering.text import text_image as text_image
    from neurocar_env.snapshot import Snapshot as Snapshot
    from neurocar_env.tracks.catalogue import BUILT_IN_NAMES as BUILT_IN_NAMES
    from neurocar_env.tracks.catalogue import is_built_in as is_built_in
    from neurocar_env.tracks.catalogue import load_track as load_track
    from neurocar_env.tracks.reference.lap import reference_lap as reference_lap
    from neurocar_env.tracks.reference.lap import reference_lap_time as reference_lap_time
    from neurocar_env.tracks.track import Track as Track

__getattr__, __dir__, __all__ = lazy_exports(__file__)

# Each id, and the track that it stands for.
IDS = {f"NeuroCar-{name}-v0": name.lower() for name in ("Figure8", "Oval", "Circuit", "Random", "Highway")}
IDS["NeuroCar-Race-v0"] = "circuit"
IDS["NeuroCar-Race-v1"] = "random"
IDS["NeuroCar-F1Tenth-v0"] = "small"
_OTHER_OPTIONS: dict[str, dict[str, object]] = {
    "NeuroCar-Race-v0": {"opponents": 3, "reward": "race", "observe": ["distance", "speed", "rivals"]},
    "NeuroCar-Race-v1": {
        "opponents": 3,
        "reward": "race",
        "observe": ["distance", "speed", "rivals"],
        "laps": 2,
        "opponent_pace": 0.9,
        "slipstream": 0.6,
        "grid_variation": 1.0,
    },
    "NeuroCar-F1Tenth-v0": {
        "car": "f1tenth",
        "steps_per_second": 25,
        "actions": "speed",
        "rays": {"count": 1080, "span": 269.2902},  # 4.7 rad
        "ray_range": 30.0,
        "sensor_noise": {"distance": 0.01 / 30},
    },
}

for _id, _track in IDS.items():
    gymnasium.register(
        _id,
        entry_point="neurocar_env:DrivingEnv",
        vector_entry_point="neurocar_env:DrivingVectorEnv",
        kwargs={"track": _track, **_OTHER_OPTIONS.get(_id, {})},
    )
