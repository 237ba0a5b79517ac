"""Seeing an environment's cars through its wrappers."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.protocols import AnyEnv, cores_of
from neurocar_env import Snapshot
from neurocar_env.base import Driving


class Fleet:
    """The cars of an environment, whether they share one batch or each has a pymunk engine of its own.

    Raises:
        InputError: If what is under the wrappers is not one of NeuroCar's environments.
    """

    def __init__(self, env: AnyEnv) -> None:
        self._cores: list[Driving] = []
        for core in cores_of(env):
            if not isinstance(core, Driving):
                name = core.spec.id if core.spec else type(core).__name__
                raise InputError(
                    f"{name} cannot be drawn: windows and videos need one of NeuroCar's environments, "
                    "or one that wraps or subclasses it"
                )
            self._cores.append(core)

    def snapshot(self) -> Snapshot:
        """A row for each car."""
        snapshots = [core.snapshot() for core in self._cores]
        return snapshots[0] if len(snapshots) == 1 else _joined(snapshots)

    def ray_ends(self, cars: np.ndarray) -> np.ndarray:
        """(cars, rays, 2): where the rays of these cars stop."""
        if len(self._cores) == 1:
            return self._cores[0].ray_ends(cars)
        return np.concatenate([self._cores[car].ray_ends() for car in cars] or [np.empty((0, 0, 2))])


def only(now: Snapshot, car: int) -> Snapshot:
    """A snapshot of one of the cars."""
    return _with_arrays(now, {name: rows[[car]] for name, rows in _arrays(now).items()})


def _joined(snapshots: Sequence[Snapshot]) -> Snapshot:
    """The parts of a vector environment are built alike, so the first one's car and tracks serve for all."""
    parts = [_arrays(now) for now in snapshots]
    return _with_arrays(snapshots[0], {name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _with_arrays(now: Snapshot, arrays: dict[str, np.ndarray]) -> Snapshot:
    return dataclasses.replace(now, **arrays)  # type: ignore[arg-type]


def _arrays(now: Snapshot) -> dict[str, np.ndarray]:
    return {name: value for name, value in vars(now).items() if isinstance(value, np.ndarray)}
