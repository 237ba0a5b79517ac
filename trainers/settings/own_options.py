"""The environment's options that a learner may set for its own training, and each algorithm's tuned values."""

import functools
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from neurocar_base.errors import OptionError
from neurocar_base.protocols import Options
from neurocar_base.settings import NotNegative, OrNone, Settings, flattened
from trainers.settings.config import TrainConfig

BudgetKind = Literal["seconds", "many_seconds", "steps", "pictures"]

_TUNED_FILE = Path(__file__).with_name("tuned.toml")
_MANY_SECONDS = 15  # a budget of this many seconds or more takes the "many_seconds" values


class LearnerSettings(Settings):
    """The options in every built-in algorithm's table. None leaves the environment's own value in place."""

    action_repeat: OrNone[Annotated[int, Field(ge=1)]] = None  # also used wherever its champions drive
    crash_penalty: OrNone[NotNegative] = None  # in training only
    stall_penalty: OrNone[NotNegative] = None  # in training only
    random_start: OrNone[bool] = None  # in training only


def own_options(config: TrainConfig, table: str | None) -> Options:
    """Return the environment's options that the algorithm's table sets for training."""
    return _stated(config, table or "").model_dump(exclude_none=True)


def _stated(config: TrainConfig, table: str) -> LearnerSettings:
    given = config.tables.get(table, {})
    return LearnerSettings.parse({key: given[key] for key in given.keys() & LearnerSettings.model_fields}, f"{table}.")


def check_own_options(config: TrainConfig, table: str | None) -> None:
    """Refuse an option in the algorithm's table if it would change the task that champions are scored on."""
    for key in own_options(config, table):
        if obstacle := _obstacle(config, key):
            raise OptionError(f"{table}.{key} cannot be set: {obstacle}", f"{table}.{key}")


def _obstacle(config: TrainConfig, key: str) -> str | None:
    """Return the reason why a learner may not set this option, or None if it may."""
    env = config.env
    if key not in env.traits.learner_options:
        return f"{env.name} has no such option"
    tables = [env.defaults | env.options, *config.groups]
    if any(key in table for table in tables):
        return f"the task sets {key} already"
    if not env.has_batch_engine and not env.wrappers and not env.factory:
        return f"{env.name} has no batch engine with these options; set env.{key} if it suits"
    if key == "action_repeat" and any("max_episode_steps" in table for table in tables):
        return "max_episode_steps counts actions, so episodes would grow longer; use env.time_limit"
    if not env.is_plain:
        return f"your own code around the environment would see other steps and rewards; set env.{key} if it may"
    return None


@functools.cache
def _all_tuned() -> dict[str, dict[BudgetKind, Options]]:
    return tomllib.loads(_TUNED_FILE.read_text(encoding="utf-8"))


def tuned_settings(config: TrainConfig, table: str | None) -> Options:
    """Return the tuned values for the algorithm and the kind of budget, by dotted keys. Only driving has any."""
    if table not in _all_tuned() or not config.env.traits.learner_options:
        return {}
    tuned = _for_the_budget(config, _all_tuned()[table])
    if config.start_from:  # the champion decides the network
        tuned = {key: value for key, value in tuned.items() if not key.startswith("network.")}
    tuned_repeat, gamma = tuned.get(f"{table}.action_repeat"), tuned.get(f"{table}.gamma")
    for key in LearnerSettings.model_fields:
        if _obstacle(config, key):
            tuned.pop(f"{table}.{key}", None)
    stated = _stated(config, table).model_dump(exclude_unset=True)
    own_repeat = stated.get("action_repeat", tuned.get(f"{table}.action_repeat"))
    repeat = own_repeat or config.env.options.get("action_repeat", 1)
    if isinstance(gamma, float) and isinstance(repeat, int) and isinstance(tuned_repeat, int):
        tuned[f"{table}.gamma"] = round(gamma ** (repeat / tuned_repeat), 4)  # the same horizon in seconds
    return tuned


def _for_the_budget(config: TrainConfig, kinds: dict[BudgetKind, Options]) -> Options:
    env = config.env
    if "pictures" in kinds and env.traits.shows_pictures(env.defaults | env.options):
        return flattened(kinds["pictures"])
    if not config.max_seconds or config.max_steps or not env.has_batch_engine:
        return flattened(kinds["steps"])
    longer = kinds.get("many_seconds", {}) if config.max_seconds >= _MANY_SECONDS else {}
    return flattened(kinds["seconds"]) | flattened(longer)
