"""The user's choices about what is shown."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

RayMode: TypeAlias = Literal["leader", "all", "off"]
_NEXT_RAY_MODE: dict[RayMode, RayMode] = {"leader": "all", "all": "off", "off": "leader"}
_ZOOM_STEP = 1.25
_WIDEST_LEVEL = -6
_CLOSEST_LEVEL = 14


@dataclass
class View:
    """A scene reads it to know what to put in a frame, and a painter to know where to look."""

    follow: bool = False  # the camera follows a car; otherwise it shows the whole track
    zoom_level: int = 0
    rays: RayMode = "leader"
    wrecks: bool = True
    panels: bool = True

    @property
    def zoom(self) -> float:
        """How many times larger than usual things are."""
        return _ZOOM_STEP**self.zoom_level

    def zoom_by(self, levels: int) -> None:
        """Close in, or draw back if `levels` is negative."""
        self.zoom_level = min(max(self.zoom_level + levels, _WIDEST_LEVEL), _CLOSEST_LEVEL)

    def switch_camera(self) -> None:
        """From the whole track to following, or back."""
        self.follow = not self.follow
        self.zoom_level = 0

    def switch_rays(self) -> None:
        """From the followed car's rays to every car's, to none, and round again."""
        self.rays = _NEXT_RAY_MODE[self.rays]

    def switch_wrecks(self) -> None:
        """Show or hide the crashed cars."""
        self.wrecks = not self.wrecks

    def switch_panels(self) -> None:
        """Show or hide the side panel."""
        self.panels = not self.panels
