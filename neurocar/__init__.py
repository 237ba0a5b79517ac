"""Cars that learn to drive: the whole product, from Python. Each function is what the command of its name calls.

Example:
    import neurocar

    result = neurocar.train(preset="racer", track="circuit", max_seconds=10)
    print(neurocar.evaluate(result).lap_time)
    neurocar.video(result, output="lap.mp4")

docs/api.md lists every name.
"""

from typing import TYPE_CHECKING

from neurocar_base.errors import InputError
from neurocar_base.imports import import_after, lazy_names

if TYPE_CHECKING:
    from neurocar.comparison.comparing import compare
    from neurocar.drivers import load_driver
    from neurocar.evaluation import evaluate
    from neurocar.media.filming import video
    from neurocar.track_report import describe_track
    from neurocar.training import train
    from neurocar.viewer.windows import draw_track, drive, race, watch
    from neurocar.web.replaying import replay

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "__version__",
    "compare",
    "describe_track",
    "draw_track",
    "drive",
    "evaluate",
    "load_driver",
    "race",
    "replay",
    "train",
    "video",
    "watch",
]
__getattr__ = lazy_names(
    __name__,
    {
        "comparison.comparing": "compare",
        "drivers": "load_driver",
        "evaluation": "evaluate",
        "media.filming": "video",
        "track_report": "describe_track",
        "training": "train",
        "viewer.windows": "draw_track drive race watch",
        "web.replaying": "replay",
    },
)


def __dir__() -> list[str]:
    return __all__


# This registers the ids for `gym.make`, without making `neurocar --help` wait for Gymnasium.
import_after("gymnasium", "neurocar_env")
