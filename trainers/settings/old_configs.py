"""Converting the config.toml of earlier formats. No other module knows what they held."""

from pathlib import Path

from trainers.archive import State
from trainers.environments.old_options import upgraded_options
from trainers.policies.champion import CHAMPION_FILE, load_champion

_ADDED_TO_ALL = ("action_repeat", "crash_penalty", "stall_penalty", "random_start")
_ADDED_TO_RL = (*_ADDED_TO_ALL, "activation", "final_learning_rate")
_ADDED_IN_FORMAT_2 = {
    **dict.fromkeys(("ga", "es", "cma", "neat"), _ADDED_TO_ALL),
    **dict.fromkeys(("ppo", "sac", "dqn"), _ADDED_TO_RL),
}


def upgraded_config(values: State, as_written: State, folder: Path | None) -> State:
    """Return the settings of a stored run of any format, as the present format has them.

    Args:
        values: the file's settings, with None for each "none".
        as_written: the same as TOML gave them, with their `format`.
        folder: the run folder, if the file is still in it.
    """
    if as_written["format"] == 1:
        values = _from_format_1(values, as_written, folder)
    return _with_former_defaults(values) if as_written["format"] <= 2 else values


def _with_former_defaults(values: State) -> State:
    env, groups = values.get("env"), values.get("groups", [])
    if not (isinstance(env, dict) and isinstance(groups, list) and all(isinstance(one, dict) for one in groups)):
        return values  # validation says what is wrong
    env = upgraded_options(env.get("id"), env)
    upgraded = [upgraded_options(env.get("id"), group, over=env) for group in groups]
    return {**values, "env": env} | ({"groups": upgraded} if groups else {})


def _from_format_1(values: State, as_written: State, folder: Path | None) -> State:
    values = dict(values)
    if "agent" in as_written:  # "none" had no meaning there
        values["agent"] = as_written["agent"]
    for name, added in _ADDED_IN_FORMAT_2.items():
        if isinstance(values.get(name), dict):  # the run did without these, so no tuned value may stand in for them
            values[name] = dict.fromkeys(added) | values[name]
    if folder is None or not (folder / CHAMPION_FILE).is_file() or not isinstance(env := values.get("env", {}), dict):
        return values
    built = load_champion(folder / CHAMPION_FILE).env
    if env.get("id") is None:  # a run from Python, which recorded `env` and `groups` without applying them
        return {**values, "env": built.table, "groups": []}
    # Its tracks are copies of the user's files, which a later reader may take for another road.
    tracks = env["track"] if isinstance(env.get("track"), list) else [env.get("track")]
    if "track" in built.options and any(str(track).startswith("tracks/") for track in tracks):
        values["env"] = {**env, "track": built.options["track"]}
    return values
