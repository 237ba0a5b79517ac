"""Which options a race sets for everyone, and which each driver keeps."""

from dataclasses import replace

from neurocar.drivers import Driver
from neurocar.racing.env_cars import EnvCars
from neurocar_base.protocols import Options
from neurocar_env import STEPS_PER_SECOND, Config, DrivingEnv
from neurocar_env.config import MAX_ACTION_REPEAT
from neurocar_env.envs.frozen import SENSORS_AND_ACTIONS
from trainers import EnvDescription

_GHOSTS_OWN = (*SENSORS_AND_ACTIONS, "car", "steps_per_second")


def has_own_code(env: EnvDescription) -> bool:
    """Return whether a user's wrapper, function or subclass sees the environment's steps."""
    return bool(env.wrappers or env.factory) or env.core_type is not DrivingEnv


def options_of(env: EnvDescription) -> Options:
    """Return the options that are set for one car's test episodes. Only a user's code has to be built to tell."""
    if replace(env, wrappers=()).is_plain:
        return {"split": "test", **_declared_options(env)}
    with env.single("test") as built:
        config = EnvCars(built).cores[0].config
    return config.stated()


def _declared_options(env: EnvDescription) -> Options:
    options = {**env.defaults, **env.alone().options}
    return {name: value for name, value in options.items() if name in Config.model_fields}


def asks_for_contact(options: Options) -> bool:
    """Return whether these options put the drivers on one road, where they can touch."""
    return "contact" in options or bool(options.get("opponents"))


def under_rules_of(host: EnvDescription, built: Config, ghost: Driver) -> EnvDescription:
    """Return a ghost's environment with the track and rules of `host`.

    It keeps its sensors, actions, control rate, car and wrappers. The rule-based driver needs no particular rate or
    car, so where it names none it takes the host's rate, and the host's car if that is a model.

    Args:
        built: the options of the host's environment, once it is built.
    """
    env = ghost.env
    if env.factory or env == host:
        return env
    # A subclass adds its own options again, so a driver with the same id takes only those that were declared.
    rules = _declared_options(host) if host.is_plain or (env.id == host.id and not host.factory) else built.stated()
    if "track" in rules:  # a file's road is fitted to the car that reads it, so all take the host's
        rules["track"] = built.track
    own = _declared_options(env)
    defaults = {name: Config.model_fields[name].default for name in own if name != "split"}
    taken_over = {name: value for name, value in (defaults | rules).items() if name not in _GHOSTS_OWN}
    if ghost.policy is None:
        suited = {"steps_per_second": built.steps_per_second, "car": built.car.scale < 1 and built.car.stated()}
        taken_over |= {name: value for name, value in suited.items() if value and name not in own}
    if own.get("actions") == "speed":  # it has no reverse gear
        taken_over["reverse_gear"] = None
    rate = (own | taken_over).get("steps_per_second", STEPS_PER_SECOND)
    if isinstance(rate, int) and rate != built.steps_per_second:
        taken_over |= _lasting_as_long(built, rate / built.steps_per_second)
    return replace(env, options={**env.options, **taken_over})


def _lasting_as_long(rules: Config, ratio: float) -> Options:
    """Return the rules that are counted in steps, for an environment with `ratio` times as many steps a second."""
    return {
        "stall_steps": rules.stall_steps and max(round(rules.stall_steps * ratio), 1),
        "action_delay": [min(round(steps * ratio), MAX_ACTION_REPEAT) for steps in rules.delays],
    }
