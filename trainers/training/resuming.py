"""What may differ between a stored run and the call that resumes it."""

import contextlib
from dataclasses import replace
from typing import NamedTuple

from neurocar_base.errors import InputError
from neurocar_base.naming import as_name
from neurocar_base.protocols import Options
from neurocar_base.settings import flattened
from trainers.archive import State
from trainers.environments.description import EnvDescription
from trainers.environments.frozen import AGAINST
from trainers.environments.sources import short_id
from trainers.evaluation.run_envs import RunEnvs
from trainers.policies.champion import Champion, load_champion
from trainers.policies.opponents import with_opponents_loaded
from trainers.run.folder import RunFolder
from trainers.run.metrics import Metrics
from trainers.run.provenance import FREE_ON_RESUME, Provenance, difference
from trainers.settings.config import BUDGETS, TrainConfig
from trainers.settings.layers import Layer, Source
from trainers.training.algorithms import find_algorithm
from trainers.training.resolving import configured, resolve

PUT_IT_BACK = "put that back, or breed a new run from its champion with --start-from"
_MOVE_AWAY = "move it away, and resuming writes the run's own again"


class Resumed(NamedTuple):
    """The settings with which a stored run goes on."""

    config: TrainConfig
    as_stored: TrainConfig  # the same, with the budget that it had
    live: Options  # the settings that change from here on

    @property
    def has_new_budget(self) -> bool:
        """Whether the run goes on with another budget than it had."""
        return self.config.model_dump(include=set(BUDGETS)) != self.as_stored.model_dump(include=set(BUDGETS))


def resumed(stored: TrainConfig, preset: TrainConfig | None, settings: Options) -> Resumed:
    """Check a call against the run that it resumes. Only budgets, and what the viewer can adjust, may differ.

    Args:
        stored: the run's config.toml.
        preset: what the caller gave in its place, if anything.
        settings: the caller's settings, as nested tables.
    """
    given = flattened(settings)
    # Opponents that are named again stand in for the stored ones. The checkpoint then tells whether they are the same.
    again = {AGAINST: given[f"env.{AGAINST}"]} if f"env.{AGAINST}" in given else {}
    stored = stored.replaced(env=with_opponents_loaded(replace(stored.env, options=stored.env.options | again)))
    layers = []
    if given.keys() & set(BUDGETS):  # a larger budget is meant to be used
        layers.append(Layer(Source.IMPOSED, {"stop_on_success": False}, "resuming"))
    base = preset or stored
    if "env.factory" in given:  # the function sets the options; they are compared below
        base = base.replaced(env=EnvDescription(wrappers=base.env.wrappers))
    if (algo := as_name(settings.get("algo", base.algo))) != stored.algo:
        raise InputError(f"algo cannot change during a run: it is {stored.algo}")
    algorithm = find_algorithm(algo)
    if not algorithm.has_population:  # what the caller leaves open stays as it was chosen for the first budget
        layers.append(Layer(Source.COMMAND_DEFAULT, stored.tables, "the stored run"))
    wanted = resolve(base, settings, tuned=False, more=layers, preset_name="the stored run").config
    _check_same_envs(stored, wanted)
    named = replace(wanted.env, options=wanted.env.options if wanted.env.factory else stored.env.options)
    own = configured(stored.replaced(algo=wanted.algo, env=named), {}, tuned=False)
    live = _differences(own, wanted, given)
    adjustable = algorithm.adjustable.values()
    if fixed := [key for key in live if key not in adjustable]:
        raise InputError(f"{fixed[0]} cannot change during a run")
    return Resumed(own.replaced(**wanted.model_dump(include=set(FREE_ON_RESUME))), own, live)


def _differences(own: TrainConfig, wanted: TrainConfig, given: Options) -> Options:
    """A key that the caller set is compared with its latest value, and any other with its first."""
    apart = (*FREE_ON_RESUME, "env", "groups", "changes", "pace", "start_from")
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
    """Refuse other environments than the stored ones. Files are compared by what they hold."""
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
    # An empty table changes nothing.
    was, now = ({key: item for key, item in (own.defaults | one.options).items() if item != {}} for one in (own, env))
    for key in was | now:
        if key not in was or key not in now or was[key] != now[key]:  # None is a value: `laps=None` has no end
            raise InputError(f"env.{key} cannot change during a run")
    if own_groups != groups:
        raise InputError("groups cannot change during a run")


def stored_champion(folder: RunFolder, state: State | None) -> Champion | None:
    """Return the champion of a folder that is to be resumed. Refuse a folder with results but no checkpoint."""
    if state is None and not folder.can_resume():
        raise InputError(
            f"{folder.path} has no checkpoint.npz, so it cannot be resumed; breed from its champion with "
            "--start-from, or repeat it with --preset and its config.toml"
        )
    try:
        return folder.read_champion() if folder.champion_file.exists() else None
    except InputError as error:
        raise InputError(f"{error}; {_MOVE_AWAY}") from None


def check_same_run(state: State, champion: Champion | None, made_by: Provenance) -> None:
    """Refuse a checkpoint that other settings made, or a champion that another run chose."""
    if found := difference(dict(state["made_by"]), made_by):
        raise InputError(f"{found}; {PUT_IT_BACK}")
    if champion and champion.about.get("run", state["run"]) != state["run"]:
        raise InputError(f"its champion.npz comes from another run; {_MOVE_AWAY}")


def check_budget(run: Resumed, history: list[Metrics], champion: Champion | None) -> None:
    """Refuse a new budget that is less than what has been spent, since config.toml would not repeat the run."""
    last = history[-1] if history else None
    spent = {
        "generations": max(len(history), champion.about.get("generation", 0) if champion else 0),
        "max_steps": last.env_steps if last else 0,
        "max_seconds": last.seconds if last else 0,
    }
    wanted, stored = (config.model_dump(include=set(BUDGETS)) for config in (run.config, run.as_stored))
    for key, budget in wanted.items():
        if budget not in (None, stored[key]) and budget < spent[key]:
            raise InputError(f"{key} is a total, so it cannot be {budget:,}: the run has reached {spent[key]:,.10g}")
