"""Telling the algorithms of a comparison from its ready-made drivers."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from neurocar.drivers import RULE_BASED, Driver, DriverLike, identified, names_code
from neurocar_base.errors import InputError
from neurocar_base.naming import as_name, load
from trainers.policies.champion import SHIPPED
from trainers.run.algorithm import BUILT_IN
from trainers.training.algorithms import is_algorithm

Entrant: TypeAlias = "type | DriverLike"


class Entrants(NamedTuple):
    """The names of the algorithms to train, and the drivers to test as they are."""

    algorithms: list[str]
    drivers: list[Driver]

    @classmethod
    def of(cls, entrants: str | Sequence[Entrant]) -> "Entrants":
        """Sort a list, or names between commas, into algorithms and drivers."""
        if isinstance(entrants, str):
            entrants = [name.strip() for name in entrants.split(",") if name.strip()]
        if not entrants:
            raise InputError("--algos needs at least one algorithm or driver, such as ga,ppo")
        algorithms = [as_name(entrant) for entrant in entrants if _is_trained(entrant)]
        drivers = [identified(entrant) for entrant in entrants if not _is_trained(entrant)]
        return cls(list(dict.fromkeys(algorithms)), drivers)


def _is_trained(entrant: Entrant) -> bool:
    if not isinstance(entrant, str):
        return is_algorithm(entrant)
    if names_code(entrant):
        return is_algorithm(load(entrant, "algorithm or driver", "algos"))
    # A name that is nothing at all gets the message for an unknown algorithm.
    return entrant in BUILT_IN or not (entrant in (RULE_BASED, *SHIPPED) or Path(entrant).expanduser().exists())
