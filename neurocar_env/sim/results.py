"""What a step reports beside the observations: two tables with a named row a quantity and a column a car."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from neurocar_base.protocols import STEPS_KEY
from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, mask_of, maximum, store
from neurocar_env.sim.memory import CRASHED, FINISHED, STALLED, TIMED_OUT, Batch, Cars
from neurocar_env.sim.task.progress import race_length, succeeded

if TYPE_CHECKING:
    from neurocar_env.config import Config

# The last rows of numbers are written only with traffic, with held actions, and in races.
NUMBER_ROWS = 6
REWARD_ROW, PROGRESS_ROW, LAP_TIME_ROW, PASSED_ROW, STEPS_ROW, POSITION_ROW = range(NUMBER_ROWS)
FLAG_ROWS = 4
TERMINATED_ROW, TRUNCATED_ROW, SUCCESS_ROW, CRASHED_ROW = range(FLAG_ROWS)


def extra_rows(config: "Config", has_traffic: bool) -> dict[str, int]:
    """The keys of `info` that only some options bring, with their rows. All are whole numbers."""
    brought = {"cars_passed": has_traffic, STEPS_KEY: config.action_repeat > 1, "position": config.world_size > 1}
    rows = {"cars_passed": PASSED_ROW, STEPS_KEY: STEPS_ROW, "position": POSITION_ROW}
    return {key: row for key, row in rows.items() if brought[key]}


def info_columns(numbers: np.ndarray, flags: np.ndarray, extras: Mapping[str, int]) -> dict[str, np.ndarray]:
    """The values of `info`, with an entry a car."""
    return {
        "progress": numbers[PROGRESS_ROW],
        "is_success": flags[SUCCESS_ROW],
        "crashed": flags[CRASHED_ROW],
        "lap_time": numbers[LAP_TIME_ROW],
        **{key: numbers[row].astype(np.int64) for key, row in extras.items()},
    }


@inlined
def report(batch: Batch, cars: Cars, first: int, reward: Lanes, waiting: int) -> None:
    """Write a pack's columns. The lanes in `waiting` do not yet say that they have ended."""
    stride = batch.count
    columns = batch.count - first
    outcome = cars.outcome
    store(batch.numbers, REWARD_ROW * stride + first, reward, columns)
    store(batch.numbers, PROGRESS_ROW * stride + first, maximum(cars.best, 0.0) / race_length(batch, cars), columns)
    store(batch.numbers, LAP_TIME_ROW * stride + first, cars.lap_time, columns)
    if batch.traffic_slots:
        store(batch.numbers, PASSED_ROW * stride + first, cars.passed, columns)
    if batch.action_repeat > 1:
        store(batch.numbers, STEPS_ROW * stride + first, cars.steps, columns)
    if batch.world_size > 1:
        store(batch.numbers, POSITION_ROW * stride + first, batch.race.rivalries[first // WIDTH].position, columns)

    terminated = (outcome >= FINISHED) & (outcome <= STALLED) & ~mask_of(waiting)
    truncated = (outcome == TIMED_OUT) | (cars.steps >= batch.max_steps)
    store(batch.flags, TERMINATED_ROW * stride + first, terminated, columns)
    store(batch.flags, TRUNCATED_ROW * stride + first, truncated, columns)
    store(batch.flags, SUCCESS_ROW * stride + first, succeeded(batch, cars), columns)
    store(batch.flags, CRASHED_ROW * stride + first, outcome == CRASHED, columns)
