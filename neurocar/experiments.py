"""The options that the commands share. They become the user's layer of settings, and then a `Training`."""

import contextlib
import itertools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, writing
from neurocar_base.naming import require_trust
from neurocar_base.protocols import AnyEnv, Options, cores_of
from neurocar_base.settings import flattened, merged, suggestion
from neurocar_base.simd.lanes import WIDTH
from neurocar_env import Driving, Track
from trainers import Algorithm, Cluster, EnvDescription, RunFolder, TrainConfig, Training, read_config
from trainers.environments.description import EnvLike, env_table, wrapper_names
from trainers.environments.frozen import AGAINST, entries_in
from trainers.environments.sources import short_id
from trainers.policies.opponents import with_opponents_loaded
from trainers.settings.layers import Layer, Stack
from trainers.training.resolving import Resolved, default_preset, resolve

DEFAULT_ID = "NeuroCar-Figure8-v0"
PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}

TrackLike: TypeAlias = PathLike | Track | Sequence[PathLike | Track]
Wrappers: TypeAlias = str | type | Sequence[str | type]

_LONGEST_FOLDER_NAME = 80  # well within the 255 bytes that file systems allow

_log = logging.getLogger("neurocar")


@dataclass(frozen=True, kw_only=True)
class EnvChoice:
    """The options that say which environment is meant. `neurocar.train` documents them."""

    env: "EnvLike | None" = None
    preset: PathLike | None = None
    track: TrackLike | None = None
    wrapper: Wrappers | None = None
    settings: Mapping[str, object] | None = None
    against: Sequence[object] = ()  # what `drivers.as_opponents` returns

    def read_preset(self) -> TrainConfig | None:
        """Read the shipped preset or the TOML file that `preset` names, if it names one."""
        if self.preset is None:
            return None
        name = str(self.preset)
        if name not in PRESETS and not Path(name).is_file():
            raise InputError(f"no preset or file is named {name!r}; {suggestion(name, PRESETS)}")
        return read_config(PRESETS.get(name, name))

    def env_changes(self, base: EnvDescription) -> Options:
        """Return the `[env]` table that these options lay over `base`."""
        table = merged({}, self.settings or {}).get("env", {})
        if not isinstance(table, dict):
            raise InputError("--set env needs a key, such as env.laps=2; --env chooses the environment")
        if self.env is not None:
            table = env_table(self.env, table)
        elif not (base.id or base.factory or table.keys() & {"id", "factory"}):
            table["id"] = DEFAULT_ID
        if self.wrapper:
            if "wrappers" in table:
                raise InputError("give the wrappers with --wrapper or with env.wrappers, not both")
            table["wrappers"] = self.wrappers_over(base)
        if self.track is not None:
            chosen = base.without("track").changed(table)
            if chosen.traits.place_option is None:
                raise InputError(f"--track works with NeuroCar's environments, not with {chosen.name}")
            table[chosen.traits.place_option] = self.track
        return table | self._opponent_changes(table, base)

    def _opponent_changes(self, table: Options, base: EnvDescription) -> Options:
        """Return the options with which named drivers replace the opponents of `base`, unless more are asked for."""
        if self.against and AGAINST in table:
            raise InputError("give the opponents with --against or with env.against, not both")
        changes: Options = {AGAINST: list(self.against)} if self.against else {}
        named, places = len(entries_in(table | changes)), table.get("opponents")
        if isinstance(places, int) and places < named:
            raise InputError(f"env.opponents={places} leaves no room for the {named} drivers of against; leave it out")
        if named and isinstance(cars := (base.options | table).get("cars", 1), int) and cars + named > WIDTH:
            raise InputError(f"a world holds {WIDTH} cars: {cars} learning and {named} to race against are too many")
        if named and places is None and "opponents" in base.options:
            changes["opponents"] = named
        return changes

    def wrappers_over(self, base: EnvDescription) -> list[str]:
        """Return the wrappers to use. `wrapper` confirms those of `base` and may add others, but drops none."""
        given = wrapper_names(self.wrapper or ())
        classes = {name.partition("(")[0] for name in given}  # other arguments replace the stored ones
        kept = [name for name in base.wrappers if name.partition("(")[0] not in classes]
        for name in kept:
            require_trust(name, "wrapper", "wrapper")
        return [*kept, *given]

    def settings_over(self, base: EnvDescription) -> Options:
        """Return all these options as the user's layer of settings."""
        settings = merged({}, self.settings or {})
        table = self.env_changes(base)
        return {**settings, "env": table} if table else settings

    def off_its_track(self, base: EnvDescription) -> EnvDescription:
        """Return `base` without what describes its own track, such as a scale, if `track` names another."""
        if self.track is None or _is_same_track(self.track, base.options.get("track")):
            return base
        keep = {key.removeprefix("env.") for key in flattened(merged({}, self.settings or {}))}
        if "car" in base.options and base.options.get("track_scale") == 1:
            keep.add("track_scale")  # this says that the car drives roads at their true size, whichever they are
        return base.leaving_its_place(Driving.traits(), keep)

    def stack_over(self, base: EnvDescription, base_name: str) -> Stack:
        """Lay these options over `base`, for a command that does not train. Messages call `base` by `base_name`."""
        settings = self.settings_over(base)
        if others := settings.keys() - {"env"}:
            raise InputError(
                f"here --set takes only the environment's options, such as env.laps=2, not {others.pop()!r}"
            )
        stack = Stack(TrainConfig(env=self.off_its_track(base)), settings, base_name)
        stack.insert_id()
        stack.env = with_opponents_loaded(stack.env)
        return stack

    def applied_to(self, base: EnvDescription) -> EnvDescription:
        """Return the environment that these options make of `base`, for a command that does not train."""
        return self.stack_over(base, "the driver").env


def _is_same_track(first: object, second: object) -> bool:
    if isinstance(first, str | Path) and isinstance(second, str | Path):
        return os.path.abspath(first) == os.path.abspath(second)
    return False


@dataclass(frozen=True, kw_only=True)
class Experiment(EnvChoice):
    """The options of a command that trains."""

    algo: str | type | None = None
    seed: int | None = None
    threads: int | None = None
    population: int | None = None
    generations: int | None = None
    max_steps: int | None = None
    max_seconds: float | None = None
    start_from: PathLike | None = None

    def settings_over(self, base: EnvDescription) -> Options:
        own = {name: value for name, value in vars(self).items() if name not in EnvChoice.__annotations__}
        return {**super().settings_over(base), **{name: value for name, value in own.items() if value is not None}}

    def resolved(
        self, beside: Sequence[Algorithm] = (), tuned: bool | None = None, more: Sequence[Layer] = ()
    ) -> Resolved:
        """Return the settings of a new run, with their sources. The arguments are those of `resolve`."""
        base = self.read_preset() or default_preset(self.start_from or (self.settings or {}).get("start_from"))
        settings = self.settings_over(base.env)
        base = base.replaced(env=self.off_its_track(base.env))
        name = f"the preset {self.preset}" if self.preset else "the champion to start from"
        return resolve(base, settings, beside=beside, tuned=tuned, more=more, preset_name=name)

    def config(
        self, beside: Sequence[Algorithm] = (), tuned: bool | None = None, more: Sequence[Layer] = ()
    ) -> TrainConfig:
        """Return the settings of a new run, without their sources."""
        return self.resolved(beside, tuned, more).config

    def open(self, out: PathLike | None, resume: PathLike | None = None, cluster: Cluster | None = None) -> Training:
        """Start a run in `out`, by default a new folder under runs/; or carry on the run in the folder `resume`."""
        if resume is None:
            resolved = self.resolved()
            folder = new_folder(self._title(resolved.config)) if out is None else contextlib.nullcontext(out)
            with folder as path, resolved.naming_sources():
                training = Training(None, resolved, path, cluster=cluster)
        elif self.preset or (out is not None and Path(out) != Path(resume)):
            raise InputError("--resume takes its settings and its folder from the run; leave out --preset and --out")
        else:
            settings = self.settings_over(RunFolder(resume).read_config().env.without("opponents"))  # the grid stays
            training = Training(None, None, resume, settings=settings, resume=True, cluster=cluster)
        say_what_was_chosen(training.envs.sample)
        return training

    @property
    def name(self) -> str:
        """A short name for the experiment: that of its preset, or else of its environment."""
        if self.preset:
            return Path(self.preset).stem
        return _short_name(self.env if isinstance(self.env, str) else DEFAULT_ID).lower()

    def _title(self, config: TrainConfig) -> str:
        source = self.track if isinstance(self.track, str | Path) else self.preset
        return f"{Path(source or _short_name(config.env.name)).stem}-{config.algo}"


def _short_name(env_id: str) -> str:
    return short_id(env_id).removeprefix("NeuroCar-").removesuffix("-v0")


@contextlib.contextmanager
def new_folder(title: str) -> Iterator[Path]:
    """Create and yield the first free folder `runs/TITLE-N`. If the block fails, an empty folder is removed again.

    Only one process can create a folder, so runs that start at the same moment get different ones.
    """
    name = "".join(letter if letter.isalnum() else "-" for letter in title.lower())[:_LONGEST_FOLDER_NAME]
    for number in itertools.count(1):
        path = Path("runs") / f"{name}-{number}"
        with writing(path):
            path.parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                break
    try:
        yield path
    except BaseException:
        with contextlib.suppress(OSError):
            os.removedirs(path)
        raise


def driving_core(env: AnyEnv) -> Driving | None:
    """Return NeuroCar's environment under the wrappers of `env`, or None if `env` is someone else's."""
    core = cores_of(env)[0]
    return core if isinstance(core, Driving) else None


def goal_is_survival(env: AnyEnv) -> bool:
    """Return whether lasting to the time limit counts as a success."""
    core = driving_core(env)
    return core is not None and core.goal == "survive"


def success_word(env: AnyEnv) -> str:
    """Return the verb for a successful episode: "survived" or "succeeded"."""
    return "survived" if goal_is_survival(env) else "succeeded"


def say_what_was_chosen(env: AnyEnv) -> None:
    """Tell users what was chosen for their track, such as its scale, and for their opponents."""
    core = driving_core(env)
    for track in core.tracks if core else ():
        for note in track.notes:
            _log.warning(f"{track.name}: {note}.")
    for name in core.opponents_in_other_cars if core else ():
        _log.warning(f"{name} was trained in another car than the one that all drive on this road.")
