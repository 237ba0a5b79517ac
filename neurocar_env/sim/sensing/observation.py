"""An observation: the chosen sensors' values, one after another."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box

from neurocar_base.simd.flow import each_lane, switch
from neurocar_base.simd.kernels import inlined, transpose_into
from neurocar_base.simd.lanes import WIDTH, load, mask_of, store, where
from neurocar_base.simd.structs import Floats32, advanced, on_stack
from neurocar_env.config import Config
from neurocar_env.sim.memory import Batch, Cars
from neurocar_env.sim.sensing.fans import MAX_RAYS
from neurocar_env.sim.sensing.lookahead import lookahead_labels
from neurocar_env.sim.sensing.noise import add_noise
from neurocar_env.sim.sensing.sensors import SENSORS

_MOST_VALUES = WIDTH * sum(len(sensor.labels_for(range(MAX_RAYS))) for sensor in SENSORS.values())
_call_sensor = switch(lambda: [sensor.code for sensor in SENSORS.values()])


def describe(config: Config) -> tuple[list[str], Box, np.ndarray]:
    """Return a label for each observed value, the observation space, and each value's noise."""
    labels = {name: SENSORS[name].labels_for(config.rays) for name in config.sensors}
    if "lookahead" in labels:
        labels["lookahead"] = lookahead_labels(config.lookahead_scale)
    rows = [(*SENSORS[name].bounds, config.noise_on(name)) for name in labels for _ in labels[name]]
    low, high, noise = np.array(rows, np.float32).reshape(-1, 3).T.copy()
    return [label for name in labels for label in labels[name]], Box(low, high), noise


def sensor_fields(names: Sequence[str], rays: Sequence[float]) -> dict[str, int | np.ndarray]:
    """Return the fields of a `Batch` that make it observe these sensors."""
    sizes = [len(SENSORS[name].labels_for(rays)) for name in names]
    return {
        "sensors": np.array([list(SENSORS).index(name) for name in names], np.int32),
        "sensor_rows": np.cumsum([0, *sizes[:-1]], dtype=np.int32),
        "sensor_count": len(names),
        "observation_size": sum(sizes),
    }


@inlined
def observe(batch: Batch, cars: Cars, first: int, live: int, nearness: Floats32) -> None:
    """Write the observations of the lanes in `live`. `nearness` has a row for each ray."""
    # One row a value, one lane a car.
    start = first * batch.observation_size
    rows = advanced(batch.observations, start) if batch.observes_in_rows else on_stack(np.float32(0), _MOST_VALUES)
    for position in range(batch.sensor_count):
        own_rows = advanced(rows, batch.sensor_rows[position] * WIDTH)
        _call_sensor(batch.sensors[position], (batch, cars, live, nearness, own_rows))
    if batch.has_noise:
        add_noise(batch, cars, first, live, rows)
    if not batch.observes_in_rows:
        transpose_into(batch.observations, start, rows, batch.observation_size, live)


@inlined
def keep_last_observations(batch: Batch, pack: int, ended: int, waiting: int) -> None:
    """Keep what the cars that have just `ended` saw, to repeat while they are parked.

    A car that is `waiting` for the end of its race gets zeros instead, which a learner can tell from the road.
    """
    for lane in each_lane(0 if batch.observes_in_rows else ended & batch.learner_lanes):
        start = (pack * WIDTH + lane) * batch.observation_size
        for index in range(start, start + batch.observation_size):
            batch.last_observations[index] = 0.0 if waiting >> lane & 1 else batch.observations[index]
    if ended & waiting:
        racers = batch.race.racers[pack]
        racers.out_early = where(mask_of(ended & waiting), 1.0, racers.out_early)


@inlined
def repeat_last_observations(batch: Batch, pack: int) -> None:
    """Write the kept observations of a whole pack. The cars that are not parked then overwrite theirs."""
    index = pack * WIDTH * batch.observation_size
    end = 0 if batch.observes_in_rows else min((pack + 1) * WIDTH, batch.count) * batch.observation_size
    while index < end:
        store(batch.observations, index, load(batch.last_observations, index), end - index)
        index += WIDTH
