"""The text at the top of an exported file: where the driver is from, and the unit of each input and output."""

import json
import math
import os
import textwrap

from neurocar.drivers import Driver
from neurocar.exporting.program import Program
from neurocar_env import Config
from neurocar_env.sim.car.controls import LABELS
from neurocar_env.sim.sensing.commands import MEAN_SECONDS
from neurocar_env.sim.sensing.lookahead import FULL_RADIUS, NEARLY_STRAIGHT, STATIONS
from neurocar_env.sim.sensing.observation import describe
from neurocar_env.sim.sensing.sensors import FULL_YAW_RATE, SENSORS
from trainers.policies.champion import About
from trainers.policies.layout import UNBOUNDED, Layout

_WIDTH = 110  # characters


def header_lines(driver: Driver, about: About, program: Program, config: Config | None) -> list[str]:
    """Return the header as lines of printable ASCII.

    A user's text is always a JSON string. So it cannot end a line, or end one in a backslash or a trigraph.
    It is also never in the first two lines, where Python would look for the name of an encoding.
    """
    env, layout = driver.env, program.layout
    lines = ["A driver that was exported by NeuroCar. It runs without NeuroCar.", ""]
    track = config.track if config and isinstance(config.track, str | os.PathLike) else None
    facts = {"driver": driver.name, "run": about.get("run"), "algorithm": about.get("algo"), "environment": env.id}
    facts |= {"track": str(track or ""), "made by": env.factory}
    lines += [f"{name}: {_quoted(value)}" for name, value in facts.items() if value]
    lines += [f"wrapper: {_quoted(name)}" for name in env.wrappers]
    if env.wrappers or env.factory:
        lines.append("That code is not in this file. If it changes observations or actions, do the same around it.")
    if config:
        rate, repeat = config.steps_per_second, config.action_repeat
        lines += [f"steps_per_second: {rate}", f"action_repeat: {repeat}"]
        lines.append(f"So the network acts {rate / repeat:g} times a second.")
    if layout.memory:
        lines.append(f"It remembers {layout.memory} values from one action to the next. They start at 0.")
    lines += ["", f"Inputs ({program.observation.size}). Give them as listed: the normaliser is inside."]
    lines += _inputs(about, program, config)
    return [*lines, "", *_outputs(about, layout, config)]


def wrapped(sentences: str) -> list[str]:
    """Return sentences, which must hold none of a user's text, as lines of a header."""
    return textwrap.wrap(sentences, _WIDTH)


def _quoted(text: object) -> str:
    return json.dumps(str(text).replace("\N{DEGREE SIGN}", " deg"))


def _inputs(about: About, program: Program, config: Config | None) -> list[str]:
    picture, lines = program.layout.picture, []
    pixels = math.prod(picture) if picture else 0
    if picture:
        ground = f"; its longer side shows {config.picture_metres:g} m" if config and config.has_pixels else ""
        shape = f"{picture[0]} rows, {picture[1]} columns and {picture[2]} channels"
        lines.append(f"  0 to {pixels - 1}: a picture of {shape}, in that order, 0 to 255{ground}")
    count = program.observation.size - pixels
    labels, units = list(about.get("observation_labels", ())), ["as the environment gives it"] * count
    if config and len(own := describe(config)[0]) == count and labels in ([], own):
        labels, units = own, [unit for name in config.sensors for unit in _sensor_units(name, config)]
    if len(labels) != count:
        labels = [f"input {number + 1}" for number in range(count)]
    rows = enumerate(zip(labels, units, strict=True), pixels)
    lines += [f"  {index}: {_quoted(label)}: {unit}" for index, (label, unit) in rows]
    if config and {"distance", "proximity", "hit"} & {*config.observe}:
        lines.append("Rays start at the car's centre. Angles are counter-clockwise from ahead, so left is positive.")
    return lines


def _sensor_units(name: str, config: Config) -> list[str]:
    car, reach, sensor = config.car, f"{config.ray_range:g} m", SENSORS[name]
    speed, steering = f"m/s / {car.top_speed:g}", f"rad / {car.max_steering:g}"
    pedal = f"target {speed}" if config.actions == "speed" else "throttle, or brake if negative"
    units = {
        "distance": [f"range / {reach}"],
        "proximity": [f"1 - range / {reach}"],
        "hit": [f"1 if the range is under {reach}, else -1"],
        "speed": [speed],
        "velocity": [speed],
        "steering": [steering],
        "yaw_rate": [f"rad/s / {FULL_YAW_RATE:g}"],
        "commands": [
            f"the last command, in {steering}",
            f"the last command, as {pedal}",
            f"{steering}, following the commands at {car.steering_rate:g} rad/s",
            f"{steering}, the expected steering averaged with a time constant of {MEAN_SECONDS:g} s",
        ],
        "lookahead": [
            "-1 at the road's right edge and 1 at its left",
            "the sine of the angle to the centre line",
            *_curvature_units("mean curvature", config),
            *_curvature_units("mean absolute curvature", config),
        ],
        "rivals": [
            "1 if there is such a car in range, else 0",
            *2 * [f"m / {config.ray_range:g}"],
            *2 * [f"its velocity less this car's, in {speed}"],
        ],
    }.get(name, [f"as NeuroCar's {name} sensor gives it"])
    count = len(sensor.labels_for(config.rays))
    return [f"{units[row % len(units)]}, from {sensor.bounds[0]:g} to {sensor.bounds[1]:g}" for row in range(count)]


def _curvature_units(what: str, config: Config) -> list[str]:
    radius = FULL_RADIUS * config.lookahead_scale
    root = f"c / sqrt(|c| + {NEARLY_STRAIGHT:g}), where c is {radius:.4g} m times the stretch's {what}"
    return [root] * (len(STATIONS) - 1)


def _outputs(about: About, layout: Layout, config: Config | None) -> list[str]:
    count = len(layout.outputs)
    labels, units = list(about.get("action_labels", ())), ["as the environment takes it"] * count
    if config and len(own := LABELS[config.actions]) == count and labels in ([], own):
        labels, units = own, [_action_unit(label, config) for label in own]
    if len(labels) != count:
        labels = [f"output {number + 1}" for number in range(count)]
    if layout.action == "discrete":
        choices = [f"  {number}: {_quoted(label)}" for number, label in enumerate(labels, int(layout.low[0]))]
        full = [f"A turn is {config.car.max_steering:g} rad; gas and brake are full."] if config else []
        return ["Output (1): the number of one of these actions.", *choices, *full]
    lines = [f"Outputs ({count})."]
    for index, (label, unit, *ends) in enumerate(zip(labels, units, layout.low, layout.high, strict=True)):
        low, high = (end if abs(end) < UNBOUNDED else end * math.inf for end in ends)
        span = "0 or 1" if layout.action == "binary" else f"from {low:g} to {high:g}"
        lines.append(f"  {index}: {_quoted(label)}: {span}; {unit}")
    return lines


def _action_unit(label: str, config: Config) -> str:
    car = config.car
    pedal = f"a share of {car.drive_force:g} N of drive, or if negative of {car.brake_force:g} N of braking"
    if label == "steering":
        return f"times {car.max_steering:g} is the steering angle in rad, positive to the left"
    if label == "target speed":
        return f"(value + 1) / 2 * {car.top_speed:g} is the target speed in m/s"
    if label in ("left", "right"):
        return f"(left - right) * {car.max_steering:g} is the steering angle in rad, up to that much"
    if config.actions in ("opposed", "buttons"):
        return f"{'accelerate - decelerate' if config.actions == 'opposed' else 'forward - reverse'} is {pedal}"
    return pedal
