"""Reading the run folders of format 1, whose config.toml does not say everything."""

from dataclasses import replace
from pathlib import Path

from trainers.policies.champion import CHAMPION_FILE, load_champion
from trainers.settings.config import TrainConfig

_ADDED_TO_ALL = ("action_repeat", "crash_penalty", "stall_penalty", "random_start")
_ADDED_TO_RL = (*_ADDED_TO_ALL, "activation", "final_learning_rate")
_ADDED = dict.fromkeys(("ga", "es", "cma", "neat"), _ADDED_TO_ALL) | dict.fromkeys(("ppo", "sac", "dqn"), _ADDED_TO_RL)


def with_later_settings(config: TrainConfig) -> TrainConfig:
    """A stored run did without the settings that its file lacks, so no tuned value may stand in for them."""
    tables = {name: dict.fromkeys(_ADDED.get(name, ())) | table for name, table in config.tables.items()}
    return config.model_copy(update={"tables": tables})


def upgraded_run(config: TrainConfig, folder: Path) -> TrainConfig:
    """Take what the config lacks from the run's champion, which records the environment that was really built."""
    if not (folder / CHAMPION_FILE).is_file():
        return config
    built = load_champion(folder / CHAMPION_FILE).env
    if config.env.id is None:  # a run from Python, which recorded `env` and `groups` without applying them
        return config.model_copy(update={"env": built, "groups": ()})
    # Its tracks are copies of the user's files, which a later reader may take for another road.
    named = config.env.options.get("track")
    is_copy = any(str(entry).startswith("tracks/") for entry in (named if isinstance(named, list) else [named]))
    if not (is_copy and "track" in built.options):
        return config
    options = {**config.env.options, "track": built.options["track"]}
    return config.model_copy(update={"env": replace(config.env, options=options)})
