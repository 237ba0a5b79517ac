"""How far each car has come: its best distance, its laps, and when it last gained ground."""

import math

from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import Lanes, Mask, maximum, minimum, where
from neurocar_env.sim.memory import FINISHED, TIMED_OUT, Batch, Cars

_NEW_PROGRESS = 0.01  # m; less than this does not hold off the stall rule


@inlined
def race_length(batch: Batch, cars: Cars) -> Lanes:
    """Return the distance that counts as progress 1."""
    return cars.lap_length * (1.0 if batch.laps == math.inf else batch.laps)


@inlined
def succeeded(batch: Batch, cars: Cars) -> Mask:
    """Return which cars have finished, or have lasted to the time limit if that is the goal."""
    return (cars.outcome == FINISHED) | (cars.outcome == (TIMED_OUT if batch.lasting_succeeds else FINISHED))


@inlined
def record_progress(batch: Batch, cars: Cars, moved: Mask) -> Mask:
    """Count a step for the cars that took it. Returns those that finished the race with it."""
    steps = cars.steps + where(moved, 1.0, 0.0)
    goal = cars.lap_length * batch.laps
    best = where(moved, minimum(maximum(cars.best, cars.arc - cars.start_arc), goal), cars.best)
    cars.steps = steps
    cars.best = best

    gained = best > cars.mark + _NEW_PROGRESS
    cars.mark = where(gained, best, cars.mark)
    cars.mark_step = where(gained, steps, cars.mark_step)

    lapped = moved & ~(cars.contact > 0) & (best >= cars.lap_length * (cars.laps_done + 1.0))
    cars.lap_time = where(lapped, (steps - cars.lap_start_step) * batch.step_seconds, cars.lap_time)
    cars.lap_start_step = where(lapped, steps, cars.lap_start_step)
    cars.laps_done = cars.laps_done + where(lapped, 1.0, 0.0)
    return lapped & (best >= goal)
