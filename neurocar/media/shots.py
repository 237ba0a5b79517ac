"""Chooses and arranges the frames of a video."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from neurocar.scenes.frames import Frame
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.scene import Scene, View, sampled

_KEPT_FOR_EACH_SHOWN = 8  # frames; with fewer, motion would be uneven


def played(scene: Scene, view: View, steps_a_frame: float, *, to_the_end: bool = True) -> Iterator[Frame]:
    """Yield a scene's frames to its end, or without `to_the_end` until only a generation's stragglers are left."""
    steps_owed = 0.0
    yield scene.frame(view)
    while not (scene.over or (not to_the_end and _has_dwindled(scene))):
        steps, steps_owed = divmod(steps_owed + steps_a_frame, 1)
        scene.advance(int(steps))
        yield scene.frame(view)


def _has_dwindled(scene: Scene) -> bool:
    return isinstance(scene, PopulationScene) and scene.has_dwindled


def fitted(scene: Scene, view: View, count: int) -> list[Frame]:
    """Return exactly `count` frames, evenly spread over a generation until only its stragglers are left."""
    if not count:
        return []
    most = _KEPT_FOR_EACH_SHOWN * count
    frames, _ = sampled(scene, lambda: scene.frame(view), 1, most, lambda: _has_dwindled(scene))
    return [frames[index] for index in np.linspace(0, len(frames) - 1, count).round().astype(int)]


def titled(frames: Iterable[Frame], title: str) -> Iterator[Frame]:
    """Yield the frames with a title, and with their generation in large type."""
    for frame in frames:
        figures = dict(frame.figures)
        caption = f"Generation {figures.pop('generation')}" if "generation" in figures else ""
        yield replace(frame, title=title or frame.place or " ", caption=caption, figures=figures)


def side_by_side(first: Iterable[Frame], second: Iterable[Frame]) -> Iterator[tuple[Frame, ...]]:
    """Yield pairs of frames. The series that ends first repeats its last one."""
    shown: tuple[Frame, ...] = ()
    for pair in itertools.zip_longest(first, second):
        shown = tuple(frame or shown[place] for place, frame in enumerate(pair))
        yield shown
