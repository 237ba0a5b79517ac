"""The base of all scenes, the user's choices about what they show, and sampling one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from neurocar.scenes.frames import Frame
from neurocar_env import Car, Track

_LONG_TRACK = 1500  # m; beyond this, full-size cars are specks in the whole-track view
Sample = TypeVar("Sample")
RayMode: TypeAlias = Literal["leader", "all", "off"]
_NEXT_RAY_MODE: dict[RayMode, RayMode] = {"leader": "all", "all": "off", "off": "leader"}
_ZOOM_STEP = 1.25
_WIDEST_LEVEL = -6
_CLOSEST_LEVEL = 14


@dataclass
class View:
    """The user's choices. A scene reads them to know what to put in a frame, and a painter to know where to look."""

    follow: bool = False  # the camera follows a car; otherwise it shows the whole track
    zoom_level: int = 0
    rays: RayMode = "leader"
    wrecks: bool = True
    panels: bool = True
    rosters: bool = False  # whether stages describe each car for drawing it later, in place of showing the cars

    @property
    def zoom(self) -> float:
        """The camera's magnification."""
        return _ZOOM_STEP**self.zoom_level

    def zoom_by(self, levels: int) -> None:
        """Zoom in, or zoom out if `levels` is negative."""
        self.zoom_level = min(max(self.zoom_level + levels, _WIDEST_LEVEL), _CLOSEST_LEVEL)

    def switch_camera(self) -> None:
        """Switch between showing the whole track and following a car."""
        self.follow = not self.follow
        self.zoom_level = 0

    def switch_rays(self) -> None:
        """Show the followed car's rays, every car's, or none, in turn."""
        self.rays = _NEXT_RAY_MODE[self.rays]


class Scene(ABC):
    """Cars on a track. Only `advance` lets time pass; `frame` just looks.

    Attributes:
        chosen: the number of the car to follow, or None for the leader.
        prefers_following: whether the track is too long to show whole.
        steps_per_second: the steps of `advance` in a simulated second.
        steps_per_action: the cars move only once in this many steps.
        keeps_marks: whether `advance` collects trails and skid marks.
    """

    steps_per_action = 1
    keeps_marks = True

    def __init__(self, track: Track, car: Car, steps_per_second: int) -> None:
        self.steps_per_second = steps_per_second
        self.chosen: int | None = None
        self.prefers_following = bool(track.lanes) or track.length > _LONG_TRACK * car.scale

    @property
    @abstractmethod
    def over(self) -> bool:
        """Whether nothing more will happen."""

    @abstractmethod
    def advance(self, steps: int) -> None:
        """Let this many simulation steps pass."""

    @abstractmethod
    def frame(self, view: View) -> Frame:
        """Return this moment, with the parts that `view` asks for."""

    def close(self) -> None:  # noqa: B027
        """Close the environments that the scene has made."""


def sampled(
    scene: Scene, look: Callable[[], Sample], steps: int, most: int, stops_early: Callable[[], bool] = lambda: False
) -> tuple[list[Sample], int]:
    """Play the scene, and `look` every so many steps. Return the samples and the steps between them.

    Whenever there are more than `most`, every other one is dropped and the interval doubles.
    """
    samples = [look()]
    while not (scene.over or stops_early()):
        scene.advance(steps)
        samples.append(look())
        if len(samples) > most and len(samples) % 2:
            samples, steps = samples[::2], 2 * steps
    return samples, steps
