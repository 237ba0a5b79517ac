"""From an `[env]` table to environments."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import gymnasium

import neurocar_env
from neurocar.request import Request
from neurocar_base.errors import InputError
from neurocar_base.settings import merged, suggestion
from trainers import EnvFactory, Envs

DEFAULT_ID = "NeuroCar-Figure8-v0"
# What belongs to one track, and must not follow a champion to another.
_OF_THE_TRACK = ("track_width", "track_scale", "closed", "pool_size")


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """`--set` options as nested tables. A value is TOML, or else text."""
    result: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"--set needs KEY=VALUE, such as env.laps=2, not {assignment!r}")
        value: Any = text
        for spelling in (text, text.lower() if text.isalpha() else f"[{text}]"):
            try:
                value = tomllib.loads(f"value = {spelling}")["value"]
                break
            except tomllib.TOMLDecodeError:
                continue
        result = merged(result, {key: text if text == "" else value})
    return result


@dataclass(frozen=True)
class World:
    """An id and its options."""

    id: str
    options: dict[str, Any]

    @classmethod
    def of(cls, table: dict[str, Any]) -> Self:
        return cls(str(table.get("id") or DEFAULT_ID), {key: value for key, value in table.items() if key != "id"})

    @property
    def table(self) -> dict[str, Any]:
        return {"id": self.id, **self.options}

    @property
    def is_ours(self) -> bool:
        return self.id.removeprefix("neurocar_env:") in neurocar_env.IDS

    def changed(self, options: dict[str, Any]) -> "World":
        return World(self.id, merged(self.options, options))

    def as_requested(self, request: Request, options: dict[str, Any]) -> "World":
        """This world, read from a file, under the command line's `--env`, `--track` and `--set env.*`."""
        asked = request.env or options.get("id")
        if ":" in self.id and asked is None and not self.is_ours:
            raise InputError(f"the id {self.id!r} imports code; if you trust it, repeat it: --env {self.id}")
        world = World(str(asked or self.id), dict(self.options))
        renamed = world.id.rpartition(":")[2] != self.id.rpartition(":")[2]
        if renamed and not (self.is_ours and world.is_ours):
            world.options.clear()
        elif renamed or request.track:
            for key in ("track", *_OF_THE_TRACK):
                world.options.pop(key, None)
        if request.track and not world.is_ours:
            raise InputError(f"--track works with NeuroCar's ids, not with {world.id}")
        options = {key: value for key, value in options.items() if key != "id"}
        return world.changed({**options, **({"track": request.track} if request.track else {})})

    def for_testing(self) -> "World":
        """A large pool helps training, and is slow to build: tests keep to the default size."""
        size = self.options.get("pool_size")
        large = self.is_ours and isinstance(size, int) and size > neurocar_env.Config().pool_size
        return World(self.id, {key: value for key, value in self.options.items() if not (large and key == "pool_size")})

    def factory(self, **options: Any) -> EnvFactory:
        """`options` apply only to our own environments, and beneath the user's."""
        if self.is_ours:
            return EnvFactory(f"neurocar_env:{self.id.rpartition(':')[2]}", {**options, **self.options}, native=True)
        return EnvFactory(self.id, self.options)

    def make(self, **options: Any) -> Any:
        """One environment; for ours, on the pymunk engine."""
        if self.is_ours:  # only here could an option pass for an argument of `gym.make`
            neurocar_env.Config.parse(self.options)
        try:
            return self.factory(**options).single()
        except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv):
            raise InputError(f"unknown environment {self.id!r}; {suggestion(self.id, gymnasium.registry)}") from None
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            raise InputError(f"cannot make {self.id}: {str(error).partition(' was raised from')[0]}") from None

    def for_training(self, groups: Sequence[dict[str, Any]]) -> Envs:
        worlds = [self.changed(group) for group in groups] or [self]
        for world in worlds:
            world.make().close()
        validation = self.changed({"split": "validation"} if self.is_ours else {}).factory()
        return Envs(
            [world.factory() for world in worlds],
            validation,
            validation.single if self.is_ours else None,
            self.factory(),
        )

    def require_ours(self, what: str) -> None:
        if not self.is_ours:
            raise InputError(f"{what} needs one of NeuroCar's environments, not {self.id}")
