"""One world as a vector of fixed size, for the critics that PettingZoo's `state()` serves."""

import numpy as np
from gymnasium.spaces import Box

from neurocar_env.config import Config
from neurocar_env.sim.memory import FINISHED, RUNNING
from neurocar_env.sim.roads import time_limit_on
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.telemetry import TELEMETRY_NAMES, fill_telemetry

# Each car's values. All are scaled to lie from -1 to 1.
CAR_VALUES = (
    *("running", "finished", "position", "distance", "time"),
    *("x", "y", "cos heading", "sin heading", "offset", "heading error"),
    *("forward speed", "side speed", "yaw rate", "steering"),
)
_FASTEST = 1.5  # of the top speed; a push or a slipstream takes a car a little past that
_FASTEST_TURN = 4 * np.pi  # rad/s; only a spin after a solid contact comes near it


def state_labels(config: Config) -> list[str]:
    """Return a name for each value of the state, such as "car_0 x"."""
    cars = [f"car_{number}" for number in range(config.cars)]
    cars += [f"opponent_{number}" for number in range(config.opponents)]
    return [f"{car} {value}" for car in cars for value in CAR_VALUES]


def state_space(config: Config) -> Box:
    """Return the space of `world_state`."""
    return Box(-1.0, 1.0, (config.world_size * len(CAR_VALUES),), np.float32)


def world_state(sim: Simulation) -> np.ndarray:
    """Return `CAR_VALUES` for each car of a simulation's only world. A car that is out keeps its last values."""
    table = np.empty((len(TELEMETRY_NAMES), sim.size))
    fill_telemetry(sim.address, table)
    now, cars, config = dict(zip(TELEMETRY_NAMES, table, strict=True)), sim.worlds[0], sim.config
    track = sim.tracks[int(sim.cars["track"][0, 0])]
    width = track.sides.max()
    low, high = track.centerline.min(axis=0), track.centerline.max(axis=0)
    (middle_x, middle_y), reach = (low + high) / 2, (high - low).max() / 2 + width
    outcomes, fastest = sim.field("outcome", cars), _FASTEST * config.car.top_speed
    distance = now["distance"] / track.length
    columns = [
        outcomes == RUNNING,
        outcomes == FINISHED,
        (sim.field("position", cars) - 1) / (sim.size - 1) if sim.race else [0.0],
        distance / config.laps if config.laps and track.closed else distance % 1 if track.closed else distance,
        now["time"] / time_limit_on(track, config),
        (now["x"] - middle_x) / reach,
        (now["y"] - middle_y) / reach,
        np.cos(now["heading"]),
        np.sin(now["heading"]),
        now["offset"] / width,
        now["heading_error"] / np.pi,
        now["forward_speed"] / fastest,
        now["side_speed"] / fastest,
        now["yaw_rate"] / _FASTEST_TURN,
        now["steering"] / config.car.max_steering,
    ]
    return np.clip(np.column_stack(columns), -1, 1).astype(np.float32).ravel()
