"""How a trainer gets its environments: picklable factories, and nothing about what is inside."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import gymnasium
from gymnasium.vector import AutoresetMode, VectorEnv

from neurocar_base.errors import InputError

MakeVectorEnv: TypeAlias = Callable[[int], VectorEnv]


@dataclass(frozen=True)
class EnvFactory:
    """Makes vector environments of a registered id: call it with their size.

    `native` uses the id's own vector class, which must take an `autoreset_mode` and a list of seeds, and must
    allow finished sub-environments to be stepped with autoreset disabled. Otherwise it is a SyncVectorEnv.
    In another process, an id of the form `module:Name` imports the module that registers it.
    """

    id: str
    options: dict[str, Any] = field(default_factory=dict)
    native: bool = False

    def __call__(self, count: int, same_step: bool = False) -> VectorEnv:
        if self.native:
            mode = AutoresetMode.SAME_STEP if same_step else AutoresetMode.DISABLED
            return gymnasium.make_vec(self.id, count, autoreset_mode=mode, **self.options)
        mode = AutoresetMode.SAME_STEP if same_step else AutoresetMode.NEXT_STEP
        return gymnasium.make_vec(self.id, count, "sync", vector_kwargs={"autoreset_mode": mode}, **self.options)

    def single(self) -> gymnasium.Env[Any, Any]:
        return gymnasium.make(self.id, **self.options)


@dataclass(frozen=True)
class Envs:
    """`groups` has a factory for each part of the population: member i drives in group i modulo their number.

    Champions are chosen on `validation` (default: the first group's), and checked last on `confirmation`.
    RL agents have no groups: with several, they train on `whole`.
    """

    groups: Sequence[MakeVectorEnv]
    validation: MakeVectorEnv | None = None
    confirmation: Callable[[], gymnasium.Env[Any, Any]] | None = None
    whole: MakeVectorEnv | None = None

    @classmethod
    def of(cls, env: "str | MakeVectorEnv | Envs") -> "Envs":
        """From an id or one factory. An environment whose metadata has `parks_finished` runs natively."""
        if isinstance(env, Envs):
            return env
        if not isinstance(env, str):
            return cls([env])
        with gymnasium.make(env) as single:
            factory = EnvFactory(env, native=single.metadata.get("parks_finished", False))
        return cls([factory], confirmation=factory.single if factory.native else None)


class EnvPool:
    """Keeps the environments last used, since generation after generation asks for the same ones."""

    def __init__(self, factories: Sequence[MakeVectorEnv]) -> None:
        self._factories = factories
        self._made: dict[int, VectorEnv] = {}

    def get(self, index: int, count: int) -> VectorEnv:
        env = self._made.get(index)
        if env is None or env.num_envs != count:
            if env is not None:
                env.close()
            env = self._made[index] = self._factories[index](count)
            if not isinstance(env, VectorEnv):
                raise InputError(f"an environment factory must return a Gymnasium VectorEnv, not {type(env).__name__}")
        return env

    def close(self) -> None:
        while self._made:
            self._made.popitem()[1].close()


def spec_of(env: VectorEnv) -> Any:
    inner = getattr(env.unwrapped, "envs", None)
    return inner[0].spec if inner else env.unwrapped.spec


def success_threshold(env: VectorEnv) -> float:
    """The return that counts as success where `info` has no `is_success`."""
    threshold = getattr(spec_of(env), "reward_threshold", None)
    return float("inf") if threshold is None else float(threshold)


def describe(env: VectorEnv) -> dict[str, Any]:
    """What a champion needs to find its environment again, as plain data."""
    spec, inner = spec_of(env), getattr(env.unwrapped, "envs", [env])[0].unwrapped
    options = inner.portable_options() if hasattr(inner, "portable_options") else getattr(spec, "kwargs", {})
    labels = {
        kind: list(getattr(inner, kind)) for kind in ("observation_labels", "action_labels") if hasattr(inner, kind)
    }
    plain = {key: value for key, value in options.items() if _is_plain(value)}
    return {"env_id": getattr(spec, "id", None), "env_options": plain, **labels}


def _is_plain(value: Any) -> bool:
    try:
        json.dumps(value)
    except TypeError:
        return False
    return True
