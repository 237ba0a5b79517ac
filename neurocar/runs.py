"""From presets and command-line options to a run's settings, and from those to a `Training`."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import neurocar_env
from neurocar.drivers import champion_path
from neurocar.request import Request
from neurocar.worlds import World, parse_assignments
from neurocar_base.errors import InputError
from neurocar_base.files import replacing
from neurocar_base.settings import suggestion
from trainers import Cluster, RunFolder, TrainConfig, Training, adjustable_settings, load_champion, read_config

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
BUDGETS = ("generations", "max_steps", "max_seconds")
_FREE_ON_RESUME = (*BUDGETS, "threads", "checkpoint_seconds", "stop_on_success")


def _with_tracks(table: dict[str, Any], change: Any) -> dict[str, Any]:
    """An `[env]` table with `change` applied to each track that is a file."""

    def one(entry: Any) -> Any:
        return entry if neurocar_env.is_built_in(entry) or not isinstance(entry, str | dict) else change(entry)

    if "track" not in table:
        return table
    return {**table, "track": [*map(one, table["track"])] if isinstance(table["track"], list) else one(table["track"])}


def _map_track_files(config: TrainConfig, change: Any) -> TrainConfig:
    if not World.of(config.env).is_ours:
        return config
    groups = tuple(_with_tracks(group, change) for group in config.groups)
    return config.model_copy(update={"env": _with_tracks(config.env, change), "groups": groups})


def _read(path: Path, request: Request) -> TrainConfig:
    """Track files are found beside the TOML file."""
    config = read_config(path)
    if ":" in config.algo and request.algo is None:
        raise InputError(
            f"the algorithm {config.algo!r} imports code; if you trust it, repeat it: --algo {config.algo}"
        )
    return _map_track_files(
        config, lambda entry: str(path.parent / Path(entry).expanduser()) if isinstance(entry, str) else entry
    )


def read_run(folder: Path, request: Request) -> TrainConfig:
    run = RunFolder(folder)
    run.read_config()
    return _read(run.config_file, request)


def _base(request: Request) -> TrainConfig:
    if request.resume:
        if request.preset or request.out not in (None, request.resume):
            raise InputError("--resume takes its settings and its folder from the run; leave out --preset and --out")
        return read_run(request.resume, request)
    name = request.preset or "figure8"
    if name not in PRESETS and not Path(name).is_file():
        raise InputError(f"no preset or file is named {name!r}; {suggestion(name, PRESETS)}")
    config = _read(PRESETS.get(name, Path(name)), request)
    if request.start_from and not request.preset:  # carry on in the champion's own world
        about = load_champion(champion_path(request.start_from)).about
        config = config.model_copy(update={"env": {"id": about.get("env_id"), **about.get("env_options", {})}})
    return config


def resolve(request: Request) -> TrainConfig:
    """The preset or the resumed run, under the command line."""
    base, changes = _base(request), parse_assignments(request.assignments)
    if not isinstance(options := changes.pop("env", {}), dict):
        raise InputError("--set env needs a key, such as env.laps=2; --env chooses the environment")
    flags = ("algo", "seed", "threads", "population", *BUDGETS)
    changes |= {name: getattr(request, name) for name in flags if getattr(request, name) is not None}
    if request.start_from:
        changes["start_from"] = str(champion_path(request.start_from))
    if changes.keys() & set(BUDGETS):  # a budget that the user gives replaces the preset's, of whatever kind
        changes = {**dict.fromkeys(BUDGETS), "stop_on_success": False, **changes}
    config, world = base.updated(changes), World.of(base.env).as_requested(request, options)
    if (
        world.is_ours
        and config.algo == "dqn"
        and "actions" not in options
        and world.options.get("actions") != "discrete"
    ):
        world = world.changed({"actions": "discrete"})
    if not world.is_ours and World.of(base.env).is_ours:
        config = config.model_copy(update={"groups": ()})
        if not any(getattr(config, budget) for budget in BUDGETS):
            config = config.updated({"stop_on_success": changes.get("stop_on_success", True)})
    return config.model_copy(update={"env": world.table})


def _flattened(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _new_folder(config: TrainConfig, request: Request) -> Path:
    source = request.track or request.preset or World.of(config.env).id.removeprefix("NeuroCar-").removesuffix("-v0")
    name = "".join(letter if letter.isalnum() else "-" for letter in f"{Path(source).stem}-{config.algo}".lower())
    return next(path for number in itertools.count(1) if not (path := Path("runs") / f"{name}-{number}").exists())


def _keep_tracks(config: TrainConfig, folder: Path) -> TrainConfig:
    """Copy the user's track files into the run, so that it outlives them, and name the copies."""
    copies: dict[str, Path] = {}

    def copied(entry: Any) -> Any:
        if not isinstance(entry, str):
            return entry
        source = Path(entry).expanduser()
        if source.resolve().is_relative_to((folder / "tracks").resolve()):
            return source.resolve().relative_to(folder.resolve()).as_posix()
        if entry not in copies:
            copy = Path("tracks", source.name)
            copies[entry] = copy if copy not in copies.values() else Path("tracks", str(len(copies)), source.name)
            (folder / copies[entry]).parent.mkdir(parents=True, exist_ok=True)
            with replacing(folder / copies[entry]) as draft:
                shutil.copyfile(source, draft)
        return copies[entry].as_posix()

    return _map_track_files(config, copied)


@contextlib.contextmanager
def open_training(
    request: Request, cluster: Cluster | None = None, config: TrainConfig | None = None
) -> Iterator[Training]:
    config, live = config or resolve(request), {}
    if request.resume:
        stored = read_run(request.resume, request)
        was, now = _flattened(stored.model_dump()), _flattened(config.model_dump())
        live = {key: value for key, value in now.items() if was.get(key) != value and key not in _FREE_ON_RESUME}
        if fixed := [key for key in live if key not in adjustable_settings(stored.algo)]:
            raise InputError(f"{fixed[0]} cannot change during a run")
        config = stored.model_copy(update={name: getattr(config, name) for name in _FREE_ON_RESUME})
    envs = World.of(config.env).for_training(config.groups)
    folder = request.resume or request.out or _new_folder(config, request)
    with Training(
        envs, config, folder, resume=bool(request.resume), cluster=cluster, portable=_keep_tracks
    ) as training:
        if live:
            training.change(set=live)
        yield training
