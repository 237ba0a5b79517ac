"""The commands that open a window: `watch`, `drive`, `race` and `track --draw`."""

from pathlib import Path

from neurocar.commands.train import announce, conclude
from neurocar.drivers import env_changes, load_driver, load_field
from neurocar.output import command_name, console, quoted, results
from neurocar.request import Request
from neurocar.runs import BUDGETS, open_training, resolve
from neurocar.viewer.pages.drive import DrivePage
from neurocar.viewer.pages.race import RacePage
from neurocar.viewer.pages.watch import WatchPage
from neurocar.viewer.pages.window import Window, require_display
from neurocar.viewer.scenes.drive import DriveScene
from neurocar.viewer.scenes.race import RaceScene
from neurocar.viewer.scenes.racers import line_up
from neurocar.worlds import World, parse_assignments
from neurocar_base.errors import InputError
from trainers import is_evolutionary

_UNTIL_CLOSED = 999_999  # generations


def run_watch(request: Request, as_json: bool) -> None:
    with results(as_json) as report:
        require_display()
        if not any(getattr(request, budget) or budget in parse_assignments(request.assignments) for budget in BUDGETS):
            request = request._replace(generations=_UNTIL_CLOSED)
        config = resolve(request)
        World.of(config.env).require_ours("watch")
        if not is_evolutionary(config.algo):
            raise InputError(f"watch shows a population, and {config.algo} has none; train it, then use race or video")
        with open_training(request, config=config) as training, training.catching_signals():
            announce(training)
            window = Window("NeuroCar: watch", stop=lambda: training.ledger.interrupted)
            try:
                window.run(WatchPage(window, training))
            finally:
                if request.generations == _UNTIL_CLOSED:  # so that config.toml repeats what was watched
                    training.config = training.config.model_copy(update={"generations": len(training.history) or None})
                result = training.finish()
        conclude(training, result, report)


def run_drive(run: str | None, request: Request) -> None:
    require_display()
    ghost = load_driver(run, request) if run else None
    world = ghost.world if ghost else World.of({}).as_requested(request, env_changes(request))
    world.require_ours("drive")
    window = Window("NeuroCar: drive")
    window.run(DrivePage(window, DriveScene(world, ghost)))


def run_race(runs: list[str], request: Request) -> None:
    require_display()
    racers = line_up(load_field(runs, request))
    window = Window("NeuroCar: race")
    window.run(RacePage(window, RaceScene(racers)))


def run_editor(path: Path) -> None:
    from neurocar.viewer.pages.editor import EditorPage

    if path.suffix.lower() != ".csv" or not path.parent.is_dir():
        raise InputError(f"cannot save a track as {path}: name a .csv file in a folder that exists")
    window = Window("NeuroCar: draw a track")
    window.run(editor := EditorPage(window, path))
    if editor.wants_training:
        run_watch(Request(track=str(path)), as_json=False)
    elif editor.saved is not None:
        console.print(f"Saved. To train on it:\n  {command_name()} watch --track {quoted(path)}")
