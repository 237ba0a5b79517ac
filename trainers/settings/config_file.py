"""Reading and writing settings as TOML: presets, and a run's config.toml."""

import os
import tomllib
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import tomli_w

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, decode, read_bytes
from neurocar_base.naming import FromFile
from neurocar_base.protocols import Options
from trainers.environments.frozen import AGAINST
from trainers.settings.config import TrainConfig
from trainers.settings.old_configs import upgraded_config

FORMAT_VERSION = 3
CONFIG_FILE = "config.toml"

# TOML has no null, so the word "none" stands for it. The word itself gains a backslash in front.
_NONE = "none"
# The options of an environment that may be paths, and the folder in which a run keeps the files of any option.
_PATH_OPTIONS = ("track", AGAINST)
_KEPT_FILES = "tracks/"


def config_text(config: TrainConfig, without: Collection[str] = ()) -> str:
    """Return TOML text that `read_config` reads back as `config`, leaving out the dotted keys in `without`."""
    table = {key: _for_toml(value) for key, value in config.as_table(without).items()}
    try:
        return tomli_w.dumps({"format": FORMAT_VERSION, **table})
    except TypeError as error:
        raise InputError(f"settings must be plain data, so that a run can record them: {error}") from None


def _for_toml(value: object) -> object:
    if isinstance(value, dict):
        return {key: _for_toml(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_for_toml(item) for item in value]
    return _NONE if value is None else f"\\{value}" if _spells_none(value) else value


def _spells_none(value: object) -> bool:
    return isinstance(value, str) and value.lstrip("\\") == _NONE


def from_toml(value: object) -> object:
    """Return a value that was read from TOML, with None in place of each "none"."""
    if isinstance(value, dict):
        return {key: from_toml(item) for key, item in value.items()}
    if isinstance(value, list):
        return [from_toml(item) for item in value]
    return None if value == _NONE else str(value)[1:] if _spells_none(value) else value


def parse_config(text: str, source: object, folder: Path | None = None) -> TrainConfig:
    """Return the settings in TOML text. `source` is for messages. `folder` is the run folder that holds it."""
    try:
        written = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}") from None
    values = {key: from_toml(item) for key, item in written.items() if key != "format"}
    if written.get("format") in range(1, FORMAT_VERSION + 1):
        values = upgraded_config(values, written, folder)
    elif "format" in written:
        raise InputError(f"{source} has format {written['format']!r}, newer than this NeuroCar reads; upgrade NeuroCar")
    elif "agent" in written:  # a preset passes an agent's own values on as they stand
        values["agent"] = written["agent"]
    try:
        config = TrainConfig.parse(values)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    algo = FromFile(config.algo) if ":" in config.algo else config.algo
    return config.replaced(algo=algo, env=config.env.read_from_file(is_record="format" in written))


def read_config(path: PathLike) -> TrainConfig:
    """Read a preset or a run's config.toml, with its `[env]`.

    Tracks and champions that it names are found beside it. Nothing is imported: an algorithm, id or wrapper of the
    form `module:Name` is refused when it comes to be used, unless the caller has named it again by then.
    """
    path = Path(path)
    run_folder = path.parent if path.name == CONFIG_FILE else None
    config = parse_config(decode(read_bytes(path, limit_mb=64)), path, run_folder)

    def beside(name: str) -> str:
        return str(path.parent / name) if Path(name).suffix or (path.parent / name).exists() else name

    env = replace(config.env, options=_with_paths_from(path.parent, config.env.options))
    groups = [_with_paths_from(path.parent, group) for group in config.groups]
    return with_starts(config.replaced(env=env, groups=groups), beside)


def _with_paths_from(folder: Path, options: Options) -> Options:
    """Return an environment's options with each path pointing into `folder`, if its file is there.

    A track without a suffix, such as "oval", is a name and never a path. Write "./oval" for a file of that name.
    """

    def located(key: str, value: object) -> object:
        if isinstance(value, list):
            return [located(key, item) for item in value]
        if not isinstance(value, str):
            return value
        is_path = value.startswith(_KEPT_FILES) or (key in _PATH_OPTIONS and ("." in value or "/" in value))
        exists = os.path.exists if key == AGAINST else os.path.isfile  # an opponent may be a run folder
        return str(folder / value) if is_path and exists(folder / value) else value

    return {key: located(key, value) for key, value in options.items()}


def with_starts(config: TrainConfig, change: Callable[[str], str]) -> TrainConfig:
    """Return `config` with `change` applied to the path of each champion that a population starts from."""
    changes = [one.replaced(start_from=change(one.start_from)) if one.start_from else one for one in config.changes]
    return config.replaced(start_from=config.start_from and change(config.start_from), changes=changes)
