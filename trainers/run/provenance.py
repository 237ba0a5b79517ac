"""What made a run, by content. A folder records it, and nothing is added to the folder under any other."""

import json
from typing import TypeAlias

from neurocar_base.digests import code_digest, digest
from neurocar_base.errors import InputError
from neurocar_base.protocols import CountsScenarios, Portable, cores_of, promises
from neurocar_base.settings import flattened
from trainers.environments.for_run import RunEnvs
from trainers.environments.sources import short_id
from trainers.policies.champion import Champion, load_champion
from trainers.run.learner import Algorithm
from trainers.settings.config import BUDGETS, Change, TrainConfig

# Each fact by its dotted key, as JSON or as the digest of that.
Provenance: TypeAlias = dict[str, str]

# These decide where a run stops and how it is carried out, but not what any generation gives.
FREE_ON_RESUME = (*BUDGETS, "threads", "checkpoint_seconds", "tensorboard", "stop_on_success")
_LONGEST_SHOWN = 60


def provenance(config: TrainConfig, envs: RunEnvs, algorithm: Algorithm) -> Provenance:
    """The settings that decide results, with the content of each track, champion and piece of a user's task."""
    env, groups = envs.recorded()
    facts = flattened(config.as_table([*FREE_ON_RESUME, *algorithm.unused, "env", "groups", "changes"]))
    facts["start_from"] = network_digest(config.start_from)
    facts["network.recurrent"] = facts.get("network.recurrent") or None
    facts["groups"] = groups
    table = {**(envs.env.defaults if env.id else {}), **env.table, "id": env.id and short_id(env.id)}
    facts |= {f"env.{key}": value for key, value in table.items()}
    facts |= {f"the code of {name}": code_digest(code) for name, code in envs.env.code().items()}
    return {key: fact(value) for key, value in facts.items() if value is not None}


def fact(value: object) -> str:
    """A value as a `Provenance` holds it."""
    text = json.dumps(value, sort_keys=True, default=lambda other: type(other).__qualname__)
    return text if len(text) <= _LONGEST_SHOWN else f"content {digest(text)}"


def network_digest(champion: str | None) -> str | None:
    """Of the network in a champion file."""
    return champion and digest(load_champion(champion).network.to_data())


def changes_digest(changes: list[Change]) -> str:
    """Of changes to a run, with each champion that they start from."""
    return digest([{**change.model_dump(), "start_from": network_digest(change.start_from)} for change in changes])


def difference(was: Provenance, now: Provenance) -> str | None:
    """The first fact that differs, in words."""
    for key in was | now:
        if was.get(key) != now.get(key):
            return f"{key} was {was.get(key, 'not set')}, and is now {now.get(key, 'not set')}"
    return None


def check_against_champion(config: TrainConfig, envs: RunEnvs, champion: Champion) -> None:
    """For a folder of format 1, whose champion is its only record of what was really built."""
    core, env = cores_of(envs.sample)[0], envs.recorded()[0]
    was: dict[str, object] = {"algo": champion.about.get("algo"), "id": champion.env.id and short_id(champion.env.id)}
    now: dict[str, object] = {"algo": config.algo, "id": env.id and short_id(env.id)}
    if promises(envs.sample, CountsScenarios.scenario_count) and isinstance(core, Portable):
        was |= champion.env.options
        # An option that was taken from the champion is the champion's, however it would be written today.
        taken = {key: was[key] for key, value in config.env.options.items() if key in was and value == was[key]}
        now |= core.portable_options() | taken
    elif not isinstance(core, Portable):
        was |= champion.env.options
        now |= {**envs.env.defaults, **env.options}
    found = difference(*({key: fact(value) for key, value in table.items()} for table in (was, now)))
    if found or env.wrappers:
        raise InputError(f"these are not the settings that made its champion: {found or 'it had no wrappers'}")
