"""Networks made ready to turn a batch of observations into a batch of actions."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from neurocar_base.simd.kernels import unchecked
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records
from neurocar_base.simd.threads import Threaded
from trainers.policies.kernel import Pass, forward, forward_kernel
from trainers.policies.layout import ACTIVATIONS, MAX_NEURONS, Layout

KernelFields: TypeAlias = dict[str, int | np.ndarray]

_WEIGHTS_A_THREAD = 30_000  # less work than this does not repay waking a thread
_FLOAT32 = np.dtype(np.float32)


class Forward:
    """Row i of the observations goes through network i, or all `count` rows through a single network.

    Args:
        layout: the networks' inputs and outputs.
        count: the number of rows.
        fields_for: gives the fields of `Pass` that describe the networks, for whole packs of rows. It is told whether
            this is the first call, in which they are all the rows.
        cost: the work for one row, in weights.
        traced: whether to keep the first row's inputs and neurons in `trace`.
    """

    def __init__(
        self,
        layout: Layout,
        count: int,
        fields_for: Callable[[np.ndarray, bool], KernelFields],
        cost: int,
        traced: bool,
    ) -> None:
        self.count = count
        self._shape = (count, layout.inputs)
        self._results = np.zeros((count, len(layout.outputs)), np.float32)
        self._action = layout.action
        self._first = int(layout.low[0]) if layout.action == "discrete" else 0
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
        )
        self._address = self._job.address
        self._kernel = forward_kernel()
        self._run = unchecked(forward, 0, 0, np.empty((1, 1), _FLOAT32))
        self._fields_for = fields_for
        self._cost = cost
        self._choose(np.arange(count), is_first=True)

    def narrow(self, rows: np.ndarray) -> None:
        """Compute only these rows from now on, packed closely. The others keep their last action."""
        self._choose(rows, is_first=False)

    def _choose(self, rows: np.ndarray, is_first: bool) -> None:
        packs = -(-len(rows) // WIDTH)
        padded = rows[np.minimum(np.arange(packs * WIDTH), len(rows) - 1)].astype(np.int32)
        self._job.set(count=len(rows), rows=padded, **self._fields_for(padded, is_first))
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
