"""A trained policy, with everything needed to use it."""

import contextlib
import json
import threading
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from neurocar_base.digests import digest
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, read_bytes
from neurocar_base.protocols import Action, AnyEnv, Labelled, Observation, Options, Policy, Resets, cores_of
from trainers.archive import DAMAGE, State, load_archive, save_archive
from trainers.environments.description import EnvDescription
from trainers.environments.labels import spaces_of
from trainers.policies.layout import PICTURE_KEY
from trainers.policies.networks import ForwardPass, Graph, Networks, networks_from_data
from trainers.policies.old_champions import upgraded_champion

CHAMPION_FILE = "champion.npz"
# The shipped champions are cars, so their files are in `neurocar`, which is installed beside this package.
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parents[2].glob("neurocar/champions/*.npz"))}


class Results(TypedDict):
    """A policy's mean return and share of successes on the validation scenarios."""

    score: float
    success_rate: float


class About(TypedDict, total=False):
    """Where a champion was trained, and how it was chosen. docs/files.md describes each key."""

    env_id: str | None
    env_options: Options
    env_options_file: str
    env_wrappers: list[str]
    env_factory: str | None
    observation_labels: list[str]
    action_labels: list[str]
    run: str
    algo: str
    generation: int
    seeds: list[int]
    score: float
    success_rate: float
    confirmed: Results


class Trained(ABC):
    """A policy that a run has chosen.

    Attributes:
        about: plain data on its environment and its results.
    """

    def __init__(self, about: About | None, env: EnvDescription | None) -> None:
        self.about: About = about or {}
        self._env = env

    @property
    def env(self) -> EnvDescription:
        """The environment that it was trained for. In another process, the user must name its code again."""
        if self._env is not None:
            return self._env
        about = self.about
        options = dict(about.get("env_options", {}))
        wrappers = tuple(about.get("env_wrappers", ()))
        return EnvDescription(about.get("env_id"), options, wrappers, about.get("env_factory")).read_from_file()

    @abstractmethod
    def __call__(self, observations: Observation) -> Action:
        """Return the action for an observation."""

    def check_fits(self, env: AnyEnv) -> None:
        """Raise an InputError that names the mismatch, unless this policy can act in `env`."""
        core = cores_of(env)[0]
        if not isinstance(core, Labelled):
            return
        trained_with = [*self.about.get("observation_labels", ()), *self.about.get("action_labels", ())]
        for mine, given in zip(trained_with, [*core.observation_labels, *core.action_labels], strict=False):
            if mine != given:
                raise InputError(f"the champion was trained with {mine!r} where this environment has {given!r}")


class CodeChampion(Trained):
    """A policy that is Python code, not a network. It lasts as long as the process, since no file holds code."""

    def __init__(self, policy: Policy, about: About, env: EnvDescription) -> None:
        super().__init__(about, env)
        self.policy = policy

    def __call__(self, observations: Observation) -> Action:
        return self.policy(observations)

    def reset(self) -> None:
        """Tell the policy that a new episode begins, if it has a `reset` method."""
        if isinstance(self.policy, Resets):
            self.policy.reset()


class Champion(Trained):
    """One trained network. Call it with an observation to get an action, or with a batch of them to get a batch.

    A recurrent one remembers from call to call, until `reset` or a batch of another size.

    Args:
        network: a `Networks` that holds exactly one.
        about: where it was trained, and how it was chosen.
        env: its environment, if that is at hand in a form that `about` cannot hold.
    """

    def __init__(self, network: Networks, about: About | None = None, env: EnvDescription | None = None) -> None:
        if len(network) != 1:
            raise InputError(f"a champion is one network, not {len(network)}")
        super().__init__(about, env)
        self.network = network
        self.layout = network.layout
        self._ready = threading.local()  # a pass has buffers, which threads must not share

    def _pass(self, count: int) -> ForwardPass:
        ready: ForwardPass | None = vars(self._ready).get("forward")
        if ready is None or ready.count != count:
            ready = self._ready.forward = self.network.forward(count, traced=True)
        return ready

    def _as_batch(self, observations: Observation) -> tuple[Observation, int | None]:
        """Return the observations with a first axis of rows, and their number, or None if there was no such axis."""
        layout = self.layout
        if isinstance(observations, Mapping):
            parts = {key: np.asarray(part) for key, part in observations.items()}
            count = len(parts[PICTURE_KEY]) if np.ndim(parts.get(PICTURE_KEY, 0)) > len(layout.picture) > 0 else None
            layout.check_shape({key: part.shape[count is not None :] for key, part in parts.items()})
            return (parts if count else {key: part[None] for key, part in parts.items()}), count
        array = np.asarray(observations, np.float32)
        count = len(array) if array.ndim == len(layout.picture or [0]) + 1 and array.size else None
        layout.check_shape(array.shape[1:] if count else array.shape)
        if not np.isfinite(array).all():
            raise InputError("the observation is not finite")
        return (array if count else array[None]), count

    def __call__(self, observations: Observation) -> Action:
        batch, count = self._as_batch(observations)
        actions = self._pass(count or 1)(batch).copy()
        return actions if count else actions[0]

    def reset(self, rows: ArrayLike | None = None) -> None:
        """Clear a recurrent network's memory for a new episode: all of it, or that of some rows of a batch."""
        if self.layout.recurrent and (ready := vars(self._ready).get("forward")):
            memories = ready.memories
            memories[slice(None) if rows is None else rows] = 0
            ready.memories = memories

    def graph(self) -> Graph:
        """Return the network's neurons and edges."""
        return self.network.graph(0)

    def peek(self, observation: Observation, memory: np.ndarray | None = None) -> tuple[Action, np.ndarray]:
        """Return the action that a call would give, and the `neuron_values`, without changing the network's memory.

        If `memory` is given, it is used in place of the network's own.
        """
        ready = self._pass(1)
        if not self.layout.recurrent:
            return self(observation), ready.trace.copy()
        own = ready.memories
        ready.memories = own if memory is None else memory[None]
        action = self(observation)
        ready.memories = own
        return action, ready.trace.copy()

    def neuron_values(self, observation: Observation) -> np.ndarray:
        """Return the normalised inputs, any memory, and then the value of each neuron of `graph()`."""
        return self.peek(observation)[1]

    def check_fits(self, env: AnyEnv) -> None:
        self.layout.check_fits(*spaces_of(env))
        super().check_fits(env)

    @classmethod
    def from_data(cls, data: State) -> Self:
        """Build a champion from the content of its file."""
        about = data["about"]
        names = [about.get("env_id") or "", about.get("env_factory") or "", *about.get("env_wrappers", ())]
        if not (isinstance(about.get("env_options", {}), dict) and all(isinstance(name, str) for name in names)):
            raise ValueError("its environment is not an id with options")
        return cls(networks_from_data(data["network"]), about)

    def save(self, path: PathLike, *, durable: bool = True) -> None:
        """Write a champion file. `durable` waits for the disk."""
        save_archive(path, "champion", {"network": self.network.to_data(), "about": self.about}, durable=durable)

    def __reduce__(self) -> tuple[object, ...]:
        return Champion, (self.network, json.loads(json.dumps(self.about)))  # names as mere text


def champion_path(name: PathLike) -> Path:
    """Return the champion file for a run folder, a file or a shipped name. A path wins over a shipped name."""
    path = Path(name).expanduser()
    file = path / CHAMPION_FILE if path.is_dir() else path
    if file.exists():
        return file
    if str(name) in SHIPPED:
        return SHIPPED[str(name)]
    if path.is_dir():
        raise InputError(
            f"{name} has no {CHAMPION_FILE}: it is no run folder, its first generation has not ended, or its policy "
            "is Python code, which you can give as module:name"
        )
    raise InputError(
        f"no run folder or champion file is named {str(name)!r}; the shipped champions are {', '.join(SHIPPED)}"
    )


def load_champion(name: PathLike) -> Champion:
    """Read a champion file, a run folder's champion, or a shipped one such as "racer". No code in the file is run."""
    path = champion_path(name)
    _refuse_pickled_model(path)
    data = load_archive(path, "champion")
    try:
        if shared := data["about"].pop("env_options_file", None):
            data["about"]["env_options"] = _shared_options(path, shared)
        return Champion.from_data(upgraded_champion(data))
    except DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _shared_options(champion: Path, name: str) -> Options:
    """Read the options that all files of a hall of fame share. Their file is named after their digest."""
    file = champion.resolve().parent.parent / "tracks" / Path(name).name
    if not file.is_file():
        raise ValueError(f"its track is in {name} of its run folder; copy champions out of there with Champion.save")
    options = json.loads(read_bytes(file, limit_mb=256))
    if not file.name.startswith(digest(options)):
        raise ValueError(f"{file}, which holds its track, has been changed")
    return options


def _refuse_pickled_model(path: Path) -> None:
    parts: list[str] = []
    with contextlib.suppress(OSError, *DAMAGE), zipfile.ZipFile(path) as archive:
        parts = archive.namelist()
    if any(part.endswith((".pth", ".pkl")) for part in parts):
        raise InputError(
            f"{path} is a Stable-Baselines3 or torch file, and loading it would unpickle code. Load it in a module of "
            "your own, and give its policy as module:name; see examples/sb3_driver.py"
        )
