"""Frozen opponents as plain data, and the policies that are made from that data.

The option `against` of an `EnvDescription` lists them. An entry is `RULE_BASED`, `SELF`, or a table with a `name`, the
`id` and `options` that the policy was made for, and either a `network` as text or the `module:name` of its `code`.
"""

import base64
import copy
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space

from neurocar_base.errors import InputError
from neurocar_base.naming import FromFile, load
from neurocar_base.observations import copy_of
from neurocar_base.protocols import Action, BatchPolicy, Observation, Opponent, Resets
from trainers.archive import DAMAGE
from trainers.policies.networks import Networks, networks_from_data
from trainers.policies.policy import as_policy

AGAINST = "against"  # the option
RULE_BASED = "rule-based"  # the environment's own opponent
SELF = "self"  # in training, an earlier champion of the run; anywhere else, the environment's own opponent


def entries_in(options: Mapping[str, object]) -> list[object]:
    """Return the option `against` as a list, whether it holds none, one or several drivers."""
    entries = options.get(AGAINST) or []
    return list(entries) if isinstance(entries, list | tuple) else [entries]


def is_code(entry: object) -> bool:
    """Return whether an entry's policy is Python code."""
    return isinstance(entry, dict) and "code" in entry


def distrusted(entry: object) -> object:
    """Return an entry that was read from a file, in a form that imports no code."""
    if isinstance(entry, dict) and is_code(entry):
        return {**entry, "code": FromFile(entry["code"])}
    return FromFile(entry) if isinstance(entry, str) else entry


def network_text(network: Networks) -> str:
    """Return a network as JSON, from which `network_in` rebuilds it bit for bit."""

    def spelt(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        return {"base64": base64.b64encode(value.tobytes()).decode(), "type": value.dtype.str, "shape": value.shape}

    return json.dumps(network.to_data(), default=spelt)


@functools.lru_cache(maxsize=32)
def network_in(text: str) -> Networks:
    """Return the network that `network_text` wrote."""

    def read(node: dict[str, Any]) -> object:
        if "base64" not in node:
            return node
        return np.frombuffer(base64.b64decode(node["base64"]), node["type"]).reshape(node["shape"]).copy()

    try:
        return networks_from_data(json.loads(text, object_hook=read))
    except DAMAGE as error:
        raise InputError(f"the network of an opponent is damaged: {error}") from None


class _NetworkPolicy:
    """A `BatchPolicy` in which all rows go through one network, each with a memory of its own."""

    def __init__(self, text: str, count: int, observations: Space[Observation], actions: Space[Action]) -> None:
        network = network_in(text)
        network.layout.check_fits(observations, actions)
        self._forward = network.forward(count)
        self._remembers = network.layout.recurrent

    def __call__(self, observations: Observation, due: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        forward = self._forward
        if not self._remembers:
            return forward(observations)[due]
        before = forward.memories = np.where(is_first[:, None], np.float32(0), forward.memories)
        actions = forward(observations)[due]
        forward.memories = np.where(due[:, None], forward.memories, before)
        return actions


class _CodePolicy:
    """A `BatchPolicy` that asks a user's policy row by row. One with a memory is copied for each row."""

    def __init__(self, name: str, count: int, _observations: Space[Observation], actions: Space[Action]) -> None:
        policy = as_policy(load(name, "opponent", AGAINST), name)
        self._policies = [copy.deepcopy(policy) if isinstance(policy, Resets) else policy for _ in range(count)]
        self._name, self._actions = name, actions

    def __call__(self, observations: Observation, due: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        actions = []
        for row in np.flatnonzero(due).tolist():
            policy = self._policies[row]
            if is_first[row] and isinstance(policy, Resets):
                policy.reset()
            actions.append(action := policy(copy_of(observations, row)))
            if np.shape(action) != self._actions.shape:
                raise InputError(f"the opponent {self._name} gave {action!r:.60}, which is not in {self._actions}")
        return np.array(actions)


def _opponent(entry: object) -> Opponent | None:
    if entry in (RULE_BASED, SELF):
        return None
    if not (
        isinstance(entry, dict)
        and isinstance(entry.get("code", entry.get("network")), str)
        and isinstance(entry.get("options"), dict | None)
    ):
        raise InputError(f"env.against holds {entry!r:.60}, which is no driver that has been loaded")
    make: Callable[..., BatchPolicy] = (
        functools.partial(_CodePolicy, entry["code"])
        if is_code(entry)
        else functools.partial(_NetworkPolicy, entry["network"])
    )
    return Opponent(str(entry.get("name")), entry.get("options"), make)


def opponents_of(entries: Sequence[object]) -> list[Opponent | None]:
    """Return the opponent that each entry stands for. Equal entries give one object, so they are driven as a batch."""
    made = [_opponent(entry) for entry in entries]
    return [made[entries.index(entry)] for entry in entries]
