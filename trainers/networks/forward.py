"""Networks made ready to turn a batch of observations into a batch of actions."""

import numpy as np

from neurocar_base.simd.kernels import unchecked
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records
from neurocar_base.simd.threads import Threaded
from trainers.networks.batches import Dense, Networks
from trainers.networks.kernel import Pass, forward, forward_kernel
from trainers.networks.layout import ACTIVATIONS, MAX_NEURONS

_WEIGHTS_A_THREAD = 30_000  # less work than this does not repay waking a thread
_FLOAT32 = np.dtype(np.float32)


class Forward:
    """Row i of the observations goes through network i, or all `count` rows through a single network."""

    def __init__(self, networks: Networks, count: int | None = None, *, traced: bool = False) -> None:
        layout = networks.layout
        self.count = count = count or len(networks)
        self._shape = (count, layout.inputs)
        self._results = np.zeros((count, len(layout.outputs)), np.float32)
        self._action, self._first = layout.action, int(layout.low[0]) if layout.action == "discrete" else 0
        self._shaped = (
            self._results if layout.action == "discrete" else self._results.reshape(count, *layout.action_shape)
        )
        self.trace = np.zeros(MAX_NEURONS if traced else 0, np.float32)
        self._job = Records(Pass).set(
            inputs=layout.inputs,
            shift=np.array(layout.shift, np.float32),
            scale=np.array(layout.scale, np.float32),
            clip=layout.clip,
            hidden_activation=ACTIVATIONS.index(layout.activation),
            outputs=len(layout.outputs),
            output_activations=np.array([ACTIVATIONS.index(name) for name in layout.outputs], np.int32),
            output_maps=layout.output_maps(),
            results=self._results,
            trace=self.trace,
            traced=traced,
            **networks.kernel_fields(count),
        )
        self._address, self._kernel = self._job.address, forward_kernel()
        self._run = unchecked(forward, 0, 0, np.empty((1, 1), _FLOAT32))
        self._networks, self._cost = networks, layout.weight_count * (1 if isinstance(networks, Dense) else 8)
        self.narrow(np.arange(count))

    def narrow(self, rows: np.ndarray) -> None:
        """Compute only these rows from now on, packed closely. The others keep their last action."""
        packs = -(-len(rows) // WIDTH)
        padded = rows[np.minimum(np.arange(packs * WIDTH), len(rows) - 1)].astype(np.int32)
        self._job.set(count=len(rows), rows=padded)
        if isinstance(self._networks, Dense):
            self._job.set(weights=self._networks.packed(padded))
        shares = len(rows) * self._cost // _WEIGHTS_A_THREAD
        self._threaded = Threaded(self._kernel, self._address, packs, shares) if shares > 1 else None

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """The next call overwrites the returned array."""
        if not (observations.dtype is _FLOAT32 and observations.shape == self._shape and observations.flags.carray):
            observations = np.array(observations, _FLOAT32, order="C").reshape(self._shape)
        if self._threaded is None:
            self._run(self._address, self._kernel, observations)
        else:
            self._run(self._address, 0, observations)
            self._threaded()
        if self._action == "box":
            return self._shaped
        return (
            self._results.argmax(axis=1) + self._first
            if self._action == "discrete"
            else (self._shaped > 0.5).view(np.int8)
        )
