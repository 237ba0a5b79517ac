"""What a step reports beside the observations: two tables with a named row a quantity and a column a car."""

from typing import Any

from neurocar_base.protocols import STEPS_KEY, Info
from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.lanes import WIDTH, Lanes, integer_bits, mask_of, maximum, store
from neurocar_env.config import Config
from neurocar_env.sim.memory import CRASHED, FINISHED, STALLED, TIMED_OUT, Batch, Cars
from neurocar_env.sim.task.progress import race_length, succeeded

# From the contact on, the rows hold int64. The last are written only with traffic, with held actions, and in races.
NUMBER_ROWS = 7
REWARD_ROW, PROGRESS_ROW, LAP_TIME_ROW, CONTACT_ROW, PASSED_ROW, STEPS_ROW, POSITION_ROW = range(NUMBER_ROWS)
FLAG_ROWS = 4
TERMINATED_ROW, TRUNCATED_ROW, SUCCESS_ROW, CRASHED_ROW = range(FLAG_ROWS)


def extra_rows(config: Config, has_traffic: bool) -> dict[str, int]:
    """Return the keys of `info` that only some options bring, with their rows. All are whole numbers."""
    brought = [
        ("cars_passed", PASSED_ROW, has_traffic),
        (STEPS_KEY, STEPS_ROW, config.action_repeat > 1 or config.cars > 1),
        ("position", POSITION_ROW, config.world_size > 1),
    ]
    return {key: row for key, row, is_brought in brought if is_brought}


def fill_info(info: Info, numbers: Any, flags: Any, integers: Any, extras: dict[str, int]) -> Info:
    """Fill in `info` from the two tables, or from one car's column of each. `integers` is `numbers`, read as int64."""
    info["progress"] = numbers[PROGRESS_ROW]
    info["is_success"] = flags[SUCCESS_ROW]
    info["crashed"] = flags[CRASHED_ROW]
    info["lap_time"] = numbers[LAP_TIME_ROW]
    info["contact"] = integers[CONTACT_ROW]
    for key in extras:
        info[key] = integers[extras[key]]
    return info


@inlined
def report(batch: Batch, cars: Cars, first: int, reward: Lanes, steps_before: Lanes, waiting: int) -> None:
    """Write a pack's columns of both tables. The lanes in `waiting` do not yet say that they have ended."""
    stride = batch.count
    columns = batch.count - first
    outcome = cars.outcome
    store(batch.numbers, REWARD_ROW * stride + first, reward, columns)
    store(batch.numbers, PROGRESS_ROW * stride + first, maximum(cars.best, 0.0) / race_length(batch, cars), columns)
    store(batch.numbers, LAP_TIME_ROW * stride + first, cars.lap_time, columns)
    store(batch.numbers, CONTACT_ROW * stride + first, integer_bits(cars.contact), columns)
    if batch.traffic_slots:
        store(batch.numbers, PASSED_ROW * stride + first, integer_bits(cars.passed), columns)
    if batch.reports_steps:
        store(batch.numbers, STEPS_ROW * stride + first, integer_bits(cars.steps - steps_before), columns)
    if batch.world_size > 1:
        position = batch.race.racers[first // WIDTH].position
        store(batch.numbers, POSITION_ROW * stride + first, integer_bits(position), columns)

    terminated = (outcome >= FINISHED) & (outcome <= STALLED) & ~mask_of(waiting)
    truncated = (outcome == TIMED_OUT) | (cars.steps >= batch.max_steps)
    store(batch.flags, TERMINATED_ROW * stride + first, terminated, columns)
    store(batch.flags, TRUNCATED_ROW * stride + first, truncated, columns)
    store(batch.flags, SUCCESS_ROW * stride + first, succeeded(batch, cars), columns)
    store(batch.flags, CRASHED_ROW * stride + first, outcome == CRASHED, columns)
