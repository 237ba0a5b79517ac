"""Whether a driver can drive from a real car's lidar and speed, and the constants that its `drive` then needs."""

from dataclasses import dataclass

import gymnasium
import numpy as np

from neurocar_env import IDS, Config
from neurocar_env.sim.car.chassis import substeps_for
from neurocar_env.sim.car.dynamics import GAIN_FROM_REST, SLOW_DOWN_GAIN, SPEED_UP_GAIN
from neurocar_env.sim.sensing.commands import MEAN_SECONDS
from trainers import EnvDescription
from trainers.environments.sources import short_id

REAL_SENSORS = ("distance", "proximity", "hit", "speed", "commands")

# What each action value, or each discrete action, adds to the steering and to the pedal, as in sim/car/controls.py.
_AS_GIVEN = ((1, 0), (0, 1))
_CONTROLS = {
    "continuous": _AS_GIVEN,
    "gas": _AS_GIVEN,
    "speed": ((1, 0), (0, 0.5)),
    "opposed": ((1, 0), (-1, 0), (0, 1), (0, -1)),
    "buttons": ((0, 1), (1, 0), (-1, 0), (0, -1)),
    "discrete": tuple((steering, pedal) for pedal in (0, 1, -1) for steering in (0, 1, -1)),
}
_END_SLACK = np.radians(1.0)  # lidars round their field of view
_EDGE_RATIO = 1.5  # a wall this much farther in the next beam is another wall, unless it is seen almost edge-on
_MOST_TURNS = 1.5  # a spinning lidar's scan may overlap itself a little


@dataclass(frozen=True)
class Constant:
    """A number or a list of numbers that the templates of `drive` use by name, with a comment that explains it."""

    name: str
    value: float | list[float]
    comment: str


@dataclass(frozen=True)
class Drive:
    """What an exported `drive` knows of its driver: the sensors in the observation's order, and the constants."""

    sensors: tuple[str, ...]
    constants: tuple[Constant, ...]


def config_of(env: EnvDescription) -> Config | None:
    """Return the options of NeuroCar's environment under any wrappers, or None for another. No user's code is run."""
    if env.id is None or short_id(env.id) not in IDS:
        return None
    options = gymnasium.spec(short_id(env.id)).kwargs | env.options
    return Config.parse({name: value for name, value in options.items() if name in Config.model_fields})


def why_no_drive(env: EnvDescription, config: Config | None) -> str | None:
    """Return why a real car cannot give a driver of this environment its observations, or None if it can."""
    if env.wrappers:
        return "it was trained under a wrapper, whose code may change what it senses or does"
    if env.factory:
        return "a function made its environment, and that code may change what it senses or does"
    if config is None:
        return "it does not name one of NeuroCar's own environments, so its sensors are unknown"
    if unreal := [name for name in config.observe if name not in REAL_SENSORS]:
        return (
            f"it observes {', '.join(unreal)}, which a scan and a speed do not give; "
            f"train with env.observe chosen from {', '.join(REAL_SENSORS)}"
        )
    return None


def drive_for(config: Config) -> Drive:
    """Return what `drive` needs to sense and act as a car does under these options."""
    car, seconds = config.car, 1 / config.steps_per_second
    per_substep = substeps_for(car, config.car_ranges, seconds, config.contact == "solid") / seconds
    up, down, from_rest = (
        car.mass * min(gain, per_substep) for gain in (SPEED_UP_GAIN, SLOW_DOWN_GAIN, SPEED_UP_GAIN * GAIN_FROM_REST)
    )
    steering, pedal = np.array(_CONTROLS[config.actions], float).T.tolist()
    sets_speed = config.actions == "speed"
    constants = (
        Constant("STEPS_PER_SECOND", config.steps_per_second, "calls of drive in a second"),
        Constant("ACTION_REPEAT", config.action_repeat, "calls for which an action is held"),
        Constant("RAY_ANGLES", np.radians(config.rays).tolist(), "rad, counter-clockwise from straight ahead"),
        Constant("RAY_RANGE", config.ray_range, "m"),
        Constant("END_SLACK", float(_END_SLACK), "rad by which a ray may lie outside the scan"),
        Constant("EDGE_RATIO", _EDGE_RATIO, "neighbouring ranges that differ by more are not interpolated"),
        Constant("MOST_TURNS", _MOST_TURNS, "a scan that goes round more often is not in radians"),
        Constant("TOP_SPEED", car.top_speed, "m/s"),
        Constant("MAX_STEERING", car.max_steering, "rad"),
        Constant("STEERING_A_STEP", car.steering_rate * seconds / car.max_steering, "as a share of MAX_STEERING"),
        Constant("MEAN_RATE", min(seconds / MEAN_SECONDS, 1.0), "a step's weight in the mean steering"),
        Constant("TO_STEERING", steering, "what each action value, or each choice, adds to the steering"),
        Constant("TO_PEDAL", pedal, "and to the pedal"),
        Constant("PEDAL_OFFSET", 0.5 * sets_speed, "the pedal when all action values are 0"),
        Constant("PEDAL_IS_SPEED", int(sets_speed), "1: the pedal is a share of TOP_SPEED; 0: it is a throttle"),
        Constant("DRIVE_FORCE", car.drive_force, "N at full throttle"),
        Constant("BRAKE_FORCE", car.brake_force, "N at full brake"),
        Constant("DRAG", car.drag, "N per (m/s)^2"),
        Constant("SPEED_UP_GAIN", up, "N that the speed controller gives for each m/s below its target"),
        Constant("FROM_REST_GAIN", from_rest, "the same, at rest"),
        Constant("SLOW_DOWN_GAIN", down, "the same, above its target"),
    )
    return Drive(config.sensors, constants)
