"""`neurocar.race`: one race, in a window or with none."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from neurocar.drivers import DriverLike
from neurocar.experiments import EnvChoice, TrackLike, Wrappers, say_what_was_chosen
from neurocar.racing.race import as_entrants, load_race, whole_number
from neurocar.scenes.frames import TableRow
from neurocar.scenes.race import RaceScene
from neurocar_base.files import PathLike
from neurocar_base.protocols import Options
from trainers.environments.description import EnvLike


@dataclass(frozen=True)
class RaceResult:
    """A race at its end, or as it stood when its window was closed.

    Attributes:
        standings: the winner first. Each is a `neurocar.racing.Standing`, with the `colour` and `status` shown.
        track: the track's name.
        differences: a phrase for each thing that differs between the cars, such as "grip: 3 for ann, 1.1 for bob".
        note: names the drivers that a shared road has put into another car than their own; otherwise empty.
    """

    standings: tuple[TableRow, ...]
    track: str
    differences: tuple[str, ...]
    note: str


def race(
    drivers: "DriverLike | Sequence[DriverLike] | None" = None,
    *,
    window: bool = True,
    seed: int | None = None,
    env: "EnvLike | None" = None,
    preset: PathLike | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    settings: Options | None = None,
) -> RaceResult:
    """Race drivers on the first one's track, under its rules. For equal cars and fair grids, use `tournament`.

    Args:
        drivers: a list of them, or one run for its hall of fame. The default is `racer` and `generalist`.
        window: whether to show the race. Without a window it runs to its end at once, and needs no display.
        seed: chooses the scenario, such as a generated track. The default is the first one that `evaluate` plays.
        env: as for `load_driver`, and so are `preset`, `track`, `wrapper` and `settings`.

    Raises:
        InputError: a window has no display, the environment has no cars, or a driver or an option is wrong.
    """
    if window:
        from neurocar.viewer import windows  # it imports pygame

        windows.require_display()
    choice = EnvChoice(env=env, preset=preset, track=track, wrapper=wrapper, settings=settings)
    with contextlib.closing(load_race(as_entrants(drivers), choice)) as running:
        if seed is not None:
            running.reset(whole_number("seed", seed, 0, 2**63))
        say_what_was_chosen(running.racers[0].env)
        scene = RaceScene(running)
        if window:
            windows.show_race(scene)
        else:
            while not running.over:
                running.step()
        return RaceResult(scene.table(), running.track.name, running.differences, running.note)
