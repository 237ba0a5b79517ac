"""Reads the state of the cars under an environment's wrappers, and cuts and joins their snapshots."""

from collections.abc import Sequence

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.protocols import AnyEnv, cores_of
from neurocar_env import Driving, Snapshot
from trainers import EnvDescription


def require_cars(env: EnvDescription) -> None:
    """Raise an InputError unless one of NeuroCar's environments lies under the wrappers."""
    if not issubclass(env.core_type, Driving):
        raise _has_no_cars(env.name)


def _has_no_cars(name: str) -> InputError:
    return InputError(
        f"{name} cannot be drawn: races, windows and videos need one of NeuroCar's environments, "
        "or one that wraps or subclasses it"
    )


class EnvCars:
    """The cars of an environment, whether they share one batch or each has a pymunk engine of its own.

    Attributes:
        cores: the unwrapped environments, either one for all cars or one for each.
    """

    def __init__(self, env: AnyEnv) -> None:
        self.cores: list[Driving] = []
        for core in cores_of(env):
            if not isinstance(core, Driving):
                raise _has_no_cars(type(core).__name__)
            self.cores.append(core)

    def snapshot(self) -> Snapshot:
        """Return a snapshot with a row for each car."""
        return join_snapshots([core.snapshot() for core in self.cores])

    def ray_ends(self, cars: np.ndarray, rays: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return the points where all or some rays of one or more cars stop, with shape (cars, rays, 2)."""
        if len(self.cores) == 1:
            return self.cores[0].ray_ends(cars, rays)
        return np.concatenate([self.cores[car].ray_ends(rays=rays) for car in cars])

    def picture(self, car: int) -> np.ndarray | None:
        """Return the picture that a car observes, or None if it observes no pixels."""
        core, row = (self.cores[0], car) if len(self.cores) == 1 else (self.cores[car], 0)
        pictures = core.pictures()
        return None if pictures is None else pictures[row]


def select_cars(now: Snapshot, cars: int | np.ndarray) -> Snapshot:
    """Return a snapshot of only one car, or of some."""
    chosen = np.atleast_1d(cars)
    return _with_arrays(now, {name: rows.take(chosen, axis=0) for name, rows in _arrays(now).items()})


def rewind_cars(now: Snapshot, cars: np.ndarray, earlier: Snapshot) -> Snapshot:
    """Return a copy of `now` in which these cars are as they were in `earlier`."""
    arrays = {name: rows.copy() for name, rows in _arrays(now).items()}
    for name, rows in _arrays(earlier).items():
        arrays[name][cars] = rows[cars]
    return _with_arrays(now, arrays)


def join_snapshots(snapshots: Sequence[Snapshot]) -> Snapshot:
    """Return one snapshot of the cars of several.

    The first one gives the car model and the tracks, and also the traffic and rivals if their shapes differ.
    """
    if len(snapshots) == 1:
        return snapshots[0]
    parts = [_arrays(now) for now in snapshots]
    alike = [name for name in parts[0] if len({part[name].shape[1:] for part in parts}) == 1]
    return _with_arrays(snapshots[0], {name: np.concatenate([part[name] for part in parts]) for name in alike})


def _arrays(now: Snapshot) -> dict[str, np.ndarray]:
    return {name: value for name, value in vars(now).items() if isinstance(value, np.ndarray)}


def _with_arrays(now: Snapshot, arrays: dict[str, np.ndarray]) -> Snapshot:
    return Snapshot(**vars(now) | arrays)  # type: ignore[arg-type]
