"""Adding up episodes, sixteen at a time, for both kinds of rollout."""

from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import WIDTH, bits, load, load_flags, mask_of, store, where
from neurocar_base.simd.structs import Bytes, Floats64


@inlined
def add_step(live: int, returns: Floats64, rewards: Floats64, terminated: Bytes, truncated: Bytes) -> int:
    """Add a step's rewards to the returns of the lanes in `live`. Return those of them whose episode has ended."""
    store(returns, 0, load(returns, 0) + where(mask_of(live), load(rewards, 0), 0.0), WIDTH)
    return live & bits(load_flags(terminated, 0) | load_flags(truncated, 0))
