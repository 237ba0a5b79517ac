"""Whole commands, and the viewer's frame rate."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from timing import row


def seconds(*arguments, repeats=1, **variables):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *map(str, arguments)], check=True, capture_output=True, env={**os.environ, **variables}
        )
        times.append(time.perf_counter() - start)
    return min(times)


def commands(_tracks):
    neurocar = "-m", "neurocar"
    first_step = "import neurocar_env, gymnasium as g; e = g.make('NeuroCar-Figure8-v0'); e.reset(); e.step([0, 1])"
    with tempfile.TemporaryDirectory() as scratch:
        run, cache = Path(scratch, "run"), {"NUMBA_CACHE_DIR": str(Path(scratch, "cache"))}
        row(
            "`neurocar train`, first ever",
            f"{seconds(*neurocar, 'train', '--out', Path(scratch, 'cold'), **cache):.1f} s",
        )
        row("`neurocar train`", f"{seconds(*neurocar, 'train', '--out', run, **cache):.1f} s")
        row("`neurocar --help`", f"{seconds(*neurocar, '--help', repeats=3):.2f} s")
        row("Python's start to a first step", f"{seconds('-c', first_step, repeats=3):.2f} s")
        row("`neurocar eval`", f"{seconds(*neurocar, 'eval', run, repeats=2):.1f} s")
        row("`neurocar track circuit`", f"{seconds(*neurocar, 'track', 'circuit'):.1f} s")
        for ending in ("mp4", "webm", "gif"):
            took = seconds(*neurocar, "video", run, "-o", film := run / f"lap.{ending}")
            with av.open(str(film)) as container:
                length = [frame.time for frame in container.decode(video=0)][-1]
            row(f"`neurocar video`, .{ending}", f"{took:.1f} s", f"{length / took:.1f}x real time")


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
