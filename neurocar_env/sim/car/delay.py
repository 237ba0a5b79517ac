"""Controls that reach the car some steps after they were given. Until the first arrives, it coasts straight on."""

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import called, inlined
from neurocar_base.simd.lanes import WIDTH, load, store
from neurocar_base.simd.structs import Floats32, advanced
from neurocar_env.sim.memory import Batch

CONTROLS_A_PACK = 2 * WIDTH


@inlined
def _slot(batch: Batch, pack: int, place: int) -> Floats32:
    return advanced(batch.delayed, (pack * batch.action_delay + place) * CONTROLS_A_PACK)


@inlined
def controls_due(batch: Batch, pack: int) -> Floats32:
    """Return the steering and throttle that reach each of a pack's cars in this simulation step."""
    if batch.action_delay:
        return _slot(batch, pack, batch.delay_places[pack])
    return advanced(batch.controls, pack * CONTROLS_A_PACK)


@inlined
def queue_controls(batch: Batch, pack: int) -> None:
    """At the end of a simulation step, put the newest controls in the place of those that were used."""
    place = batch.delay_places[pack]
    for half in (0, WIDTH):
        store(_slot(batch, pack, place), half, load(batch.controls, pack * CONTROLS_A_PACK + half), WIDTH)
    batch.delay_places[pack] = place + 1 if place + 1 < batch.action_delay else 0


@called
def drop_controls(batch: Batch, pack: int, lanes: int) -> None:
    """Clear the delayed controls of these lanes, so that nothing from an earlier episode reaches them."""
    for lane in each_lane(lanes):
        for place in range(batch.action_delay):
            slot = _slot(batch, pack, place)
            slot[2 * lane] = slot[2 * lane + 1] = 0.0
