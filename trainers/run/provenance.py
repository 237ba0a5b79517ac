"""The facts that decide a run's results. A run folder records them, and is resumed only with the same facts."""

import json
from collections.abc import Sequence
from typing import TypeAlias

from neurocar_base.digests import digest
from neurocar_base.settings import flattened
from trainers.environments.sources import short_id
from trainers.evaluation.run_envs import RunEnvs
from trainers.policies.champion import load_champion
from trainers.run.learner import Algorithm
from trainers.settings.config import BUDGETS, Change, TrainConfig

# Each fact by its dotted key, as JSON or as the digest of that.
Provenance: TypeAlias = dict[str, str]

# These decide where a run stops and how it is carried out, but not what any generation gives.
FREE_ON_RESUME = (*BUDGETS, "threads", "checkpoint_seconds", "tensorboard", "stop_on_success")
_LONGEST_SHOWN = 60  # characters; a longer fact is held as its digest


def provenance(config: TrainConfig, envs: RunEnvs, algorithm: Algorithm) -> Provenance:
    """Return the settings that decide results, with the content of each track and starting champion."""
    env, groups = envs.recorded()
    facts = flattened(config.as_table([*FREE_ON_RESUME, *algorithm.unused, "env", "groups", "changes", "pace"]))
    facts["start_from"] = network_digest(config.start_from)
    facts["network.recurrent"] = facts.get("network.recurrent") or None
    facts["groups"] = groups
    table = {**(envs.env.defaults if env.id else {}), **env.table, "id": env.id and short_id(env.id)}
    facts |= {f"env.{key}": value for key, value in table.items()}
    given = {f"env.{key}" for key in env.options}  # these count even if they are None, which need not be their default
    return {key: fact(value) for key, value in facts.items() if value is not None or key in given}


def fact(value: object) -> str:
    """Return a value as a `Provenance` holds it."""
    text = json.dumps(value, sort_keys=True, default=lambda other: type(other).__qualname__)
    return text if len(text) <= _LONGEST_SHOWN else f"content {digest(text)}"


def network_digest(champion: str | None) -> str | None:
    """Return the digest of the network in a champion file, or None for no file."""
    return champion and digest(load_champion(champion).network.to_data())


def changes_digest(changes: Sequence[Change]) -> str:
    """Return the digest of changes to a run, with each champion that they start from."""
    return digest([{**change.model_dump(), "start_from": network_digest(change.start_from)} for change in changes])


def difference(was: Provenance, now: Provenance) -> str | None:
    """Describe the first fact that differs, or return None if all agree."""
    for key in was | now:
        if was.get(key) != now.get(key):
            return f"{key} was {was.get(key, 'not set')}, and is now {now.get(key, 'not set')}"
    return None
