"""Converting checkpoints of earlier formats. No other module knows what they held.

Format 1 does not record what made the run. Format 2 records digests of the source of users' code, and no probes.
"""

import contextlib
import math
from collections.abc import Sequence

from neurocar_base.digests import digest
from neurocar_base.errors import InputError
from neurocar_base.protocols import CountsScenarios, Options, Portable, cores_of, promises
from trainers.archive import FORMATS, State
from trainers.environments.description import EnvDescription
from trainers.environments.old_options import former_defaults, former_spellings
from trainers.environments.sources import short_id
from trainers.evaluation.run_envs import RunEnvs
from trainers.policies.champion import Champion
from trainers.policies.networks import networks_from_data
from trainers.policies.old_champions import tagged, upgraded_about
from trainers.run.budget import Budget
from trainers.run.metrics import Metrics
from trainers.run.probes import TaskChanged
from trainers.run.provenance import Provenance, changes_digest, difference, fact
from trainers.run.selection import Validator
from trainers.settings.config import TrainConfig

CODE_FACT = "the code of "  # how the key of a digest of source code begins

# Fixes made since format 2 change the held-out episodes of tasks with these options.
_OPTIONS_OF_FIXED_TASKS = {"env.pool_size", "env.cars", "env.opponents"}
_SCORE_TOLERANCE = 1e-3  # relative
_CMA_NAMES = {
    "_mean": "mean",
    "_sigma": "sigma",
    "_C": "covariance",
    "_D": "scales",
    "_B": "axes",
    "_pc": "covariance_path",
    "_p_sigma": "sigma_path",
    "_g": "updates",
}


def upgraded_checkpoint(
    state: State, champion: Champion | None, config: TrainConfig, envs: RunEnvs, made_by: Provenance
) -> tuple[State, Champion | None]:
    """Return a checkpoint of any format as the present format has it, and the folder's champion to go with it.

    Args:
        state: the checkpoint's content.
        champion: the folder's champion, if it has one.
        config: the run's settings, with the budget that it had.
        envs: the run's environments.
        made_by: the provenance of the call that resumes the run.

    Raises:
        InputError: the settings or the task are not those that made the run.
    """
    if state["format"] == FORMATS["checkpoint"]:
        return state, champion
    if state["format"] == 1:
        if champion:
            _check_against_champion(config, envs, champion)
        state = {**_from_format_1(state, config), "made_by": made_by}
    facts = without_code(state["made_by"])
    has_own_code = facts != state["made_by"]
    facts = upgraded_facts(facts, *envs.recorded())
    state["contenders"] = [{**data, "about": upgraded_about(data["about"])} for data in state["contenders"]]
    state = {**state, **_pace_of(state, config), "made_by": facts, "run": digest(state["made_by"]), "probes": {}}
    if "optimiser" in state["learner"]:
        state["learner"]["optimiser"] = _upgraded_optimiser(state["learner"]["optimiser"])
    if difference(facts, made_by) or (champion and champion.about.get("run", state["run"]) != state["run"]):
        return state, champion  # the caller refuses it
    contenders = [Champion(networks_from_data(data["network"]), data["about"]) for data in state["contenders"]]
    if has_other_episodes(facts):
        contenders = sorted(
            (_scored_again(one, config, envs) for one in contenders), key=lambda one: -one.about["score"]
        )
        state["contenders"] = [{"network": one.network.to_data(), "about": one.about} for one in contenders]
        if champion:
            champion = _scored_again(champion, config, envs)
            champion.about.pop("run", None)  # so that it is set aside, not replaced
    elif has_own_code and contenders:
        check_score(contenders[0], envs)
    return state, champion


def without_code(facts: Provenance) -> Provenance:
    """Return facts of format 2 without their digests of source code."""
    return {key: value for key, value in facts.items() if not key.startswith(CODE_FACT)}


def upgraded_facts(facts: Provenance, env: EnvDescription, groups: Sequence[Options]) -> Provenance:
    """Return facts of format 2 with these options, where they only add the defaults that it relied on."""
    defaults = former_defaults(env.id, env.options)
    for group in groups:
        defaults |= former_defaults(env.id, env.options, group)
    # That format left out the options that were None.
    upgraded = {f"env.{key}": fact(None) for key, value in env.options.items() if value is None} | facts
    for options, *former_groups in former_spellings([env.options, *groups], defaults):
        for key, value in env.options.items():
            if facts.get(f"env.{key}") == (fact(options[key]) if key in options else None) and value is not None:
                upgraded[f"env.{key}"] = fact(value)
        if facts.get("groups") == fact(former_groups):
            upgraded["groups"] = fact(groups)
    return upgraded


def has_other_episodes(facts: Provenance) -> bool:
    """Return whether scores that formats 1 and 2 stored for this task may be of other episodes than today's."""
    return bool(facts.keys() & _OPTIONS_OF_FIXED_TASKS)


def check_score(champion: Champion, envs: RunEnvs) -> None:
    """In place of probes, raise `TaskChanged` if a champion no longer earns its validation score.

    A task that is random, or that remembers earlier episodes, cannot be judged so, and passes.
    """
    champion.check_fits(envs.sample)
    with contextlib.closing(Validator(envs, len(champion.about["seeds"]))) as validator:
        first, second = (validator.results(champion.network)[0]["score"] for _ in range(2))
    stored = champion.about["score"]
    if first == second and not math.isclose(first, stored, rel_tol=_SCORE_TOLERANCE):
        raise TaskChanged(f"the champion scored {stored:.6g} in validation, and now {first:.6g}")


def _scored_again(champion: Champion, config: TrainConfig, envs: RunEnvs) -> Champion:
    with contextlib.closing(Validator(envs, config.evaluation.validation_scenarios)) as validator:
        about = champion.about.copy()
        about.update({**validator.results(champion.network)[0], "seeds": validator.seeds.tolist()})
    about.pop("confirmed", None)
    return Champion(champion.network, about)


def _from_format_1(state: State, config: TrainConfig) -> State:
    learner = state["learner"]
    if "optimiser" in learner:
        population = learner["optimiser"]["population"]
        population["networks"] = tagged(population["networks"])
        learner |= {"unvalidated": None, "changes": changes_digest(config.changes[: learner["applied"]])}
    contenders = [{**data, "network": tagged(data["network"])} for data in state["contenders"]]
    return {**state, "contenders": contenders, "losses": []}


def _upgraded_optimiser(state: State) -> State:
    """CMA-ES stored the fields of the `cmaes` library. The diagonal form had no axes."""
    search = state.get("search")
    if isinstance(search, dict) and "_mean" in search:
        return {**state, "search": {new: search.get(old) for old, new in _CMA_NAMES.items()}}
    return state


def _pace_of(state: State, config: TrainConfig) -> State:
    """Work out from the metrics how the budget stood at each validation."""
    budget = Budget(config.max_steps, config.max_seconds, config.generations, config.evaluation.validations or 0)
    mark = -1
    for row in map(Metrics.of, state["history"]):
        budget.generations, budget.env_steps, budget.banked_seconds = row.generation - 1, row.env_steps, row.seconds
        mark = budget.mark_at(budget.share_spent)
    return {"readings": budget.readings, "last_mark": mark, "validated_at": budget.env_steps}


def _check_against_champion(config: TrainConfig, envs: RunEnvs, champion: Champion) -> None:
    """In format 1, the champion is the only record of the environment that was really built."""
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
