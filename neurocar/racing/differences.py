"""Says in words what differs between the cars of a race. Sensors and actions are the drivers' own, and are left out."""

from collections.abc import Sequence

from neurocar.racing.rules import has_own_code
from neurocar_env import Car, Config, Driving
from trainers import EnvDescription

# The options, other than the car, that can change who wins.
_RULES = (
    *("laps", "time_limit", "goal", "contact", "random_start", "traffic", "obstacles", "car_ranges"),
    *("opponents", "opponent_pace", "slipstream", "grid_variation", "steps_per_second"),
)
_RULES_IN_STEPS = ("stall_steps", "action_delay")  # a ghost with another rate has them scaled, to last as long


def differences_of_ghosts(names: Sequence[str], envs: Sequence[EnvDescription], cores: Sequence[Driving]) -> list[str]:
    """Return a phrase for each option that differs between ghosts, such as "grip: 3 for ann, 1.1 for bob"."""
    configs = [core.config for core in cores]
    cars = [config.car for config in configs]
    # Between two models nearly everything differs, so only the fields that someone has changed are listed.
    changed = [
        field
        for field in Car.model_fields
        if any(getattr(car, field) != getattr(Car.parse({"name": car.name}), field) for car in cars)
    ]
    has_one_rate = len({config.steps_per_second for config in configs}) == 1
    rules = (*_RULES, *(_RULES_IN_STEPS if has_one_rate else ()))
    table: dict[str, list[object]] = {
        "car": [car.name for car in cars],
        **{field: [getattr(car, field) for car in cars] for field in changed},
        "reverse_gear": [config.has_reverse_gear for config in configs],
        **{rule: [getattr(config, rule) for config in configs] for rule in rules},
        "against": [" and ".join(filter(None, core.opponent_names)) or None for core in cores],
        "own code": [" and ".join(env.wrappers) or (env.name if has_own_code(env) else None) for env in envs],
    }
    phrases = (_who_has_what(option, names, values) for option, values in table.items())
    return [phrase for phrase in phrases if phrase]


def differences_on_one_road(config: Config) -> list[str]:
    """Return a phrase for each value that the cars of a shared road draw for themselves."""
    ranges = {**config.car_ranges, "action_delay": config.delays}
    return [
        f"{option.replace('_', ' ')}: each car draws its own, from {low:g} to {high:g}"
        for option, (low, high) in ranges.items()
        if low < high
    ]


def _who_has_what(option: str, names: Sequence[str], values: Sequence[object]) -> str:
    groups: dict[str, list[str]] = {}
    for name, value in zip(names, values, strict=True):
        groups.setdefault(_in_words(value), []).append(name)
    if len(groups) == 1:
        return ""
    *rare, (usual, most) = sorted(groups.items(), key=lambda group: len(group[1]))
    parts = [f"{value} for {' and '.join(owners)}" for value, owners in rare]
    parts.append(f"{usual} for {most[0] if len(most) == 1 else 'the others'}")
    return f"{option.replace('_', ' ')}: {', '.join(parts)}"


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "none" if value in (None, {}) else str(value)
