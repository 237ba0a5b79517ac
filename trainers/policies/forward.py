"""Networks made ready to turn a batch of observations into a batch of actions."""

from collections.abc import Callable

import numpy as np

from neurocar_base.simd.kernels import unchecked
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records, aligned_zeros
from neurocar_base.simd.threads import Threaded
from trainers.policies.kernel import ACTION_KINDS, Pass, forward, forward_kernel
from trainers.policies.layout import ACTIVATIONS, MAX_NEURONS, Layout
from trainers.policies.networks import KernelFields, Networks

_WEIGHTS_A_THREAD = 30_000  # less work than this does not repay waking a thread
_FLOAT32 = np.dtype(np.float32)
_ACTION_TYPES: dict[str, np.dtype] = {"box": _FLOAT32, "discrete": np.dtype(np.int64), "binary": np.dtype(np.int8)}


def _layout_fields(layout: Layout) -> KernelFields:
    return {
        "inputs": layout.inputs,
        "shift": np.array(layout.shift, np.float32),
        "scale": np.array(layout.scale, np.float32),
        "clip": layout.clip,
        "memory_size": layout.memory,
        "hidden_activation": ACTIVATIONS.index(layout.activation),
        "sizes": np.array(layout.sizes, np.int32),
        "outputs": len(layout.outputs),
        "output_activations": np.array([ACTIVATIONS.index(name) for name in layout.outputs], np.int32),
        "output_maps": layout.output_maps(),
        "action_kind": ACTION_KINDS.index(layout.action),
        "first_choice": layout.low[0] if layout.action == "discrete" else 0,
    }


class Forward:
    """A compiled `ForwardPass`. Row i goes through network i, or all `count` rows through a single network.

    Args:
        layout: the networks' inputs and outputs.
        count: the number of rows.
        fields: those of `Pass` that describe the networks.
        cost: the work for one row, in weights.
        traced: whether to keep the first row's inputs and neurons in `trace`.
        weights_for: gives the `weights` field for whole packs of rows, if it depends on them.
    """

    def __init__(
        self,
        layout: Layout,
        count: int,
        fields: KernelFields,
        cost: int,
        traced: bool,
        weights_for: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self.count = count
        self._shape = (count, layout.inputs)
        self._results = np.zeros((count, *layout.action_shape), np.float32)
        self._action_type = _ACTION_TYPES[layout.action]
        self.trace = np.zeros(MAX_NEURONS if traced else 0, np.float32)
        self._job = Records(Pass).set(**_layout_fields(layout), **fields)
        self._job.set(results=self._results, trace=self.trace, traced=traced)
        self._address = self._job.address
        self._kernel = forward_kernel()
        self._run = unchecked(forward, 0, 0, np.empty((1, 1), _FLOAT32))
        self._weights_for = weights_for
        self._cost = cost
        self._memory_size = layout.memory
        self._rows = np.arange(count)
        self._choose(self._rows)
        self.memories = np.zeros((count, layout.memory), np.float32)

    @property
    def memories(self) -> np.ndarray:
        """A copy of what each row remembers. Rows that were left out by `narrow` have zeros."""
        whole = np.zeros((self.count, self._memory_size), np.float32)
        places = np.arange(len(self._rows))
        whole[self._rows] = self._packed_memories[places // WIDTH, :, places % WIDTH]
        return whole

    @memories.setter
    def memories(self, whole: np.ndarray) -> None:
        packs = -(-len(self._rows) // WIDTH)
        packed = aligned_zeros(packs * self._memory_size * WIDTH, np.float32)
        self._packed_memories = packed.reshape(packs, self._memory_size, WIDTH)
        places = np.arange(len(self._rows))
        self._packed_memories[places // WIDTH, :, places % WIDTH] = whole[self._rows]
        self._job.set(memories=packed)

    def narrow(self, rows: np.ndarray) -> None:
        """Compute only these rows from now on, packed closely. The others keep their last action."""
        if self._memory_size:
            memories, self._rows = self.memories, rows
            self.memories = memories
        self._choose(rows)

    def _choose(self, rows: np.ndarray) -> None:
        packs = -(-len(rows) // WIDTH)
        padded = rows[np.minimum(np.arange(packs * WIDTH), len(rows) - 1)].astype(np.int32)
        self._job.set(count=len(rows), rows=padded)
        if self._weights_for:
            self._job.set(weights=self._weights_for(padded))
        shares = len(rows) * self._cost // _WEIGHTS_A_THREAD
        self._threaded = Threaded(self._kernel, self._address, packs, shares) if shares > 1 else None

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """Return a row of actions for each row of observations. The next call overwrites them."""
        if not (observations.dtype is _FLOAT32 and observations.shape == self._shape and observations.flags.carray):
            observations = np.array(observations, _FLOAT32, order="C").reshape(self._shape)
        if self._threaded is None:
            self._run(self._address, self._kernel, observations)
        else:
            self._run(self._address, 0, observations)
            self._threaded()
        return self._results.astype(self._action_type, copy=False)


class PackPass(Records):
    """A `Pass` of the compiled rollout: from one pack's observations to its actions, with a network in each lane."""

    def __init__(self, networks: Networks, pack: Records) -> None:
        super().__init__(Pass)
        self._rows = aligned_zeros(WIDTH, np.int32)
        self.set(
            **_layout_fields(networks.layout),
            count=WIDTH,
            rows=self._rows,
            in_pack=True,
            observations=pack.array["observations"][0],
            results=pack.array["actions"][0],
            memories=aligned_zeros(networks.layout.memory * WIDTH, np.float32),
            weights=aligned_zeros(networks.layout.weight_count * WIDTH, np.float32),
        )

    def use(self, fields: KernelFields) -> None:
        """From now on, load lanes from the networks whose `rollout_fields` these are."""
        self._rows.fill(0)  # idle lanes are computed too
        self.set(**fields)
