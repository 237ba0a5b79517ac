"""Plays a scene to its end, and rearranges its frames into a time series for each car and each text."""

import contextlib
import gc
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from neurocar.scenes.frames import CarReport, Frame, Roster, Stage
from neurocar.scenes.scene import Scene, View, sampled

_FRAMES_PER_SECOND = 10  # or more, so that whole steps lie between two
_MOST_FRAMES = 1200  # of one recording; a longer one takes them less often
_MOST_CARS, _LEAST_CARS = 64, 3  # of a population
_BEST_CARS = 6  # the others are spread evenly over the ranking
_POSE_BYTES = 8
_VIEW = View(rays="off", wrecks=False, panels=False, rosters=True)


@dataclass(frozen=True)
class RecordedCar:
    """One car's reports until its episode ends, with a row of each array for each frame."""

    last: CarReport
    poses: np.ndarray
    speeds: np.ndarray
    opponents: np.ndarray
    ray_ends: np.ndarray  # empty if it has no rays
    values: np.ndarray  # of its network's nodes; empty if it has no network
    figures: list[dict[str, str]]  # empty if it has none of its own

    @classmethod
    def of(cls, reports: Sequence[CarReport]) -> "RecordedCar":
        """Gather the reports of one car, the earliest first."""
        return cls(
            last=reports[-1],
            poses=np.array([it.pose for it in reports]),
            speeds=np.array([it.speed for it in reports]),
            opponents=np.array([it.opponents for it in reports]),
            ray_ends=np.array([it.rays.ends[0] for it in reports if it.rays]),
            values=np.array([it.network.values for it in reports if it.network]),
            figures=[it.figures for it in reports if it.figures],
        )


@dataclass(frozen=True)
class RecordedStage:
    """One stage in every frame, and the cars that are kept of it."""

    frames: Sequence[Stage]
    roster: Roster  # of the last frame
    cars: dict[int, RecordedCar]  # by number, the best first


@dataclass(frozen=True)
class Recording:
    """A generation or a race, which is one chapter of a page."""

    label: str
    generation: int | None
    frames: list[Frame]
    stages: list[RecordedStage]
    seconds_per_frame: float
    follows: bool  # whether the track is too long to show whole


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Frames are many, stay alive and form no cycles, so a search for garbage among them only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def record(scene: Scene, label: str, generation: int | None = None, most_bytes: int = 0) -> Recording:
    """Play the scene to its end. Of a population, keep about as many cars as `most_bytes` holds."""
    steps = max(scene.steps_per_second // _FRAMES_PER_SECOND, 1)
    steps = -(-steps // scene.steps_per_action) * scene.steps_per_action
    scene.keeps_marks = False  # the page draws trails from the poses
    frames, steps = sampled(scene, lambda: scene.frame(_VIEW), steps, _MOST_FRAMES)
    series = [stages for stages in zip(*(frame.stages for frame in frames), strict=True) if stages[0].roster]
    stages = [_record_stage(stages, most_bytes // len(series)) for stages in series]
    return Recording(label, generation, frames, stages, steps / scene.steps_per_second, scene.prefers_following)


def _record_stage(frames: Sequence[Stage], most_bytes: int) -> RecordedStage:
    rosters = [stage.roster for stage in frames if stage.roster]
    last = rosters[-1]
    kept: dict[int, RecordedCar] = {}
    for number in _most_telling(last.ranking) if last.sample_of else last.ranking:
        reports = list(_reports_of(number, rosters))
        most_bytes -= len(reports) * _bytes_of(reports[0])
        if last.sample_of and most_bytes < 0 and len(kept) >= _LEAST_CARS:
            break
        kept[number] = RecordedCar.of(reports)
    return RecordedStage(frames, last, {number: kept[number] for number in last.ranking if number in kept})


def _most_telling(ranking: list[int]) -> Iterable[int]:
    """Yield the best cars, and then others from all over the ranking, so that any first few are a fair sample."""
    spread = np.array(ranking)[np.linspace(0, len(ranking) - 1, _MOST_CARS).round().astype(int)]
    shuffled = np.random.default_rng(0).permutation(np.unique(spread)).tolist()
    return itertools.islice(dict.fromkeys([*ranking[:_BEST_CARS], *shuffled]), _MOST_CARS)


def _reports_of(number: int, rosters: Sequence[Roster]) -> Iterable[CarReport]:
    for roster in rosters:
        yield (report := roster.report(number))
        if report.ending:
            return


def _bytes_of(report: CarReport) -> int:
    """Return about how many bytes a report adds to a page, before they are written as text."""
    rays = len(report.rays.angles) if report.rays else 0
    return _POSE_BYTES * (1 + len(report.opponents)) + rays + (len(report.network.values) if report.network else 0)
