"""Reading a comparison's results of format 1, which name their track by its path."""

import contextlib
from dataclasses import replace
from pathlib import Path

from neurocar.comparison.plan import Plan, Recipe, facts_of, task_of
from neurocar_base.digests import digest
from neurocar_base.protocols import cores_of
from neurocar_env.envs.base import Driving
from neurocar_env.sim.roads import time_limit_on
from trainers import EnvDescription, RunFolder, configured, find_algorithm
from trainers.archive import State
from trainers.environments.for_run import RunEnvs
from trainers.environments.sources import short_id
from trainers.settings.config_file import parse_config


def upgraded_result(folder: Path, stored: State, plan: Plan) -> State:
    """With the task and recipe that its run folder shows, by content."""
    run = RunFolder(folder)
    config = run.read_config() if run.config_file.exists() else parse_config(stored["settings"]["config"], folder)[0]
    # What the present call names may be imported. An algorithm that it does not name only has its task checked.
    named = next((name for name in plan.recipes if name == config.algo), None)
    algo = named or ("ga" if ":" in config.algo else config.algo)
    env = config.env
    if short_id(env.id or "") == short_id(plan.shared.env.id or ""):
        env = replace(env, id=plan.shared.env.id)
    if "track" in env.options and "track" in plan.shared.env.options:
        # Read today, a file is adapted where its road needs that. Where it does not, the task is the same.
        reread = replace(env, options={**env.options, "track": plan.shared.env.options["track"]})
        env = reread if _roads(reread) == _roads(env) else env
    config = configured(config.model_copy(update={"algo": algo, "env": env}), {}, tuned=False)
    with contextlib.closing(RunEnvs(config.env, config.groups)) as envs:
        facts = facts_of(config, envs, stored["settings"]["episodes"])
    task = task_of(facts)
    for key in config.env.traits.discrete_actions if find_algorithm(algo).needs_discrete_actions else ():
        del task[f"env.{key}"]  # the algorithm's choice, not the task's
        task |= {name: value for name, value in plan.task.items() if name == f"env.{key}"}
    return {**stored, "task": task, "recipe": Recipe(digest(facts), plan.recipes[named].code if named else None)}


def _roads(env: EnvDescription) -> object:
    with contextlib.closing(RunEnvs(env, ())) as envs:
        core = cores_of(envs.sample)[0]
        if not isinstance(core, Driving):
            return env.options["track"]
        return [(track, track.walls.tobytes(), time_limit_on(track, core.config)) for track in core.tracks]
