"""What all front ends have in common: options, state, and the views that other programs need."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding

from neurocar_base.errors import InputError
from neurocar_base.protocols import Observation, Opponent, Options, Split, Traits
from neurocar_env.clock import STEPS_PER_SECOND
from neurocar_env.config import PIXELS, RENDER_OPTIONS, Config
from neurocar_env.envs.frozen import FrozenOpponents
from neurocar_env.envs.old_options import former_defaults
from neurocar_env.envs.options import dump_options, file_tracks, parse_options, plain
from neurocar_env.sim.car import controls
from neurocar_env.sim.pixels.sensor import PixelSensor
from neurocar_env.sim.roads import time_limit_on
from neurocar_env.sim.simulation import CarIndex, Simulation
from neurocar_env.sim.snapshots import take_snapshot
from neurocar_env.sim.starts import Starts, move_to
from neurocar_env.sim.telemetry import TELEMETRY_NAMES
from neurocar_env.snapshot import Snapshot
from neurocar_env.tracks.track import Track

if TYPE_CHECKING:
    from neurocar_env.rendering.env_view import EnvView

METADATA = {"render_modes": ["human", "rgb_array"], "render_fps": STEPS_PER_SECOND}
FLOAT32 = np.dtype(np.float32)
_EVERY_CAR = _EVERY_RAY = slice(None)
_BATCH_KEYWORDS = ("num_envs", "max_episode_steps", "autoreset_mode")
_NOT_PORTABLE = ("split", *RENDER_OPTIONS, "autoreset_mode", "num_envs", "vectorization_mode")


def _shows_pictures(options: Mapping[str, object]) -> bool:
    return PIXELS in str(options.get("observe"))


def _has_batch(options: Mapping[str, object]) -> bool:
    return options.get("contact") != "solid"


class Driving:
    """The base class of `DrivingEnv`, `DrivingVectorEnv` and `DrivingParallelEnv`.

    Test for any of them with `isinstance(env.unwrapped, Driving)`. To make an environment of your own, subclass one of
    the three. A subclass may take keywords and keep attributes of its own, and they survive pickle and deepcopy.

    Attributes:
        config: the options, with their defaults. `time_limit` is filled in if all tracks have the same.
        tracks: every track that an episode may be on.
        observation_labels: a name for each observed value, but for pixels.
        action_labels: a name for each control, or for each discrete action.
        action_repeat: the simulation steps that one `step` takes.
    """

    metadata: dict[str, Any]
    render_mode: str | None
    # Gymnasium's own attributes.
    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    # What `_build` makes and a pickle leaves out.
    _REBUILT: ClassVar[tuple[str, ...]] = ("_sim", "tracks", "config", "_view", "_pixels", "_frozen")
    _opponents: tuple[Opponent | None, ...] = ()
    _frozen: FrozenOpponents | None = None

    def __init__(self, options: Options) -> None:
        self._given = parse_options(options)
        self._received = {name: plain(value) for name, value in options.items()}
        self._spec: EnvSpec | None = None
        self._view: EnvView | None = None
        self._build(self._given)
        self.metadata = dict(self.metadata)
        rate = self.config.steps_per_second
        self.metadata["render_fps"] = rate / self.action_repeat if self.action_repeat > 1 else rate
        self.render_mode = self.config.render_mode
        self.observation_labels = self._sim.labels
        self.action_labels = list(controls.LABELS[self.config.actions])

    def _simulate(self, given: Config) -> Simulation:
        raise NotImplementedError("subclass DrivingEnv or DrivingVectorEnv")

    def _build(self, given: Config) -> None:
        """Make everything that follows from the options. Each front end adds its own attributes."""
        self._sim = self._simulate(given)
        self._pixels = PixelSensor(self._sim) if given.has_pixels else None
        self._frozen = FrozenOpponents(self._sim, self._opponents) if self._opponents else None
        self._given = given
        self.action_repeat = given.action_repeat
        self.tracks = self._sim.tracks
        limits = {time_limit_on(track, given) for track in self.tracks}
        self.config = given.replaced(time_limit=limits.pop() if len(limits) == 1 else None)

    def _one_observation_space(self) -> Space[Observation]:
        return self._pixels.space if self._pixels else self._sim.observation_space

    def _restart(self, chosen: np.ndarray, starts: Starts | None) -> None:
        self._sim.restart(chosen)
        if starts:
            self._sim.begin_pending()
            move_to(self._sim, starts)

    @contextlib.contextmanager
    def _undone_if_refused(self, starts: Starts | None) -> Iterator[None]:
        """Restore the state if a chosen pose is refused, which shows only once the episode has its track."""
        if starts is None or starts.poses is None:
            yield
            return
        before, generator = self._sim.get_state(), (self._np_random, self._np_random_seed)
        try:
            yield
        except InputError:
            self._sim.set_state(before)
            self._np_random, self._np_random_seed = generator
            raise

    @classmethod
    def traits(cls) -> Traits:
        """Return what a trainer can know about these environments before it builds one."""
        return Traits(
            parks_finished=True,
            improves_after_success=True,
            place_option="track",
            place_details=("track_width", "track_scale", "track_start", "track_columns", "track_loop", "closed"),
            discrete_actions={"actions": "discrete"},
            learner_options=("action_repeat", "crash_penalty", "stall_penalty", "random_start"),
            shows_pictures=_shows_pictures,
            has_batch=_has_batch,
            players_option="cars",
            opponents_option="opponents",
            former_defaults=former_defaults,
        )

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's record of how it was made. The options are plain data, so that `spec.to_json()` works."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            ours = {*Config.model_fields, *_BATCH_KEYWORDS}
            spec = copy.copy(spec)
            spec.kwargs = {name: plain(value) if name in ours else value for name, value in spec.kwargs.items()}
        self._spec = spec

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Assigning one decides every following episode, until a reset with a seed."""
        if self._np_random is None:
            self._np_random, self._np_random_seed = seeding.np_random()
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random = generator
        self._np_random_seed = -1  # Gymnasium's mark of an unknown seed
        if self._sim.started:  # otherwise the first reset draws them
            self._draw_seeds()

    def _draw_seeds(self) -> None:
        self._sim.reseed(_EVERY_CAR, self.np_random.integers(2**63, size=self._sim.count))

    @property
    def goal(self) -> Literal["finish", "survive"]:
        """Whether `is_success` means finishing, or surviving to the time limit."""
        return "survive" if self._sim.lasting_succeeds else "finish"

    @property
    def track(self) -> Track:
        """The track of the first car's episode."""
        return self.tracks[int(self._sim.cars["track"][0, 0])]

    def use_split(self, split: Split) -> None:
        """Take scenarios from this split. After a change of split, the episodes are dropped and a reset is due."""
        if split == self._given.split:
            return
        self._build(self._given.replaced(split=split))
        if self._spec is not None:
            self._spec.kwargs["split"] = split

    def use_opponents(self, opponents: Sequence[Opponent | None]) -> None:
        """From the next step on, let frozen policies drive the first opponents' cars. None leaves one rule-based.

        Their memories and held actions are no part of `get_state`.
        """
        self._frozen = FrozenOpponents(self._sim, opponents)
        self._opponents = tuple(opponents)

    @property
    def opponent_names(self) -> list[str | None]:
        """The name of each opponent's frozen driver, in the order of their cars; None for a rule-based one."""
        names = [opponent.name if opponent else None for opponent in self._opponents]
        return names + [None] * (self.config.opponents - len(names))

    @property
    def opponents_in_other_cars(self) -> list[str]:
        """The names of the frozen opponents that were trained in another car than the one that all drive here."""
        return self._frozen.strangers if self._frozen else []

    def portable_options(self) -> Options:
        """Return the keywords with which this environment's id builds the same episodes anywhere, as plain data.

        A track of the user's own is a dict. The split and the modes of rendering and autoreset are left out.
        """
        options = dump_options(self._given)
        if self._spec is not None:
            asked = self._spec.kwargs.items()
            options = {name: options[name] if self._passed_on(name) else plain(value) for name, value in asked}
        return {name: value for name, value in options.items() if name not in _NOT_PORTABLE}

    def filed_options(self, keep: Callable[[str, str], str]) -> Options:
        """Return the `track` option with a path for each of the user's own tracks; nothing if all are built in.

        `keep(file name, text)` stores a file and returns its path. With the other options unchanged, those files
        give the same roads bit for bit.
        """
        return file_tracks(self._given, keep) if self._passed_on("track") else {}

    def _passed_on(self, name: str) -> bool:
        """Return whether an option arrived as `gym.make` was given it. A subclass may add, change or withhold any."""
        if self._spec is None:
            return True
        asked = self._spec.kwargs
        return name in asked and name in self._received and asked[name] == self._received[name]

    def _count_scenarios(self) -> int | None:
        config = self.config
        varies = config.random_start or config.steps_vary or config.obstacles or config.world_size > 1
        return None if varies or (self._sim.traffic_slots and config.traffic) else len(self.tracks)

    def snapshot(self, with_opponents: bool = False) -> Snapshot:
        """Return plain data on every learner's car at this moment; or on all cars, world by world."""
        return take_snapshot(self._sim, with_opponents)

    def ray_ends(self, cars: CarIndex = _EVERY_CAR, rays: slice | np.ndarray = _EVERY_RAY) -> np.ndarray:
        """Return where each ray meets something or runs out, as (cars, rays, 2). The arguments pick some of each."""
        lengths = self._sim.ray_lengths(cars)[:, rays]
        poses = self._sim.poses()[cars]
        angles = poses[:, 2:] + np.radians(self.config.rays)[rays]
        return poses[:, None, :2] + lengths[..., None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)

    def pictures(self) -> np.ndarray | None:
        """Return what the cars see now, as (cars, height, width, channels); None if they observe no pixels."""
        return self._pixels.pictures() if self._pixels else None

    def get_state(self) -> dict[str, np.ndarray]:
        """Return a copy of everything that decides what happens next, as plain arrays."""
        return self._sim.get_state()

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        """Carry on from what `get_state` returned, here or in an environment with the same options.

        Raises:
            ValueError: if the roads or an option differ. It names which.
        """
        self._sim.set_state(state)

    def _telemetry_columns(self) -> dict[str, np.ndarray]:
        return dict(zip(TELEMETRY_NAMES, self._sim.telemetry(), strict=True)) | self._sim.drawn_builds()

    def _draw(self, cars: range) -> list[np.ndarray]:
        """Return a frame for each car; in "human" mode, show the first in a window instead."""
        if not self.render_mode:
            return []
        if not self._sim.started:
            raise ResetNeeded("call reset() before render()")
        if self._view is None:
            from neurocar_env.rendering.env_view import EnvView

            self._view = EnvView(self.config, on_screen=self.render_mode == "human", rate=self.metadata["render_fps"])
        return self._view.frames(self.snapshot(), self.ray_ends(), cars)

    def _close_view(self) -> None:
        if self._view is not None:
            self._view.close()
            self._view = None

    def _as_array(self, actions: object, shape: tuple[int, ...]) -> np.ndarray:
        """Convert and check actions that are not already float32 arrays of the right shape."""
        if not self._sim.started:
            raise ResetNeeded("call reset() before step()")
        try:
            array = np.array(actions, np.float64, order="C")
        except (TypeError, ValueError):
            raise InputError(f"the action is not an array of numbers: {actions!r:.80}") from None
        if array.shape != shape:
            raise InputError(f"the action has shape {array.shape}; expected {shape}")
        return array.reshape(shape or (1,))

    def _invalid(self, actions: np.ndarray) -> InputError:
        expected = controls.EXPECTED.get(self.config.actions, "finite numbers")
        rows = actions.reshape(self._sim.count, -1)
        car = int(np.argmin(np.isfinite(rows).all(axis=1)))
        culprit = f"car {car} has {rows[car].tolist()}" if not np.isfinite(rows).all() else f"got {actions}"
        return InputError(f"the action must hold {expected}; {culprit}")

    def __getstate__(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        return {name: value for name, value in vars(self).items() if name not in self._REBUILT}, self.get_state()

    def __setstate__(self, stored: tuple[dict[str, object], dict[str, np.ndarray]]) -> None:
        # The constructor does not run again, since a subclass's may take other arguments.
        attributes, state = stored
        vars(self).update(attributes)
        self._view = None
        self._build(self._given)
        # The options are the same, but another processor may round a built-in track differently.
        self.set_state({**state, "signature": self._sim.signature})
