"""The page that shows a race."""

from neurocar.viewer.pages.controls import Control, Item
from neurocar.viewer.pages.playback import Playback
from neurocar.viewer.scenes.race import RaceScene


class RacePage(Playback[RaceScene]):
    """Plays a race, and closes it when the page is left."""

    @property
    def explanation(self) -> tuple[str, ...]:  # type: ignore[override]
        """Of the kind of race."""
        if self.scene.racers[0].shares_the_road:
            return ("The cars share the road. Whoever causes a crash is out, unless contact is solid.",)
        return ("Each car drives alone in its own copy of the track, so they pass through each other.",)

    def controls(self) -> list[Item]:
        """Time, a restart and the view."""
        return [
            self._pause_control(),
            self._speed_control(),
            Control("Restart", ("r",), "start again", self.scene.restart),
            *self._view_controls(),
        ]

    def close(self) -> None:
        """Close the racers' environments."""
        self.scene.close()
