"""Admits entrants to a tournament. Of a file, only the network, the sensors and the actions are used."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

import neurocar_env
from neurocar.drivers import Driver, identified
from neurocar.tournaments.finding import Entrant
from neurocar.tournaments.rules import ENTRY_OPTIONS, Rules
from neurocar_base.digests import digest
from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, Observation, Options, Policy, Resets
from neurocar_base.text import printable
from neurocar_env import STEPS_PER_SECOND, Car, Config, DrivingVectorEnv, RuleBasedDriver
from trainers import EnvDescription, Trained
from trainers.environments.sources import short_id

_LONGEST_REASON = 400  # characters


@dataclass(frozen=True)
class Refusal:
    """An entry that takes no part.

    Attributes:
        name: what the entry is called.
        reason: why it was refused.
    """

    name: str
    reason: str


@dataclass(eq=False)
class Entry:
    """One driver of a tournament. Equal entrants are one entry, so they race once and tie.

    Attributes:
        driver: its policy, in an environment with the tournament's rules.
        senses: all its options for sensors and actions.
        digest: of its network and senses, which orders the entries. Empty for code, until that has driven.
        notes: for each of its names, what was left out of that entrant; empty if nothing was.
        fault: why it is refused, once its policy has failed.
    """

    driver: Driver
    senses: Options
    digest: str
    notes: dict[str, str] = field(default_factory=dict)
    fault: str = ""

    @property
    def name(self) -> str:
        """The first of its names, in alphabetical order."""
        return min(self.notes)

    @contextlib.contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Make any error of the block this entry's `fault`, and carry on."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self.fault = self.fault or reason_of(error)


class CheckedPolicy:
    """A user's policy, whose errors become its entry's fault. After a fault, it gives a harmless action."""

    def __init__(self, entry: Entry, policy: Policy, harmless: np.ndarray) -> None:
        self._entry, self._policy, self._harmless = entry, policy, harmless

    def for_another_car(self) -> "CheckedPolicy":
        """Return the policy for one more car. One with a `reset` method has a memory, so it is copied."""
        if isinstance(self._policy, Resets):
            try:
                return CheckedPolicy(self._entry, copy.deepcopy(self._policy), self._harmless)
            except Exception as error:
                self._entry.fault = f"it has a memory, and cannot be copied for each race: {reason_of(error)}"
        return self

    def reset(self) -> None:
        """Tell a policy with a memory that a race begins."""
        if isinstance(self._policy, Resets):
            with self._entry.noting_faults():
                self._policy.reset()

    def __call__(self, observation: Observation) -> Action:
        if self._entry.fault:
            return self._harmless
        try:
            action = np.asarray(self._policy(observation), np.float32)
            if action.shape != self._harmless.shape:
                raise InputError(f"its action has shape {action.shape}, and its controls need {self._harmless.shape}")
            require_finite(action)
        except (Exception, SystemExit) as error:
            self._entry.fault = reason_of(error)
            return self._harmless
        return action


def require_finite(actions: np.ndarray) -> None:
    """Raise an InputError if an action holds NaN or infinity."""
    if not np.isfinite(actions).all():
        raise InputError("its policy gave an action that is NaN or infinite")


def reason_of(error: BaseException) -> str:
    """Return an error as one printable line of limited length."""
    text = str(error) if isinstance(error, InputError) else f"it raised {type(error).__name__}: {error}"
    return printable(" ".join(text.split())[:_LONGEST_REASON])


def admit(entrants: Sequence[Entrant], rules: Rules) -> tuple[list[Entry], list[Refusal]]:
    """Return the entries that fit the rules, and the entrants that do not."""
    entries: dict[object, Entry] = {}
    refused: list[Refusal] = []
    takes_given_senses = False
    for entrant in entrants:
        try:
            if entrant.problem:
                raise InputError(entrant.problem)
            driver = identified(entrant.source)
            is_bare = driver.env == EnvDescription()
            takes_given_senses |= is_bare
            stored = rules.senses if is_bare else _stored_options(driver.env)
            entry = _entry_of(driver, stored, rules)
            note = _what_was_left_out(driver, stored, rules)
        except (Exception, SystemExit) as error:  # a stranger's file or module can fail in any way
            refused.append(Refusal(entrant.name, reason_of(error)))
            continue
        same_code = entrant.source if isinstance(entrant.source, str) else id(entrant.source)
        entries.setdefault(entry.digest or same_code, entry).notes[entrant.name] = note
    if rules.senses_set and entries and not takes_given_senses:
        raise InputError(f"env.{rules.senses_set[0]} has no effect: every entry brings its own sensors and actions")
    return list(entries.values()), refused


def _stored_options(env: EnvDescription) -> Options:
    """Return an environment's options, without importing or building anything that it names."""
    known = short_id(env.id or "")
    return {**(EnvDescription(known).defaults if known in neurocar_env.IDS else {}), **env.options}


def _entry_of(driver: Driver, stored: Options, rules: Rules) -> Entry:
    if isinstance(driver.policy, RuleBasedDriver):
        raise InputError("a RuleBasedDriver reads the car of its own environment; enter the name rule-based")
    own = Config.parse({name: stored[name] for name in ENTRY_OPTIONS if name in stored})
    senses: Options = {name: getattr(own, name) for name in ENTRY_OPTIONS} | {"sensor_noise": _noise_for(own, rules)}
    rate = stored.get("steps_per_second", STEPS_PER_SECOND if driver.champion else None)
    if driver.policy is not None and rate not in (None, rules.config.steps_per_second):
        raise InputError(f"it needs {rate} steps a second, and this tournament has {rules.config.steps_per_second}")
    if isinstance(driver.policy, Trained):
        _require_fit(driver.policy, rules.batch(senses))
    else:
        Config.parse(rules.options | senses)
    content = driver.champion.network.to_data() if driver.champion else None
    is_code = driver.policy is not None and not driver.champion
    return Entry(
        Driver("", rules.env_with(senses), driver.policy), senses, "" if is_code else digest([content, senses])
    )


def _require_fit(champion: Trained, env: DrivingVectorEnv) -> None:
    try:
        champion.check_fits(env)
    except InputError as error:
        trained = champion.env
        where = " with ".join([trained.name, *trained.wrappers])
        raise InputError(f"its network, from {where}, does not fit a plain car with its sensors: {error}") from None


def _noise_for(own: Config, rules: Rules) -> float | dict[str, float]:
    """Return the organiser's noise on the sensors that an entry has."""
    if isinstance(rules.noise, dict):
        return {name: noise for name, noise in rules.noise.items() if name in (*own.observe, "distance")}
    return rules.noise if own.sensors else 0.0


def _what_was_left_out(driver: Driver, stored: Options, rules: Rules) -> str:
    parts = []
    if "car" in stored or driver.champion:
        try:
            is_other = Config.parse({"car": stored.get("car", Car())}).car.model_dump() != rules.config.car.model_dump()
        except InputError:
            is_other = True
        parts += ["comes with another car, and drives the organiser's"] * is_other
    if driver.env.wrappers or driver.env.factory:
        parts.append("comes with wrappers or code of its own, and drives without them")
    return "; ".join(parts)
