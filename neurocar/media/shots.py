"""Which frames of which scenes go into a video."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from neurocar.scenes.frames import Frame
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.scene import Scene, View, sampled

CameraMode: TypeAlias = Literal["follow", "whole"]

_KEPT_FOR_EACH_SHOWN = 8  # frames; with fewer, motion would be uneven


def aim(view: View, scene: Scene, camera: CameraMode | None) -> None:
    """Let the view follow a car, if that is asked for or suits the scene."""
    view.follow = camera == "follow" if camera else scene.prefers_following


def played(scene: Scene, view: View, steps_a_frame: float, *, to_the_end: bool = True) -> Iterator[Frame]:
    """A scene from its first moment to its last; or only until a generation has dwindled to stragglers."""
    steps_owed = 0.0
    yield scene.frame(view)
    while not (scene.over or (not to_the_end and _has_dwindled(scene))):
        steps, steps_owed = divmod(steps_owed + steps_a_frame, 1)
        scene.advance(int(steps))
        yield scene.frame(view)


def _has_dwindled(scene: Scene) -> bool:
    return isinstance(scene, PopulationScene) and scene.has_dwindled


def fitted(scene: Scene, view: View, count: int) -> list[Frame]:
    """Exactly `count` frames, evenly spread over a generation but for its stragglers."""
    if not count:
        return []
    most = _KEPT_FOR_EACH_SHOWN * count
    frames, _ = sampled(scene, lambda: scene.frame(view), 1, most, lambda: _has_dwindled(scene))
    return [frames[index] for index in np.linspace(0, len(frames) - 1, count).round().astype(int)]


def shares_of(total: int, parts: int) -> list[int]:
    """Whole numbers, nearly equal, that add up to `total`."""
    return [math.floor(total * (part + 1) / parts) - math.floor(total * part / parts) for part in range(parts)]


def titled(frames: Iterable[Frame], title: str) -> Iterator[Frame]:
    """Under a title, and with their generation in large type."""
    for frame in frames:
        figures = dict(frame.figures)
        caption = f"Generation {figures.pop('generation')}" if "generation" in figures else ""
        yield replace(frame, title=title or frame.place or " ", caption=caption, figures=figures)


def side_by_side(first: Iterable[Frame], second: Iterable[Frame]) -> Iterator[tuple[Frame, ...]]:
    """Both from their start. The one that ends first holds its last frame."""
    shown: tuple[Frame, ...] = ()
    for pair in itertools.zip_longest(first, second):
        shown = tuple(frame or shown[place] for place, frame in enumerate(pair))
        yield shown
