"""The organiser's rules: the car, the laps, the time limit and the tracks of a tournament."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

import neurocar_env
from neurocar.experiments import DEFAULT_ID, EnvChoice, say_what_was_chosen
from neurocar_base.errors import InputError
from neurocar_base.protocols import Options
from neurocar_env import Config, DrivingVectorEnv, Track
from neurocar_env.config import MAX_TRACKS, RENDER_OPTIONS
from neurocar_env.envs.frozen import SENSORS_AND_ACTIONS
from neurocar_env.sim.roads import time_limit_on
from neurocar_env.tracks.generated.series import SERIES
from trainers import TEST_SEED, EnvDescription
from trainers.environments.sources import short_id

Mode: TypeAlias = Literal["time-trial", "race"]

MOST_TRACKS = 50
MOST_ROUNDS = 100
MOST_SECONDS = 3600  # of a time limit
# The options that an entry brings. Noise is a handicap, so it is the organiser's.
ENTRY_OPTIONS = tuple(name for name in SENSORS_AND_ACTIONS if name != "sensor_noise")
_FIRST_UNSEEN = 2 * MAX_TRACKS  # the number of a series' first test track; no run trains or validates from there on
_ROOM_TO_PASS = ("slipstream", "grid_variation")  # heats take these from NeuroCar-Race-v1
_NO_EFFECT = (
    *("reward", "crash_penalty", "stall_penalty", "sideways_limit", "sideways_penalty"),
    *("split", "pool_size", "opponents", "opponent_pace", "against", *RENDER_OPTIONS),
)


@dataclass(frozen=True)
class Rules:
    """What is the same for every entry.

    Attributes:
        mode: whether each entry drives alone, or in heats.
        options: the environment's options, without sensors and actions.
        config: those options, validated.
        tracks: the tracks, in their order.
        senses: the sensors and actions of a policy that names none of its own.
        noise: the `sensor_noise` of all entries.
        senses_set: the options among `senses` that the organiser has set by name.
        heat_size: the most cars in a heat, if the organiser has set `env.cars`.
        seed: chooses the scenarios and the draw of the heats.
    """

    mode: Mode
    options: dict[str, Any]
    config: Config
    tracks: tuple[Track, ...]
    senses: Options
    noise: float | dict[str, float]
    senses_set: tuple[str, ...]
    heat_size: int | None
    seed: int

    def scenario(self, round_index: int, track: int) -> int:
        """Return the seed of a round on a track. An environment takes the track from the seed's remainder."""
        return (TEST_SEED + self.seed * (MOST_ROUNDS + 1) + round_index) * len(self.tracks) + track

    def batch(self, senses: Options, worlds: int = 1, cars: int = 1) -> DrivingVectorEnv:
        """Build worlds of `cars` cars with these sensors and actions. A car that is out stays out."""
        options: dict[str, Any] = {**self.options, **senses, "cars": cars}
        return DrivingVectorEnv(worlds * cars, autoreset_mode="Disabled", **options)

    def env_with(self, senses: Options) -> EnvDescription:
        """Return the environment of one car with these sensors and actions."""
        return EnvDescription(DEFAULT_ID, {**self.options, **senses})


def read_rules(choice: EnvChoice, mode: Mode, seed: int) -> Rules:
    """Return the rules that the organiser's options give, or raise an InputError that says which cannot be used."""
    if mode not in get_args(Mode):
        raise InputError(f"mode cannot be {mode!r}; choose time-trial or race")
    preset = choice.read_preset()
    base = replace(preset.env, wrappers=()).without("against") if preset else EnvDescription()
    env, given = choice.applied_to(base), choice.env_changes(base)
    if env.wrappers or env.factory or short_id(env.id or "") not in neurocar_env.IDS:
        raise InputError("a tournament needs one of NeuroCar's own ids, with no wrappers")
    dropped = [*_NO_EFFECT, *(("cars", *_ROOM_TO_PASS) if mode == "time-trial" else ())]
    for name in dropped:
        if given.get(name):
            raise InputError(f"env.{name} has no effect on a tournament in {mode} mode")
    options: dict[str, Any] = env.defaults | env.options
    stated = Config.parse(options)
    racing = EnvDescription("NeuroCar-Race-v1").defaults
    for name in _ROOM_TO_PASS:
        if name != "slipstream" or stated.car.drag:  # a car with no drag has none to lose
            options.setdefault(name, racing[name])
    if stated.contact == "solid":
        raise InputError("env.contact cannot be 'solid' in a tournament, where a touch puts a car out")
    if "cars" in given and stated.cars < 2:
        raise InputError("env.cars is the size of a heat, and must be at least 2; --mode time-trial races alone")
    if len(stated.track_entries) > MOST_TRACKS:
        raise InputError(f"a tournament takes at most {MOST_TRACKS} tracks, not {len(stated.track_entries)}")
    senses = {name: options[name] for name in ENTRY_OPTIONS if name in options}
    options = {name: value for name, value in options.items() if name not in (*dropped, *SENSORS_AND_ACTIONS, "cars")}
    options |= {"track": _one_track_each(stated, seed), "split": "test", "reverse_gear": bool(stated.reverse_gear)}
    built = DrivingVectorEnv(1, **options)
    if built.goal == "survive":
        raise InputError("only finishers score in a tournament, so it needs env.laps, and env.goal=finish")
    if (longest := max(time_limit_on(track, built.config) for track in built.tracks)) > MOST_SECONDS:
        raise InputError(
            f"a tournament's race may last {MOST_SECONDS} s, and these rules allow {longest:.0f} s; "
            "lower env.laps or env.time_limit"
        )
    say_what_was_chosen(built)
    return Rules(
        mode=mode,
        options=options | {"track": list(built.config.track_entries)},  # so that files are read only once
        config=built.config,
        tracks=built.tracks,
        senses=senses,
        noise=stated.sensor_noise,
        senses_set=tuple(name for name in ENTRY_OPTIONS if name in given),
        heat_size=stated.cars if "cars" in given else None,
        seed=seed,
    )


def _one_track_each(config: Config, seed: int) -> list[object]:
    """Return the tracks, with a new unseen track of a series for each time that the series is named."""
    numbers = itertools.count(_FIRST_UNSEEN + seed * MOST_TRACKS)
    return [
        f"{entry}:{next(numbers)}" if isinstance(entry, str) and entry.lower() in SERIES else entry
        for entry in config.track_entries
    ]
