"""Finding a champion by the name that the user gave, and the world that it drives in."""

from dataclasses import dataclass, replace
from pathlib import Path

from neurocar.request import Request
from neurocar.worlds import World, parse_assignments
from neurocar_base.errors import InputError
from trainers import Champion, RunFolder, load_champion

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "champions").glob("*.npz"))}
_MOST_OF_HALL = 10


@dataclass(frozen=True)
class Driver:
    name: str
    champion: Champion
    world: World


def champion_path(run: str) -> Path:
    """A file or folder of that name wins over a shipped champion."""
    path = Path(run).expanduser()
    if run in SHIPPED and not (path.is_file() or (path / "champion.npz").exists()):
        return SHIPPED[run]
    if not path.exists():
        raise InputError(
            f"no run folder or champion file is named {run!r}; the shipped champions are {', '.join(SHIPPED)}"
        )
    if path.is_dir() and not (path / "champion.npz").exists():
        raise InputError(f"{run} has no champion yet")
    return path


def env_changes(request: Request) -> dict[str, object]:
    """The `--set` options of a command that does not train."""
    changes = parse_assignments(request.assignments)
    if others := [key for key, value in changes.items() if key != "env" or not isinstance(value, dict)]:
        raise InputError(f"here --set takes only the environment's options, such as env.laps=2, not {others[0]!r}")
    return changes.get("env", {})


def world_of(champion: Champion, request: Request) -> World:
    stored = champion.about.get("env_id") or request.env
    if stored is None:
        raise InputError("the champion does not name its environment; give --env")
    world = World(stored, champion.about.get("env_options", {})).for_testing()
    world = world.as_requested(request, env_changes(request))
    with world.make(split="test") as env:
        champion.check_fits(env)
    return world


def load_driver(run: str, request: Request) -> Driver:
    path = champion_path(run)
    champion = load_champion(path)
    name = path.resolve().parent.name if path.name == "champion.npz" else path.resolve().name.removesuffix(".npz")
    return Driver(name, champion, world_of(champion, request))


def hall_of_fame(folder: Path, best: Driver) -> list[Driver]:
    """`best`, then an even sample of the run's different earlier champions."""
    files = list(RunFolder(folder).hall_of_fame().values())
    picks = sorted({round(len(files) ** (step / 30)) - 1 for step in range(31)}) if files else []
    earlier = {champion.about["generation"]: champion for champion in (load_champion(files[pick]) for pick in picks)}
    earlier.pop(best.champion.about.get("generation"), None)
    found = sorted(earlier.items(), reverse=True)
    chosen = (
        found
        if len(found) < _MOST_OF_HALL
        else [found[i * (len(found) - 1) // (_MOST_OF_HALL - 2)] for i in range(_MOST_OF_HALL - 1)]
    )
    return [best, *(Driver(f"generation {generation}", champion, best.world) for generation, champion in chosen)]


def load_field(runs: list[str], request: Request) -> list[Driver]:
    """Who races: the shipped champions, one run's hall of fame, or the champions of several runs."""
    drivers = [load_driver(run, request) for run in runs or sorted(SHIPPED, reverse=True)]
    if len(runs) == 1 and champion_path(runs[0]).is_dir():
        return hall_of_fame(champion_path(runs[0]), replace(drivers[0], name="champion"))
    names = [driver.name for driver in drivers]
    return [
        replace(driver, name=run) if names.count(driver.name) > 1 else driver
        for run, driver in zip(runs or names, drivers, strict=True)
    ]
