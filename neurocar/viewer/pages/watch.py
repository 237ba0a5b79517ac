"""The page that shows training, and steers it."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from neurocar.drivers import Driver, hall_of_fame, identified
from neurocar.experiments import Experiment
from neurocar.racing import hall_of_fame_race
from neurocar.scenes.drive import DriveScene
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.race import RaceScene
from neurocar.viewer.pages.breeding_page import BreedingPage
from neurocar.viewer.pages.controls import Control, Item, grouped, stepper, switch, toggle
from neurocar.viewer.pages.drive import DrivePage
from neurocar.viewer.pages.new_run import NewRunPage
from neurocar.viewer.pages.playback import Playback
from neurocar.viewer.pages.race import RacePage
from neurocar.viewer.pages.window import Window
from neurocar_base.files import writing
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
_STRENGTHS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 10)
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

    Args:
        experiment: the options that began the run.
        kept: where the saved champion is also kept, for later runs of this preset.

    Attributes:
        saved: the run's own file that "Save best" writes.
        next_run: what the user wants to watch next, if that is why the page was left.
    """

    explanation = (
        "Network: inputs on the left are what the car senses, such as the distance along each ray. Each neuron adds up "
        "its inputs times their weights, plus its bias, which tips it on or off. The outputs are the controls.",
        "Breeding: when every car has stopped, the fittest breed: their weights are mixed and mutated. Elites (white "
        "outline) go on unchanged, and children keep their family's colour. The leader has a yellow outline.",
        "alive: cars still driving.   leader's score: what the farthest car has earned so far; at the end it is its "
        "fitness.   last best fitness: the best of the generation before, where the orange line ends.",
        "best lap: the quickest seen in this window.   diversity: how much the cars' weights differ; near 0, all are "
        "alike, and only mutation brings anything new.",
    )

    def __init__(
        self, window: Window, training: Training, experiment: Experiment | None = None, kept: Path | None = None
    ) -> None:
        assert training.folder is not None
        super().__init__(window, PopulationScene(training))
        self.training = training
        self.next_run: Experiment | None = None
        self._experiment = experiment or Experiment(preset=training.folder.config_file)
        self._folder = training.folder.path
        self.saved = self._folder / "saved.npz"
        self._copies = [self.saved, *([kept] if kept else [])]
        self._read_settings()
        if kept and kept.exists():
            window.notify("A best car was saved with this preset. L breeds from it.")

    def controls(self) -> list[Item]:
        """Return the controls of time, the view, breeding, other runs and the best car."""
        scene, is_ga = self.scene, self.training.algorithm.table == "ga"
        stop = toggle("Stop to breed", ("k",), "open that after each generation", scene, "stops_to_breed")
        return [
            *grouped(
                "time",
                self._pause_control(),
                self._speed_control(),
                Control("Breed now", ("n",), "end this generation and breed", self._breed_now),
                Control("Restart", ("r",), "restart this generation", self._restart),
            ),
            *self._view_controls(),
            *grouped(
                "breeding",
                Control("Show me", ("e",), "step through the last breeding", self._show_breeding, is_ga),
                replace(stop, enabled=is_ga),
                *map(self._dial_control, _DIALS),
            ),
            *grouped(
                "run",
                Control("Afresh", ("shift+r",), "start again from nothing", self._start_afresh),
                Control("Choose", ("o",), "another preset, track or seed", self._choose),
            ),
            *grouped(
                "best car",
                Control("Race", ("t",), "race the hall of fame", self._race),
                Control("Drive", ("g",), "drive against its ghost", self._drive),
                switch(
                    "Save", ("b",), "save it; lit while one is saved", self._save, lambda: self._saved_file is not None
                ),
                Control("Breed from saved", ("l",), "breed a new population from that", self._start_from_saved),
                Control("Forget", ("f",), "delete the saved one", self._forget),
            ),
        ]

    def update(self, seconds: float) -> None:
        """Train, and leave when the budget is spent."""
        super().update(seconds)
        if self.training.done:
            self.window.back()
        elif len(self.training.history) != self._settings_read_after:
            self._read_settings()  # a repeated run brings its recorded changes
            if self.scene.stops_to_breed:
                self._show_breeding()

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
        """Keep a copy of the run's settings, which are too slow to read for every frame."""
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
            self.scene.catch_up()

    def _breed_now(self) -> None:
        if not self.scene.over:
            self.training.change(cut_at=self.training.generation().steps)
            self.training.advance(0)
            self.scene.catch_up()

    def _restart(self) -> None:
        self.training.restart_generation()
        self.scene.catch_up()

    def _show_breeding(self) -> None:
        if breeding := self.scene.generation.breeding:
            self.window.open(BreedingPage(self.window, breeding))
        else:
            self.window.notify("Nothing has bred yet: let this generation finish, or press N.")

    def _start_afresh(self) -> None:
        afresh = replace(self._experiment, seed=self.training.config.seed + 1, start_from=None)
        self.window.ask("Start again from nothing? This run stays in its folder.", lambda: self._go_on_to(afresh))

    def _choose(self) -> None:
        self.window.open(NewRunPage(self.window, self._experiment, self.training.config.seed, self._go_on_to))

    def _go_on_to(self, experiment: Experiment) -> None:
        self.next_run, self.keeps_window = experiment, True
        self.window.leave_all()

    def _champion(self) -> Champion | None:
        if isinstance(self.training.champion, Champion):
            return self.training.champion
        self.window.notify("No champion yet: let a generation finish.")
        return None

    @property
    def _saved_file(self) -> Path | None:
        return next((file for file in self._copies if file.exists()), None)

    def _save(self) -> None:
        champion = self._champion()
        if champion is None:
            return

        def save() -> None:
            for file in self._copies:
                with writing(file):
                    file.parent.mkdir(parents=True, exist_ok=True)
                champion.save(file)
            self.window.notify(f"Saved the best, with fitness {champion.about['score']:.1f}, as {self._copies[-1]}")

        if self._saved_file:
            self.window.ask("Replace the saved champion?", save)
        else:
            save()

    def _has_saved(self) -> bool:
        if not self._saved_file:
            self.window.notify("Nothing is saved yet.")
        return self._saved_file is not None

    def _start_from_saved(self) -> None:
        if self._has_saved():
            self.training.change(start_from=str(self._saved_file))
            self.scene.catch_up()

    def _forget(self) -> None:
        def forget() -> None:
            for file in self._copies:
                with writing(file):
                    file.unlink(missing_ok=True)

        if self._has_saved():
            self.window.ask("Delete the saved champion?", forget)

    def _best(self) -> Driver | None:
        champion = self._champion()
        return replace(identified(champion), name="best so far") if champion else None

    def _race(self) -> None:
        if best := self._best():
            self.window.open(RacePage(self.window, RaceScene(hall_of_fame_race(hall_of_fame(self._folder, best)))))

    def _drive(self) -> None:
        if best := self._best():
            self.window.open(DrivePage(self.window, DriveScene(best.env, best)))
