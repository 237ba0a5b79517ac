"""Converting the files of comparisons of earlier formats. No other module knows what they held.

Format 1 has only results, which name their track by its path. Format 2 holds digests of the source of users' code.
"""

import contextlib
import logging
from dataclasses import asdict, replace

from neurocar.comparison.entries import Entry, tested
from neurocar.comparison.plan import Method, Plan, facts_of, task_of
from neurocar.comparison.yardsticks import task_for
from neurocar_base.digests import digest
from neurocar_base.protocols import cores_of
from neurocar_env.envs.base import Driving
from neurocar_env.sim.roads import time_limit_on
from trainers import EnvDescription, RunFolder, configured, find_algorithm
from trainers.archive import State
from trainers.environments.sources import short_id
from trainers.evaluation.run_envs import RunEnvs
from trainers.run.old_checkpoints import CODE_FACT, check_score, has_other_episodes, upgraded_facts, without_code
from trainers.run.provenance import difference
from trainers.settings.config_file import parse_config

FORMAT_VERSION = 3
_STALE = " (on earlier test scenarios)"


def method_of(results: list[State]) -> Method:
    """Return the method by which a folder with these results is carried on."""
    if any(result["format"] == 1 for result in results):
        return Method(seeds=5, seconds=20.0, is_tuned=False, has_former_defaults=True)
    return Method(has_former_defaults=any(result["format"] == 2 for result in results))


def upgraded_record(stored: State, plan: Plan) -> State:
    """Return the content of a comparison.json of any format, as the present format has it."""
    if stored["format"] == FORMAT_VERSION:
        return stored
    note = _STALE if has_other_episodes(stored["task"]) else ""
    return {
        "task": upgraded_facts(without_code(stored["task"]), plan.shared.env, plan.shared.groups),
        "probes": {},
        "revisions": {name: [code, None] for name, (_, code) in stored["recipes"].items()},
        "drivers": {name: {**entry, "algo": name + note} for name, entry in stored["drivers"].items()},
    }


def upgraded_result(stored: State, run: RunFolder, plan: Plan) -> State:
    """Return the content of a result.json of any format, as the present format has it."""
    if stored["format"] == FORMAT_VERSION:
        return stored
    if stored["format"] == 1:
        stored = _from_format_1(stored, run, plan)
    task, entry = without_code(stored["task"]), Entry(**stored["entry"])
    settings, code = stored["recipe"]
    code_facts = {key: value for key, value in stored["task"].items() if key.startswith(CODE_FACT)}
    former, task = task, upgraded_facts(task, plan.shared.env, plan.shared.groups)
    if facts := plan.facts.get(entry.algo):
        as_stored = {key: former.get(key) if former.get(key) != task.get(key) else facts[key] for key in facts}
        if settings == digest({key: value for key, value in as_stored.items() if value} | code_facts):
            settings = digest(facts)
    if not difference(task, plan.task) and (has_other_episodes(task) or code_facts):
        entry = _tested_again(entry, run, plan) if has_other_episodes(task) else _checked(entry, run, plan)
    return {"task": task, "settings": settings, "revision": code, "entry": asdict(entry)}


def _tested_again(entry: Entry, run: RunFolder, plan: Plan) -> Entry:
    if not run.champion_file.is_file():
        logging.getLogger("neurocar").warning(f"{run.path} has no champion, so its results stay those{_STALE}.")
        return entry
    champion = run.read_champion()
    with contextlib.closing(task_for(champion.env, plan.test_env).single("test")) as env:
        return tested(entry, champion, env, plan.episodes)


def _checked(entry: Entry, run: RunFolder, plan: Plan) -> Entry:
    """Refuse a task on which the run's champion no longer earns its score."""
    if run.champion_file.is_file():
        champion = run.read_champion()
        with contextlib.closing(RunEnvs(task_for(champion.env, plan.test_env), ())) as envs:
            check_score(champion, envs)
    return entry


def _from_format_1(stored: State, run: RunFolder, plan: Plan) -> State:
    """Work out the task and the settings from the run folder."""
    config = run.read_config() if run.config_file.exists() else parse_config(stored["settings"]["config"], run.path)
    # What the present call names may be imported. An algorithm that it does not name only has its task checked.
    algo = next((name for name in plan.facts if name == config.algo), "ga" if ":" in config.algo else config.algo)
    env = config.env
    if short_id(env.id or "") == short_id(plan.shared.env.id or ""):
        env = replace(env, id=plan.shared.env.id)
    if "track" in env.options and "track" in plan.shared.env.options:
        # Read today, a file is adapted where its road needs that. Where it does not, the task is the same.
        reread = replace(env, options={**env.options, "track": plan.shared.env.options["track"]})
        env = reread if _roads(reread) == _roads(env) else env
    config = configured(config.replaced(algo=algo, env=env), {}, tuned=False)
    with contextlib.closing(RunEnvs(config.env, config.groups)) as envs:
        facts = facts_of(config, envs, stored["settings"]["episodes"])
    task = task_of(facts)
    for key in config.env.traits.discrete_actions if find_algorithm(algo).needs_discrete_actions else ():
        del task[f"env.{key}"]  # the algorithm's choice, not the task's
        task |= {name: value for name, value in plan.task.items() if name == f"env.{key}"}
    return {**stored, "task": task, "recipe": (digest(facts), None)}


def _roads(env: EnvDescription) -> object:
    with contextlib.closing(RunEnvs(env, ())) as envs:
        core = cores_of(envs.sample)[0]
        if not isinstance(core, Driving):
            return env.options["track"]
        return [(track, track.walls.tobytes(), time_limit_on(track, core.config)) for track in core.tracks]
