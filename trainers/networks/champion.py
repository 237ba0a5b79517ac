"""One trained network, with everything needed to use it."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from trainers.archive import DAMAGE, load_archive, save_archive
from trainers.networks.batches import Graph, Networks, networks_from_data
from trainers.networks.forward import Forward

CHAMPION_FILE = "champion.npz"


class Champion:
    """Call it with an observation to get an action, or with a batch of them to get a batch.

    `about` is plain data: `env_id` and `env_options` rebuild its environment, and `score`, `success_rate`,
    `seeds`, `algo` and `generation` say how it was chosen.
    """

    def __init__(self, network: Networks, about: dict[str, Any] | None = None) -> None:
        if len(network) != 1:
            raise InputError(f"a champion is one network, not {len(network)}")
        self.network, self.layout, self.about = network, network.layout, about or {}
        self._ready = threading.local()  # a pass has buffers, which threads must not share

    def _pass(self, count: int) -> Forward:
        ready: Forward | None = getattr(self._ready, "forward", None)
        if ready is None or ready.count != count:
            ready = self._ready.forward = Forward(self.network, count, traced=True)
        return ready

    def __call__(self, observations: ArrayLike) -> Any:
        array = np.asarray(observations, np.float32)
        if array.shape[-1:] != (self.layout.inputs,) or array.ndim > 2 or not array.size:
            raise InputError(f"the champion takes {self.layout.inputs} inputs, and got an array of shape {array.shape}")
        if not np.isfinite(array).all():
            raise InputError("the observation is not finite")
        actions = self._pass(1 if array.ndim == 1 else len(array))(np.atleast_2d(array)).copy()
        return actions[0] if array.ndim == 1 else actions

    def graph(self) -> Graph:
        return self.network.graph(0)

    def neuron_values(self, observation: ArrayLike) -> np.ndarray:
        """The normalised inputs, then each neuron of `graph()`."""
        self(observation)
        return self._pass(1).trace.copy()

    def check_fits(self, env: Any) -> None:
        """Raise an InputError that names the mismatch, unless this champion can drive `env`."""
        prefix = "single_" if hasattr(env, "single_action_space") else ""
        self.layout.check_fits(getattr(env, f"{prefix}observation_space"), getattr(env, f"{prefix}action_space"))
        for kind in ("observation_labels", "action_labels"):
            for mine, given in zip(self.about.get(kind) or (), getattr(env.unwrapped, kind, ()), strict=False):
                if mine != given:
                    raise InputError(f"the champion was trained with {mine!r} where this environment has {given!r}")

    def to_data(self) -> dict[str, Any]:
        return {"network": self.network.to_data(), "about": self.about}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Champion":
        about = data["about"]
        if not (isinstance(about.get("env_options", {}), dict) and isinstance(about.get("env_id") or "", str)):
            raise ValueError("its environment is not an id with options")
        return cls(networks_from_data(data["network"]), about)

    def save(self, path: PathLike, *, durable: bool = True) -> None:
        save_archive(path, "champion", self.to_data(), durable=durable)

    def __reduce__(self) -> tuple[Any, ...]:
        return Champion, (self.network, self.about)


def load_champion(path: PathLike) -> Champion:
    """Read a champion file, or the champion of a run folder. No code in the file is run."""
    path = Path(path) / CHAMPION_FILE if Path(path).is_dir() else Path(path)
    data = load_archive(path, "champion")
    try:
        return Champion.from_data(data)
    except DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}") from None
