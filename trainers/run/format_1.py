"""Reading the run folders of format 1, whose config.toml does not say everything."""

from dataclasses import replace
from pathlib import Path

from trainers.policies.champion import CHAMPION_FILE, load_champion
from trainers.run.config import TrainConfig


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
