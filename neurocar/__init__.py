"""Cars that learn to drive: the whole product, from Python. Each function is what the command of its name calls.

Example:
    import neurocar

    result = neurocar.train(preset="racer", track="circuit", max_seconds=10)
    print(neurocar.evaluate(result).lap_time)
    neurocar.video(result, output="lap.mp4")

docs/api.md lists every name.
"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from neurocar_base.errors import InputError as InputError
from neurocar_base.imports import lazy_exports

if TYPE_CHECKING:
    from neurocar.comparison.comparing import compare as compare
    from neurocar.drivers import load_driver as load_driver
    from neurocar.evaluation import evaluate as evaluate
    from neurocar.exporting.exporter import export as export
    from neurocar.media.filming import video as video
    from neurocar.races import race as race
    from neurocar.tournaments.hosting import tournament as tournament
    from neurocar.track_report import describe_track as describe_track
    from neurocar.training import train as train
    from neurocar.viewer.windows import draw_track as draw_track
    from neurocar.viewer.windows import drive as drive
    from neurocar.viewer.windows import watch as watch
    from neurocar.web.replaying import replay as replay

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_exports(__file__)

# Registering the ids imports Gymnasium, which would triple the time that `neurocar --help` takes.
if not ({"-h", "--help", "--version"} & {*sys.argv} and __name__ in (Path(word).stem for word in sys.orig_argv)):
    import neurocar_env  # noqa: F401
