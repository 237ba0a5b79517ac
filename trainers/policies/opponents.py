"""Loading the drivers that the option `against` names, and turning them back into champions for a run folder."""

import re
from dataclasses import replace
from pathlib import Path
from typing import cast

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.naming import FromFile, Live, as_name, load
from neurocar_base.protocols import CountsScenarios, Options
from neurocar_base.settings import plain_table
from neurocar_base.text import printable
from trainers.environments.description import EnvDescription
from trainers.environments.frozen import AGAINST, RULE_BASED, SELF, entries_in, network_in, network_text
from trainers.policies.champion import CHAMPION_FILE, About, Champion, champion_path, load_champion
from trainers.policies.policy import as_policy

_LONGEST_STEM = 60  # characters; well within what file systems allow


def names_code(name: PathLike) -> bool:
    """Return whether a driver's name has the form `module:name`, and no file has that name."""
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", str(name))) and not Path(name).exists()


def with_opponents_loaded(env: EnvDescription) -> EnvDescription:
    """Return `env` with each driver of `against` as plain data. They are all its opponents, unless it says how many."""
    entries = entries_in(env.options)
    if not entries:
        return env.without(AGAINST) if AGAINST in env.options else env
    if (count := env.traits.opponents_option) is None:
        raise InputError(f"against needs an environment with opponents, and {env.name} has none")
    if SELF in entries and _has_own_code(env):
        raise InputError("against='self' cannot be used with wrappers or a subclass, which opponents drive without")
    loaded = [_loaded(entry) for entry in entries]
    return replace(env, options={**env.options, count: env.options.get(count, len(entries)), AGAINST: loaded})


def _loaded(entry: object) -> object:
    if isinstance(entry, dict) or entry in (RULE_BASED, SELF):
        return entry
    if not isinstance(entry, str):
        return entry_of(entry)
    if isinstance(entry, Live) or names_code(entry):
        return entry_of(load(entry, "opponent", AGAINST), str(entry), code=entry)
    path, champion = champion_path(entry).resolve(), load_champion(entry)
    name = cast(Options, champion.about).get("name") or (path.parent.name if path.name == CHAMPION_FILE else path.stem)
    return entry_of(champion, printable(str(name)))


def entry_of(policy: object, name: str = "", env: EnvDescription | None = None, code: str = "") -> Options:
    """Return the entry of `against` for a champion or any other policy.

    Args:
        name: what standings and messages call it.
        env: the environment that it was made for. A champion knows its own; another policy senses as the learner does.
        code: the `module:name` that the user gave for it.
    """
    env = env or getattr(policy, "env", None)
    made_for = _made_for(env, name or "the champion") if isinstance(env, EnvDescription) else {}
    if isinstance(champion := getattr(policy, "champion", policy), Champion):
        return {"name": name or "champion", **made_for, "network": network_text(champion.network)}
    code = code or as_name(as_policy(policy, "an opponent"))
    return {"name": name or str(code), **made_for, "code": code}


def _has_own_code(env: EnvDescription) -> bool:
    """Return whether a wrapper or a subclass, which inherits no promises, may change what a policy sees."""
    return bool(env.wrappers) or CountsScenarios.scenario_count.__name__ not in vars(env.core_type)


def _made_for(env: EnvDescription, name: str) -> Options:
    """Return the id and the options of an opponent's own environment, without its place and its own opponents."""
    if env == EnvDescription():
        return {}
    is_buildable = not (env.factory or isinstance(env.id, FromFile))
    if is_buildable and env.traits.opponents_option is None:
        raise InputError(f"{name} cannot be an opponent: it was trained on {env.name}")
    if not is_buildable or _has_own_code(env):
        raise InputError(f"{name} cannot be an opponent: it needs a wrapper or other code round its environment")
    left_out = {AGAINST, env.traits.place_option, *env.traits.place_details}
    options = {key: value for key, value in sorted((env.defaults | env.options).items()) if key not in left_out}
    return {"id": env.id, "options": plain_table(options)}


def champion_in(entry: object) -> Champion | None:
    """Return the champion that an entry holds, if it holds one. Loading it gives the same entry again."""
    if not (isinstance(entry, dict) and "network" in entry):
        return None
    about = {"name": entry["name"], "env_id": entry.get("id"), "env_options": entry.get("options", {})}
    return Champion(network_in(entry["network"]), cast(About, about))


def file_stem(champion: Champion) -> str:
    """Return a safe name for the file of a champion that `champion_in` gave."""
    name = Path(str(cast(Options, champion.about)["name"])).name
    return "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in name)[:_LONGEST_STEM] or "-"
