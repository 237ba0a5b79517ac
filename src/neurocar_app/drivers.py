"""Finding a champion by the name that the user gave, and the world that it drives in."""

from dataclasses import dataclass
from pathlib import Path

from ncbase import InputError
from neurocar_app.request import Request
from neurocar_app.worlds import World, parse_assignments
from trainers import Champion, load_champion

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "champions").glob("*.npz"))}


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
        raise InputError(f"no run folder or champion file is named {run!r}; the shipped champions are {', '.join(SHIPPED)}")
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
    world = World(stored, champion.about.get("env_options", {})).as_requested(request, env_changes(request))
    with world.make(split="test") as env:
        champion.check_fits(env)
    return world


def load_driver(run: str, request: Request) -> Driver:
    path = champion_path(run)
    champion = load_champion(path)
    name = path.resolve().parent.name if path.name == "champion.npz" else path.resolve().name.removesuffix(".npz")
    return Driver(name, champion, world_of(champion, request))
