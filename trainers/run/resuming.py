"""What may differ between a stored run and the call that resumes it."""

import contextlib
from dataclasses import replace
from typing import NamedTuple

from neurocar_base.errors import InputError
from neurocar_base.naming import as_name
from neurocar_base.protocols import Options
from neurocar_base.settings import flattened
from trainers.environments.description import EnvDescription
from trainers.environments.for_run import RunEnvs
from trainers.environments.sources import short_id
from trainers.policies.champion import load_champion
from trainers.run.algorithm import find_algorithm
from trainers.run.config import BUDGETS, TrainConfig
from trainers.run.configure import configured

FREE_ON_RESUME = (*BUDGETS, "threads", "checkpoint_seconds", "stop_on_success")


class Resumed(NamedTuple):
    """How a stored run goes on."""

    config: TrainConfig
    live: Options  # the settings that change from here on


def resumed(stored: TrainConfig, preset: TrainConfig | None, settings: Options) -> Resumed:
    """Check a call against the run that it resumes. Only budgets, and what the viewer can adjust, may differ.

    Args:
        stored: the run's config.toml.
        preset: what the caller gave in its place, if anything.
        settings: the caller's settings, as nested tables.
    """
    given = flattened(settings)
    if given.keys() & set(BUDGETS):  # a larger budget is meant to be used
        settings = {"stop_on_success": False, **settings}
    base = preset or stored
    if "env.factory" in given:  # the function sets the options; they are compared below
        base = base.model_copy(update={"env": EnvDescription(wrappers=base.env.wrappers)})
    if as_name(settings.get("algo", base.algo)) != stored.algo:
        raise InputError(f"algo cannot change during a run: it is {stored.algo}")
    wanted = configured(base, settings)
    _check_same_envs(stored, wanted)
    own = configured(stored.model_copy(update={"algo": wanted.algo, "env": wanted.env}), {})
    live = _differences(own, wanted, given)
    adjustable = find_algorithm(wanted.algo).adjustable.values()
    if fixed := [key for key in live if key not in adjustable]:
        raise InputError(f"{fixed[0]} cannot change during a run")
    return Resumed(own.model_copy(update=wanted.model_dump(include=set(FREE_ON_RESUME))), live)


def _differences(own: TrainConfig, wanted: TrainConfig, given: Options) -> Options:
    """A key that the caller set is compared with its latest value, and any other with its first."""
    apart = (*FREE_ON_RESUME, "env", "groups", "changes", "start_from")
    first = flattened(own.as_table(apart))
    latest = dict(first)
    for change in own.changes:
        latest |= change.set
    now = flattened(wanted.as_table(apart))
    found = {key: now.get(key) for key in now | first if now.get(key) != (latest if key in given else first).get(key)}
    if not _same_start(own.start_from, wanted.start_from):
        found["start_from"] = wanted.start_from
    if wanted.changes and wanted.changes != own.changes:
        found["changes"] = wanted.changes
    return found


def _same_start(stored: str | None, wanted: str | None) -> bool:
    if stored is None or wanted is None or stored == wanted:
        return stored == wanted
    return load_champion(stored).network.equals(load_champion(wanted).network)


def _recorded(env: EnvDescription, groups: tuple[Options, ...]) -> tuple[EnvDescription, tuple[Options, ...]]:
    with contextlib.closing(RunEnvs(env, groups)) as envs:
        return envs.recorded()


def _check_same_envs(stored: TrainConfig, wanted: TrainConfig) -> None:
    """Files are compared by what they hold."""
    if (stored.env, stored.groups) == (wanted.env, wanted.groups):
        return
    env, groups = _recorded(wanted.env, wanted.groups)
    if short_id(stored.env.id or "") != short_id(env.id or ""):
        raise InputError(f"env.id cannot change during a run: it is {stored.env.id}")
    if (stored.env.wrappers, stored.env.factory) != (env.wrappers, env.factory):
        made_by = [*filter(None, [stored.env.factory]), *stored.env.wrappers]
        raise InputError(f"env.wrappers cannot change during a run: it has {', '.join(made_by) or 'none'}")
    if env.id is None:
        return
    own, own_groups = _recorded(replace(env, options=stored.env.options, wrappers=(), factory=None), stored.groups)
    was = own.defaults | own.options
    now = own.defaults | env.options
    for key in was | now:
        if was.get(key) != now.get(key):
            raise InputError(f"env.{key} cannot change during a run")
    if own_groups != groups:
        raise InputError("groups cannot change during a run")
