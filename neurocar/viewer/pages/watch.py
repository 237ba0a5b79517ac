"""The page that shows training, and steers it."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from neurocar.drivers import Driver, hall_of_fame, identified
from neurocar.viewer.pages.controls import Control, Item, stepper
from neurocar.viewer.pages.drive import DrivePage
from neurocar.viewer.pages.playback import Playback
from neurocar.viewer.pages.race import RacePage
from neurocar.viewer.pages.window import Window
from neurocar.viewer.scenes.drive import DriveScene
from neurocar.viewer.scenes.grid import racers_of
from neurocar.viewer.scenes.population import PopulationScene
from neurocar.viewer.scenes.race import RaceScene
from trainers import Champion, Training


@dataclass(frozen=True)
class _Dial:
    """A setting that the user can step through."""

    role: str  # a key of an algorithm's `adjustable`
    name: str
    lower_key: str
    higher_key: str
    form: str  # how a value is written
    values: tuple[float, ...]


_RATES = (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1)
_STRENGTHS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.75, 1, 1.5, 2)
_POPULATIONS = (1, 2, 3, 5, 10, 20, 30, 50, 75, 100, 150, 200, 256, 300, 400, 500, 750, 1000)
_ELITES = (0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)
_DIALS = (
    _Dial("mutation_rate", "Mutation", "[", "]", "{:.0%}", _RATES),
    _Dial("mutation_strength", "Strength", ";", "'", "{:g}", _STRENGTHS),
    _Dial("population", "Cars", ",", ".", "{:d}", _POPULATIONS),
    _Dial("elites", "Elites", "9", "0", "{:d}", _ELITES),
)


class WatchPage(Playback[PopulationScene]):
    """Trains as it plays, and leaves when the run is done. The run must have a folder.

    Attributes:
        saved: the file that "Save best" writes.
    """

    explanation = (
        "Inputs: what the car senses. Each ray gives the distance to the first thing that it meets.",
        "Each neuron adds up its inputs times their weights, plus its bias: the amount that tips it on or off.",
        "Outputs: the controls. Orange is a positive signal and blue a negative one; brighter is stronger.",
        "When every car has stopped, the fittest breed: their weights are mixed and mutated into the next",
        "generation. Elites (white outline) go on unchanged. Children keep their family's colour.",
    )

    def __init__(self, window: Window, training: Training) -> None:
        assert training.folder is not None
        super().__init__(window, PopulationScene(training))
        self.training = training
        self._folder = training.folder.path
        self.saved = self._folder / "saved.npz"
        self._read_settings()

    def controls(self) -> list[Item]:
        """Time, breeding, the view, the other pages, the settings and the saved champion."""
        return [
            self._pause_control(),
            self._speed_control(),
            Control("Breed now", ("n",), "end this generation and breed", self._breed_now),
            Control("Restart", ("r",), "restart this generation", self._restart),
            Control("New population", ("shift+r",), "start over with a new population", self._new_population),
            *self._view_controls(),
            Control("Race", ("t",), "race the hall of fame", self._race),
            Control("Drive", ("g",), "drive against the champion's ghost", self._drive),
            *map(self._dial_control, _DIALS),
            Control("Save best", ("b",), "save the best so far", self._save),
            Control("Start from saved", ("l",), "breed a new population from it", self._start_from_saved),
            Control("Forget saved", ("f",), "delete it", self._forget),
        ]

    def update(self, seconds: float) -> None:
        """Train, and leave when the budget is spent."""
        super().update(seconds)
        if len(self.training.history) != self._settings_read_after:  # a repeated run brings its recorded changes
            self._read_settings()
        if self.training.done:
            self.window.back()

    def _dial_control(self, dial: _Dial) -> Item:
        return stepper(
            dial.name,
            lambda: dial.form.format(self._setting(dial.role)),
            functools.partial(self._turn, dial),
            lower=(dial.lower_key,),
            higher=(dial.higher_key,),
            help=f"next generation's {dial.role.replace('_', ' ')}",
            enabled=dial.role in self.training.algorithm.adjustable,
        )

    def _read_settings(self) -> None:
        """They are too slow to read for every frame."""
        self._settings = self.training.settings
        self._settings_read_after = len(self.training.history)

    def _setting(self, role: str) -> float:
        value = self._settings[self.training.algorithm.adjustable[role]]
        population = self._settings["population"]
        assert isinstance(value, int | float) and isinstance(population, int)
        is_share_of_cars = role == "elites" and isinstance(value, float)
        return round(value * population) if is_share_of_cars else value

    def _turn(self, dial: _Dial, direction: int) -> None:
        present = self._setting(dial.role)
        beyond = [value for value in dial.values[::direction] if np.sign(value - present) == direction]
        if beyond:
            self.training.change(set={self.training.algorithm.adjustable[dial.role]: beyond[0]})
            self._read_settings()

    def _breed_now(self) -> None:
        if not self.scene.over:
            self.training.change(cut_at=self.training.generation().steps)
            self.training.advance(0)
            self.scene.catch_up()

    def _restart(self) -> None:
        self.training.restart_generation()
        self.scene.catch_up()

    def _new_population(self) -> None:
        self.training.change(new_population=True)
        self.scene.catch_up()

    def _champion(self) -> Champion | None:
        if isinstance(self.training.champion, Champion):
            return self.training.champion
        self.window.notify("No champion yet: let a generation finish.")
        return None

    def _save(self) -> None:
        champion = self._champion()
        if champion is None:
            return

        def save() -> None:
            champion.save(self.saved)
            self.window.notify(f"Saved the best, with fitness {champion.about['score']:.1f}, as {self.saved}")

        if self.saved.exists():
            self.window.ask("Replace the saved champion?", save)
        else:
            save()

    def _has_saved(self) -> bool:
        if not self.saved.exists():
            self.window.notify("Nothing is saved yet.")
        return self.saved.exists()

    def _start_from_saved(self) -> None:
        if self._has_saved():
            self.training.change(start_from=str(self.saved))
            self.scene.catch_up()

    def _forget(self) -> None:
        if self._has_saved():
            self.window.ask("Delete the saved champion?", lambda: self.saved.unlink(missing_ok=True))

    def _best(self) -> Driver | None:
        champion = self._champion()
        return replace(identified(champion), name="best so far") if champion else None

    def _race(self) -> None:
        if best := self._best():
            self.window.open(RacePage(self.window, RaceScene(racers_of(hall_of_fame(self._folder, best)))))

    def _drive(self) -> None:
        if best := self._best():
            self.window.open(DrivePage(self.window, DriveScene(best.env, best)))
