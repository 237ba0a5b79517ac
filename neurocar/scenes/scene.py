"""What windows and videos both play."""

from abc import ABC, abstractmethod

from neurocar.scenes.frames import Frame
from neurocar.scenes.view import View
from neurocar_env import Track

_LONG_TRACK = 1500  # m; beyond this, cars are specks in the whole-track view


class Scene(ABC):
    """Cars on a track. Only `advance` lets time pass; `frame` just looks.

    Attributes:
        chosen: the number of the car to follow, or None for the leader.
        prefers_following: whether the track is too long to show whole.
    """

    def __init__(self, track: Track) -> None:
        self.chosen: int | None = None
        self.prefers_following = bool(track.lanes) or track.length > _LONG_TRACK

    @property
    @abstractmethod
    def over(self) -> bool:
        """Whether nothing more will happen."""

    @abstractmethod
    def advance(self, steps: int) -> None:
        """Let this many steps pass."""

    @abstractmethod
    def frame(self, view: View) -> Frame:
        """This moment, with the rays, wrecks and panels that `view` asks for."""
