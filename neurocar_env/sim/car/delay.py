"""Controls that reach the car some time after they were given. Until the first arrives, both are zero."""

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import called, clip, inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, convert, load, store, unzip, where
from neurocar_base.simd.structs import Floats32, advanced
from neurocar_env.sim.memory import Batch

CONTROLS_A_PACK = 2 * WIDTH


@inlined
def _slot(batch: Batch, pack: int, place: int) -> Floats32:
    return advanced(batch.history, (pack * batch.history_length + place) * CONTROLS_A_PACK)


@inlined
def controls_given(batch: Batch, pack: int, steps_ago: int) -> tuple[Lanes, Lanes]:
    """Return the steering and pedal that a pack's cars were given so many simulation steps ago, from -1 to 1."""
    controls = advanced(batch.controls, pack * CONTROLS_A_PACK)
    if steps_ago:
        place = batch.history_places[pack] - steps_ago
        controls = _slot(batch, pack, place + batch.history_length if place < 0 else place)
    steer, pedal = unzip(load(controls, 0), load(controls, WIDTH))
    return convert(clip(steer, -1.0, 1.0), 0.0), convert(clip(pedal, -1.0, 1.0), 0.0)


@inlined
def controls_due(batch: Batch, pack: int, substep: int) -> tuple[Lanes, Lanes]:
    """Return the steering and pedal that reach a pack's cars in this substep of a simulation step."""
    steer, pedal = controls_given(batch, pack, 0)
    if batch.history_length:
        steering_lag = (batch.steering_delay - substep + batch.substeps - 1) // batch.substeps  # in whole steps
        for delay in range(batch.least_delay, batch.most_delay + 1):
            is_due = batch.cars[pack].delay == float(delay)
            steer = where(is_due, controls_given(batch, pack, delay + steering_lag)[0], steer)
            pedal = where(is_due, controls_given(batch, pack, delay)[1], pedal)
    return steer, pedal


@inlined
def queue_controls(batch: Batch, pack: int) -> None:
    """At the end of a simulation step, put its controls in the place of the oldest."""
    place = batch.history_places[pack]
    for half in (0, WIDTH):
        store(_slot(batch, pack, place), half, load(batch.controls, pack * CONTROLS_A_PACK + half), WIDTH)
    batch.history_places[pack] = place + 1 if place + 1 < batch.history_length else 0


@called
def drop_controls(batch: Batch, pack: int, lanes: int) -> None:
    """Clear the delayed controls of these lanes, so that nothing from an earlier episode reaches them."""
    for lane in each_lane(lanes):
        for place in range(batch.history_length):
            slot = _slot(batch, pack, place)
            slot[2 * lane] = slot[2 * lane + 1] = 0.0
