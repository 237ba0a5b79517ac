"""Track driving as Gymnasium environments. Importing this package registers the ids in `IDS`."""

from typing import TYPE_CHECKING

import gymnasium

from neurocar_base.imports import lazy_names

if TYPE_CHECKING:
    from neurocar_env.car import Car
    from neurocar_env.config import Config
    from neurocar_env.driver import RuleBasedDriver
    from neurocar_env.envs.base import Driving
    from neurocar_env.envs.lens import Lens
    from neurocar_env.envs.parallel import DrivingParallelEnv, parallel_env
    from neurocar_env.envs.single import DrivingEnv
    from neurocar_env.envs.vector import DrivingVectorEnv
    from neurocar_env.rendering.camera import Camera
    from neurocar_env.rendering.renderer import Renderer
    from neurocar_env.rendering.text import draw_plate, draw_text, text_image
    from neurocar_env.snapshot import Snapshot
    from neurocar_env.tracks.catalogue import BUILT_IN_NAMES, is_built_in, load_track
    from neurocar_env.tracks.reference.lap import reference_lap, reference_lap_time
    from neurocar_env.tracks.track import Track

__all__ = [
    "BUILT_IN_NAMES",
    "IDS",
    "STEPS_PER_SECOND",
    "Camera",
    "Car",
    "Config",
    "Driving",
    "DrivingEnv",
    "DrivingParallelEnv",
    "DrivingVectorEnv",
    "Lens",
    "Renderer",
    "RuleBasedDriver",
    "Snapshot",
    "Track",
    "draw_plate",
    "draw_text",
    "is_built_in",
    "load_track",
    "parallel_env",
    "reference_lap",
    "reference_lap_time",
    "text_image",
]
__getattr__ = lazy_names(
    __name__,
    {
        "car": "Car",
        "config": "Config",
        "driver": "RuleBasedDriver",
        "envs.base": "Driving",
        "envs.lens": "Lens",
        "envs.parallel": "DrivingParallelEnv parallel_env",
        "envs.single": "DrivingEnv",
        "envs.vector": "DrivingVectorEnv",
        "rendering.camera": "Camera",
        "rendering.renderer": "Renderer",
        "rendering.text": "draw_plate draw_text text_image",
        "snapshot": "Snapshot",
        "tracks.catalogue": "BUILT_IN_NAMES is_built_in load_track",
        "tracks.reference.lap": "reference_lap reference_lap_time",
        "tracks.track": "Track",
    },
)

STEPS_PER_SECOND = 30
# Each id, and the track that it stands for.
IDS = {f"NeuroCar-{name}-v0": name.lower() for name in ("Figure8", "Oval", "Circuit", "Random", "Highway")}
IDS["NeuroCar-Race-v0"] = "circuit"
_OTHER_OPTIONS = {"NeuroCar-Race-v0": {"opponents": 3, "reward": "race", "observe": ["distance", "speed", "rivals"]}}

for _id, _track in IDS.items():
    gymnasium.register(
        _id,
        entry_point="neurocar_env:DrivingEnv",
        vector_entry_point="neurocar_env:DrivingVectorEnv",
        kwargs={"track": _track, **_OTHER_OPTIONS.get(_id, {})},
    )
