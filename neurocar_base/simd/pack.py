"""What an environment with a compiled step hands to a trainer; see `protocols.StepsCompiled`."""

from neurocar_base.simd.structs import Bytes, Floats32, Floats64, Struct, Words


class Pack(Struct):
    """Sixteen sub-environments, one a lane, that are stepped with no Python.

    The `range_kernel` at `step` is called with `(context, starting, 0)`. The lanes whose bits are set in `starting`
    ignore their actions, and give the first observation of `reset(seed=seeds[lane])`. Other lanes take a step, unless
    their episode has ended or never began: what they give then is ignored.

    Where several players share a game, they have consecutive lanes, and lanes that make no whole game stay unused.
    A game's lanes start together, once all their episodes have ended. Each reports its own ending when it comes.
    """

    step: int
    context: int
    action_repeat: int  # simulation steps in a call; an episode's last may have fewer
    seeds: Words
    actions: Floats32  # lane by lane; a Discrete action is one value
    observations: Floats32  # value by value, each for all sixteen lanes
    rewards: Floats64
    terminated: Bytes
    truncated: Bytes
    succeeded: Bytes
    lengths: Floats64  # simulation steps since each episode began
