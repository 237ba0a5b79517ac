"""When an episode ends, and why."""

from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import Mask, where
from neurocar_env.sim.memory import CRASHED, CUT_SHORT, FINISHED, RUNNING, STALLED, TIMED_OUT, Batch, Cars


@inlined
def decide_ending(batch: Batch, cars: Cars, moved: Mask, finished: Mask) -> None:
    """Set the outcome of the cars that took this step. Later lines take precedence."""
    outcome = where(cars.steps >= batch.max_steps, CUT_SHORT, RUNNING)
    outcome = where(cars.steps >= cars.step_limit, TIMED_OUT, outcome)
    outcome = where(cars.steps - cars.mark_step >= batch.stall_steps, STALLED, outcome)
    outcome = where(cars.contact > 0, CRASHED, outcome)
    outcome = where(finished, FINISHED, outcome)
    cars.outcome = where(moved, outcome, cars.outcome)
