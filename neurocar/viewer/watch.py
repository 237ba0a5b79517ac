"""The page that shows training, and steers it."""

import functools
from pathlib import Path

import numpy as np

from neurocar.drivers import Driver, hall_of_fame
from neurocar.viewer.playback import DrivePage, Playback, RacePage, stepper
from neurocar.viewer.population_scene import PopulationScene
from neurocar.viewer.race_scene import line_up
from neurocar.viewer.scene import View
from neurocar.viewer.window import Control, Readout, Window
from neurocar.worlds import World
from trainers import Training

_NO_CHAMPION = "No champion yet: let a generation finish."
_SHARES = (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1)
# For each adjustable role: its name, its keys, the values that it steps through, and how it is written.
_LADDERS = {
    "mutation_rate": ("Mutation", ("[", "]"), _SHARES, "{:.0%}"),
    "mutation_strength": (
        "Strength",
        (";", "'"),
        (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.75, 1, 1.5, 2),
        "{:g}",
    ),
    "population": (
        "Cars",
        (",", "."),
        (1, 2, 3, 5, 10, 20, 30, 50, 75, 100, 150, 200, 256, 300, 400, 500, 750, 1000),
        "{:d}",
    ),
    "elites": ("Elites", ("9", "0"), (0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50), "{:d}"),
}


class WatchPage(Playback):
    explanation = (
        "Inputs: what the car senses. Each ray gives the distance to the first thing that it meets.",
        "Each neuron adds up its inputs times their weights, plus its bias: the amount that tips it on or off.",
        "Outputs: the controls. Orange is a positive signal and blue a negative one; brighter is stronger.",
        "When every car has stopped, the fittest breed: their weights are mixed and mutated into the next",
        "generation. Elites (white outline) go on unchanged. Children keep their family's colour.",
    )

    def __init__(self, window: Window, training: Training) -> None:
        assert training.folder is not None
        scene = PopulationScene(training, View())
        scene.view.follow = scene.prefers_following
        super().__init__(window, scene)
        self.training, self.evolution, self._folder = training, scene.evolution, training.folder.path
        self.saved: Path = self._folder / "saved.npz"

    def controls(self) -> list[Control | Readout]:
        adjustable = self.evolution.optimiser.adjustable
        settings = [
            stepper(
                name,
                functools.partial(lambda role, form: form.format(self._setting(role)), role, form),
                functools.partial(self._adjust, role),
                ((lower,), (higher,)),
                f"next generation's {role.replace('_', ' ')}",
                enabled=role in adjustable,
            )
            for role, (name, (lower, higher), _, form) in _LADDERS.items()
        ]
        return [
            *self.time_controls(),
            Control("Breed now", ("n",), "end this generation and breed", self._breed_now),
            Control("Restart", ("r",), "restart this generation", self.evolution.restart),
            Control(
                "New population",
                ("shift+r",),
                "start over with a new population",
                lambda: self.training.change(new_population=True),
            ),
            *self.view_controls(),
            Control("Race", ("t",), "race the hall of fame", self._race),
            Control("Drive", ("g",), "drive against the champion's ghost", self._drive),
            *settings,
            Control("Save best", ("b",), "save the best so far", self._save),
            Control("Start from saved", ("l",), "breed a new population from it", self._start_from_saved),
            Control("Forget saved", ("f",), "delete it", self._forget),
        ]

    def _setting(self, role: str) -> float:
        value = functools.reduce(getattr, self.evolution.optimiser.adjustable[role].split("."), self.evolution.config)
        assert isinstance(value, int | float)
        return round(value * self.evolution.optimiser.size) if role == "elites" and isinstance(value, float) else value

    def _adjust(self, role: str, direction: int) -> None:
        ladder, value = _LADDERS[role][2], self._setting(role)
        beyond = [step for step in ladder[::direction] if np.sign(step - value) == direction]
        if beyond:
            self.training.change(set={self.evolution.optimiser.adjustable[role]: beyond[0]})

    def _breed_now(self) -> None:
        self.evolution.begin()
        self.training.change(cut_at=self.evolution.steps)
        self.training.advance(0)

    def _save(self) -> None:
        champion = self.training.champion
        if champion is None:
            self.window.notify(_NO_CHAMPION)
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

    def _forget(self) -> None:
        if self._has_saved():
            self.window.ask("Delete the saved champion?", lambda: self.saved.unlink(missing_ok=True))

    def _best(self) -> Driver | None:
        champion = self.training.champion
        if champion is None:
            self.window.notify(_NO_CHAMPION)
            return None
        return Driver(
            "best so far", champion, World(World.of(self.training.config.env).id, champion.about["env_options"])
        )

    def _race(self) -> None:
        if best := self._best():
            self.window.open(RacePage(self.window, line_up(hall_of_fame(self._folder, best))))

    def _drive(self) -> None:
        if best := self._best():
            self.window.open(DrivePage(self.window, best.world, best))

    def update(self, seconds: float) -> None:
        super().update(seconds)
        if self.training.done:
            self.window.back()
