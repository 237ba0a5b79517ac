"""Whole commands, and the viewer's frame rate."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from timing import row, spread


def seconds(*arguments, repeats=5, cache=None):
    """Each repeat runs in a new folder. A `cache` there starts empty."""
    times = []
    variables = {**os.environ, "NUMBA_CACHE_DIR": cache} if cache else None
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            command = [sys.executable, *map(str, arguments)]
            subprocess.run(command, check=True, capture_output=True, env=variables, cwd=folder)
            times.append(time.perf_counter() - start)
    return np.array(times)


def commands(_tracks):
    neurocar = "-m", "neurocar"
    first_step = "import neurocar_env, gymnasium as g; e = g.make('NeuroCar-Figure8-v0'); e.reset(); e.step([0, 1])"
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        seconds(*neurocar, "train", "--out", run, repeats=1)
        row("`neurocar train`, first ever", spread(seconds(*neurocar, "train", repeats=3, cache="cache"), " s", ".1f"))
        for name, arguments in {
            "`neurocar train`": (*neurocar, "train"),
            "`neurocar --help`": (*neurocar, "--help"),
            "Python's start to a first step": ("-c", first_step),
            "`neurocar eval`": (*neurocar, "eval", run),
            "`neurocar track circuit`": (*neurocar, "track", "circuit"),
        }.items():
            row(name, spread(seconds(*arguments), " s"))
        for ending in ("mp4", "webm", "gif"):
            took = seconds(*neurocar, "video", run, "-o", film := run / f"lap.{ending}", repeats=3)
            with av.open(str(film)) as container:
                length = [frame.time for frame in container.decode(video=0)][-1]
            row(
                f"`neurocar video`, .{ending}",
                f"{np.median(took):.1f} s",
                f"{spread(length / took, 'x', '.1f')} real time",
            )


def viewer(_tracks):
    """Frames with no cap, drawn off screen unless there is a display."""
    if "DISPLAY" not in os.environ:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    from neurocar.experiments import Experiment
    from neurocar.viewer.pages.watch import WatchPage
    from neurocar.viewer.pages.window import Window

    for cars, speed, rate, follow in ((500, 1, 60, False), (500, 1, 60, True), (256, 64, 30, False)):
        with tempfile.TemporaryDirectory() as run, Experiment(population=cars).open(run) as training:
            while len(training.history) < 50 * (speed == 1):  # by then most cars stay alive
                training.advance()
            window = Window("benchmark")
            window.open(page := WatchPage(window, training))
            page.speed = speed
            page.view.follow = follow
            times = [time.perf_counter()]
            for _ in range(600):
                window.frame(1 / rate)
                times.append(time.perf_counter())
            frames = np.diff(times)
            figure = f"{1 / frames.mean():.0f} frames/s; slowest 5%: {1 / np.percentile(frames, 95):.0f}"
            row(f"`watch`, {cars} cars at {speed}x, {'following' if follow else 'whole track'}", figure)
