"""Seeing an environment's cars through its wrappers."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.protocols import AnyEnv, cores_of
from neurocar_env import Driving, Snapshot
from trainers import EnvDescription


def require_drawable(env: EnvDescription) -> None:
    """Raise an InputError unless there is a car under the wrappers."""
    if not issubclass(env.core_type, Driving):
        raise _cannot_draw(env.name)


def _cannot_draw(name: str) -> InputError:
    return InputError(
        f"{name} cannot be drawn: windows and videos need one of NeuroCar's environments, "
        "or one that wraps or subclasses it"
    )


class Fleet:
    """The cars of an environment, whether they share one batch or each has a pymunk engine of its own."""

    def __init__(self, env: AnyEnv) -> None:
        self.cores: list[Driving] = []
        for core in cores_of(env):
            if not isinstance(core, Driving):
                raise _cannot_draw(type(core).__name__)
            self.cores.append(core)

    def snapshot(self) -> Snapshot:
        """A row for each car."""
        snapshots = [core.snapshot() for core in self.cores]
        return snapshots[0] if len(snapshots) == 1 else joined(snapshots)

    def ray_ends(self, cars: np.ndarray) -> np.ndarray:
        """(cars, rays, 2): where the rays of these cars stop. There must be at least one."""
        if len(self.cores) == 1:
            return self.cores[0].ray_ends(cars)
        return np.concatenate([self.cores[car].ray_ends() for car in cars])

    def picture(self, car: int) -> np.ndarray | None:
        """What this car sees, if it observes pixels."""
        pictures = self.cores[car if len(self.cores) > 1 else 0].pictures()
        return None if pictures is None else pictures[car if len(self.cores) == 1 else 0]


def only(now: Snapshot, cars: int | np.ndarray) -> Snapshot:
    """A snapshot of one of the cars, or of some."""
    return _with_arrays(now, {name: rows[np.atleast_1d(cars)] for name, rows in _arrays(now).items()})


def held_back(now: Snapshot, cars: np.ndarray, earlier: Snapshot) -> Snapshot:
    """`now`, but with these cars as they were in `earlier`."""
    arrays = {name: rows.copy() for name, rows in _arrays(now).items()}
    for name, rows in _arrays(earlier).items():
        arrays[name][cars] = rows[cars]
    return _with_arrays(now, arrays)


def joined(snapshots: Sequence[Snapshot]) -> Snapshot:
    """All their cars. The first one's car and tracks serve for all, and its traffic and rivals if theirs differ."""
    parts = [_arrays(now) for now in snapshots]
    alike = [name for name in parts[0] if len({part[name].shape[1:] for part in parts}) == 1]
    return _with_arrays(snapshots[0], {name: np.concatenate([part[name] for part in parts]) for name in alike})


def _arrays(now: Snapshot) -> dict[str, np.ndarray]:
    return {name: value for name, value in vars(now).items() if isinstance(value, np.ndarray)}


def _with_arrays(now: Snapshot, arrays: dict[str, np.ndarray]) -> Snapshot:
    return dataclasses.replace(now, **arrays)  # type: ignore[arg-type]
