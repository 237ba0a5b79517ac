"""Finding the driver that the user means, and the environment that it drives in."""

import contextlib
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias, cast

import neurocar_env
from neurocar.experiments import EnvChoice, TrackLike, Wrappers, driving_core
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.naming import as_name, load
from neurocar_base.protocols import Action, Observation, Options, Policy, Resets, SingleEnv
from neurocar_base.text import printable
from trainers import Champion, EnvDescription, Result, RunFolder, Trained, as_policy, load_champion
from trainers.environments.description import EnvLike, wrapper_names
from trainers.environments.frozen import RULE_BASED as RULE_BASED
from trainers.environments.frozen import SELF
from trainers.environments.labels import spaces_of
from trainers.policies.champion import CHAMPION_FILE, champion_path
from trainers.policies.opponents import entry_of
from trainers.policies.opponents import names_code as names_code
from trainers.policies.policy import Predicts
from trainers.settings.layers import Source, Stack

_MOST_OF_HALL = 10  # the drivers in a race of one run's champions
_HALL_SAMPLES = 30  # the steps in which a hall of fame is searched for different champions
_DEFAULT_FIELD = ("racer", "generalist")

DriverLike: TypeAlias = "PathLike | Result | Policy | Predicts | Driver"

_log = logging.getLogger("neurocar")


@dataclass(frozen=True)
class Driver:
    """A policy with its name and its environment. Calling it calls the policy.

    Attributes:
        name: what standings and tables call it.
        env: the environment that it drives in.
        policy: None for the rule-based driver, which is made for each environment.
    """

    name: str
    env: EnvDescription
    policy: Policy | None

    @property
    def champion(self) -> Champion | None:
        """The policy if it is a trained network, and otherwise None."""
        return self.policy if isinstance(self.policy, Champion) else None

    def __call__(self, observation: Observation) -> Action:
        if self.policy is None:
            raise InputError("the rule-based driver reads the car's position; get it from driver.policy_for(env)")
        return self.policy(observation)

    def reset(self) -> None:
        """Tell a policy with a memory that an episode begins."""
        if isinstance(self.policy, Resets):
            self.policy.reset()

    def policy_for(self, env: SingleEnv) -> Policy:
        """Return the policy that drives `env`, or raise an InputError that says why this driver cannot."""
        if isinstance(self.policy, Trained):
            self.policy.check_fits(env)
        if self.policy is not None:
            return self.policy
        if not suits_rule_based(env):
            raise InputError("the rule-based driver needs one of NeuroCar's environments, with its own actions")
        return neurocar_env.RuleBasedDriver(env)


def suits_rule_based(env: SingleEnv) -> bool:
    """Return whether the rule-based driver can drive `env`: it has a car, and no wrapper changes its actions."""
    return driving_core(env) is not None and spaces_of(env)[1] == spaces_of(env.unwrapped)[1]


def load_driver(
    driver: DriverLike,
    *,
    env: "EnvLike | None" = None,
    preset: PathLike | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    settings: Options | None = None,
) -> Driver:
    """Find a driver. The result is a callable from an observation to an action. No file is ever unpickled.

    Args:
        driver: a run folder; a champion file; a shipped name; "rule-based"; what `train` returned; any policy, that
            is a callable with an optional `reset`, or a model with `predict`; or `module:name` of one.
        env: an id, or a function that makes the environment. A champion's default is the one that it was trained in,
            and a policy's is the figure-eight.
        preset: take the environment from this preset.
        track: a built-in track, a file or a `Track`.
        wrapper: one or a list. Those of a stored champion must be given again.
        settings: the environment's options, such as `{"env.laps": 2}`.
    """
    choice = EnvChoice(env=env, preset=preset, track=track, wrapper=wrapper, settings=settings)
    found = identified(driver)
    stack = _stack_for(found, choice)
    with stack.naming_sources(), stack.env.single("test") as built:
        found.policy_for(built)
    return replace(found, env=stack.env)


def identified(driver: DriverLike) -> Driver:
    """Return the `Driver` that an argument stands for, in its own environment. A bare policy has an empty one."""
    if isinstance(driver, Driver):
        return driver
    if isinstance(driver, Result):
        if driver.champion is None:
            raise InputError("the run has no champion: it was interrupted in its first generation")
        return _champion_driver(driver.folder.resolve().name if driver.folder else "champion", driver.champion)
    if isinstance(driver, Trained):
        return _champion_driver("champion", driver)
    if not isinstance(driver, str | os.PathLike):
        name = as_name(driver if callable(driver) else type(driver)).rpartition(":")[2].rpartition(">.")[2]
        return Driver(name, EnvDescription(), as_policy(driver, "a driver"))
    if driver == RULE_BASED and not Path(driver).exists():
        return Driver(RULE_BASED, EnvDescription(), None)
    if names_code(driver):
        return replace(identified(_code_named(str(driver))), name=str(driver))
    path, champion = champion_path(driver).resolve(), load_champion(driver)
    name = printable(path.parent.name if path.name == CHAMPION_FILE else path.stem)
    return _champion_driver(name, champion)


def as_opponents(against: "DriverLike | Sequence[DriverLike] | None", own: Driver | None = None) -> list[object]:
    """Return the `against` argument of a public function as entries of the environment's option of that name.

    Args:
        own: the driver that "self" stands for. Without one, it stands for a run's earlier champions.
    """
    several = isinstance(against, Sequence) and not isinstance(against, str)
    entries: list[object] = []
    for one in cast("Sequence[DriverLike]", against if several else [] if against is None else [against]):
        one = own if own and isinstance(one, str) and one == SELF else one
        if isinstance(one, str | os.PathLike):
            entries.append(os.fspath(one))
        else:
            found = identified(one)
            entries.append(RULE_BASED if found.policy is None else entry_of(found.policy, found.name, found.env))
    return entries


def _code_named(name: str) -> DriverLike:
    found = load(name, "driver", "driver")
    return found if isinstance(found, Driver | Trained) else as_policy(found, name)


def _champion_driver(name: str, champion: Trained) -> Driver:
    is_known = champion.env.id or champion.env.factory
    return Driver(name, champion.env if is_known else EnvDescription(), champion)


def _stack_for(driver: Driver, choice: EnvChoice) -> Stack:
    """Lay the user's options over the driver's own environment, or over that of the preset which they name."""
    base = driver.env
    if preset := choice.read_preset():
        held = {key: value for key, value in base.options.items() if key == "action_repeat"}
        wrappers = preset.env.wrappers or base.wrappers
        base = replace(preset.env, options=held | preset.env.options, wrappers=wrappers, factory=base.factory)
        base = base.without("split")  # a preset's split is for training
    elif isinstance(driver.policy, Trained) and base == EnvDescription() and choice.env is None:
        raise InputError("the champion does not name its environment; give --env")
    return choice.stack_over(base, f"the preset {choice.preset}" if preset else f"the driver {driver.name}")


def _stack_for_test(driver: Driver, choice: EnvChoice) -> Stack:
    stack = _stack_for(driver, choice)
    if stack.source("env.pool_size") == Source.USER and stack.env.options.get("split") != "train":
        _log.warning("env.pool_size sizes only the pool of training tracks, so it has no effect here.")
    return stack


def under(driver: Driver, choice: EnvChoice) -> Driver:
    """Return the driver under the user's options. Nothing is built, so the caller must check that it fits."""
    return replace(driver, env=_stack_for_test(driver, choice).env)


@contextlib.contextmanager
def on_test(driver: Driver, choice: EnvChoice) -> Iterator[tuple[Driver, SingleEnv]]:
    """Yield the driver under the user's options, and its environment built on the test split."""
    stack = _stack_for_test(driver, choice)
    with stack.naming_sources():
        env = stack.env.single("test")
    with env:
        yield replace(driver, env=stack.env), env


def hall_of_fame(folder: Path, best: Driver) -> list[Driver]:
    """Return `best`, and then a sample of the different earlier champions of the run in `folder`, newest first."""
    files = list(RunFolder(folder).hall_of_fame().values())
    shares = [step / _HALL_SAMPLES for step in range(_HALL_SAMPLES + 1)]
    picks = sorted({round(len(files) ** share) - 1 for share in shares if files})
    earlier = {champion.about["generation"]: champion for champion in (load_champion(files[pick]) for pick in picks)}
    if best.champion:
        earlier.pop(best.champion.about.get("generation", 0), None)
    found = sorted(earlier.items(), reverse=True)
    if len(found) >= _MOST_OF_HALL:
        found = [found[i * (len(found) - 1) // (_MOST_OF_HALL - 2)] for i in range(_MOST_OF_HALL - 1)]
    return [best, *(Driver(f"generation {generation}", best.env, champion) for generation, champion in found)]


def run_folder_of(driver: DriverLike) -> Path | None:
    """Return the folder of the run that `driver` stands for, or None if it stands for no run."""
    if isinstance(driver, Result):
        return driver.folder
    if isinstance(driver, str | os.PathLike) and RunFolder(Path(driver).expanduser()).config_file.is_file():
        return Path(driver).expanduser()
    return None


def load_field(entrants: Sequence[DriverLike], choice: EnvChoice) -> list[Driver]:
    """Return the drivers of a race: `entrants`, the hall of fame of a single run, or two shipped champions."""
    entrants = entrants or _DEFAULT_FIELD
    found = [identified(entrant) for entrant in entrants]
    # A wrapper that some champion was trained with is not forced on the other champions.
    claimed = {name for driver in found for name in driver.env.wrappers}
    drivers = []
    for driver in found:
        others = claimed - set(driver.env.wrappers) if driver.champion else set()
        own = [name for name in wrapper_names(choice.wrapper or ()) if name not in others]
        drivers.append(under(driver, replace(choice, wrapper=own)))
    if len(entrants) == 1 and (folder := run_folder_of(entrants[0])):
        return hall_of_fame(folder, replace(drivers[0], name="champion"))
    names = [driver.name for driver in drivers]
    return [
        driver if names.count(driver.name) == 1 else replace(driver, name=_longer_name(entrant, driver, place))
        for place, (entrant, driver) in enumerate(zip(entrants, drivers, strict=True), 1)
    ]


def _longer_name(entrant: DriverLike, driver: Driver, place: int) -> str:
    return str(entrant) if isinstance(entrant, str | os.PathLike) else f"{driver.name} {place}"
