"""What a step reports beside the observations: two tables with a named row a quantity and a column a car."""

import math

from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import Lanes, store
from neurocar_env.sim.memory import CRASHED, FINISHED, STALLED, TIMED_OUT, Batch, Cars
from neurocar_env.sim.task.progress import race_length

# The last rows of numbers are written only with traffic, and only with held actions.
NUMBER_ROWS = 5
REWARD_ROW, PROGRESS_ROW, LAP_TIME_ROW, PASSED_ROW, STEPS_ROW = range(NUMBER_ROWS)
FLAG_ROWS = 4
TERMINATED_ROW, TRUNCATED_ROW, SUCCESS_ROW, CRASHED_ROW = range(FLAG_ROWS)


@inlined
def report(batch: Batch, cars: Cars, first: int, reward: Lanes) -> None:
    """Write a pack's columns."""
    stride = batch.count
    columns = batch.count - first
    outcome = cars.outcome
    store(batch.numbers, REWARD_ROW * stride + first, reward, columns)
    store(batch.numbers, PROGRESS_ROW * stride + first, cars.best / race_length(batch, cars), columns)
    store(batch.numbers, LAP_TIME_ROW * stride + first, cars.lap_time, columns)
    if batch.traffic_slots:
        store(batch.numbers, PASSED_ROW * stride + first, cars.passed, columns)
    if batch.action_repeat > 1:
        store(batch.numbers, STEPS_ROW * stride + first, cars.steps, columns)

    terminated = (outcome >= FINISHED) & (outcome <= STALLED)
    truncated = (outcome == TIMED_OUT) | (cars.steps >= batch.max_steps)
    success = outcome == (TIMED_OUT if batch.laps == math.inf else FINISHED)
    store(batch.flags, TERMINATED_ROW * stride + first, terminated, columns)
    store(batch.flags, TRUNCATED_ROW * stride + first, truncated, columns)
    store(batch.flags, SUCCESS_ROW * stride + first, success, columns)
    store(batch.flags, CRASHED_ROW * stride + first, outcome == CRASHED, columns)
