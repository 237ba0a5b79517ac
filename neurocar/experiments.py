"""From presets and the commands' options to a run's settings, and from those to a `Training`."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.naming import require_trust
from neurocar_base.protocols import AnyEnv, Options, cores_of
from neurocar_base.settings import merged, suggestion
from neurocar_env import Driving, Track
from trainers import Algorithm, Cluster, EnvDescription, RunFolder, TrainConfig, Training, configured, read_config
from trainers.environments.description import EnvLike, env_table, wrapper_names
from trainers.settings.configure import default_preset

DEFAULT_ID = "NeuroCar-Figure8-v0"
PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}

TrackLike: TypeAlias = PathLike | Track | Sequence[PathLike | Track]
Wrappers: TypeAlias = str | type | Sequence[str | type]

_log = logging.getLogger("neurocar")


@dataclass(frozen=True, kw_only=True)
class EnvChoice:
    """The options that say which environment is meant. `neurocar.train` documents them."""

    env: "EnvLike | None" = None
    preset: PathLike | None = None
    track: TrackLike | None = None
    wrapper: Wrappers | None = None
    settings: Mapping[str, object] | None = None

    def read_preset(self) -> TrainConfig | None:
        """A shipped preset, or a TOML file."""
        if self.preset is None:
            return None
        name = str(self.preset)
        if name not in PRESETS and not Path(name).is_file():
            raise InputError(f"no preset or file is named {name!r}; {suggestion(name, PRESETS)}")
        return read_config(PRESETS.get(name, name))

    def env_changes(self, base: EnvDescription) -> Options:
        """The `[env]` table that these options lay over `base`."""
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
            chosen = base.changed(table)
            if chosen.traits.place_option is None:
                raise InputError(f"--track works with NeuroCar's environments, not with {chosen.name}")
            table[chosen.traits.place_option] = self.track
        return table

    def wrappers_over(self, base: EnvDescription) -> list[str]:
        """`wrapper` confirms the wrappers that `base` has, and may add others. It never drops one."""
        given = wrapper_names(self.wrapper or ())
        classes = {name.partition("(")[0] for name in given}  # with other arguments, it takes the stored one's place
        kept = [name for name in base.wrappers if name.partition("(")[0] not in classes]
        for name in kept:
            require_trust(name, "wrapper", "wrapper")
        return [*kept, *given]

    def off_its_track(self, base: EnvDescription) -> EnvDescription:
        """What describes one track, such as its scale, must not follow to the one that `track` names."""
        return base if self.track is None else base.without(*Driving.traits().place_details)

    def applied_to(self, base: EnvDescription) -> EnvDescription:
        """For a command that does not train."""
        if others := merged({}, self.settings or {}).keys() - {"env"}:
            raise InputError(
                f"here --set takes only the environment's options, such as env.laps=2, not {others.pop()!r}"
            )
        return self.off_its_track(base).changed(self.env_changes(base))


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

    def _settings_over(self, base: EnvDescription) -> Options:
        named = {
            "algo": self.algo,
            "seed": self.seed,
            "threads": self.threads,
            "population": self.population,
            "generations": self.generations,
            "max_steps": self.max_steps,
            "max_seconds": self.max_seconds,
            "start_from": self.start_from,
        }
        given = {name: value for name, value in named.items() if value is not None}
        return {**merged({}, self.settings or {}), **given, "env": self.env_changes(base)}

    def config(self, beside: Sequence[Algorithm] = (), tuned: bool | None = None) -> TrainConfig:
        """The settings of a new run; see `trainers.configured`."""
        base = self.read_preset() or default_preset(self.start_from or (self.settings or {}).get("start_from"))
        settings = self._settings_over(base.env)
        base = base.model_copy(update={"env": self.off_its_track(base.env)})
        return configured(base, settings, beside, tuned)

    def open(self, out: PathLike | None, resume: PathLike | None = None, cluster: Cluster | None = None) -> Training:
        """A new run in `out`, which defaults to a new folder under runs/, or else the run in `resume`."""
        if resume is None:
            config = self.config()
            training = Training(None, config, self._new_folder(config) if out is None else out, cluster=cluster)
        elif self.preset or (out is not None and Path(out) != Path(resume)):
            raise InputError("--resume takes its settings and its folder from the run; leave out --preset and --out")
        else:
            settings = self._settings_over(RunFolder(resume).read_config().env)
            training = Training(None, None, resume, settings=settings, resume=True, cluster=cluster)
        say_what_was_chosen(training.envs.sample)
        return training

    @property
    def name(self) -> str:
        """Of its preset, or else of its environment."""
        if self.preset:
            return Path(self.preset).stem
        env_id = self.env if isinstance(self.env, str) else DEFAULT_ID
        return env_id.rpartition(":")[2].removeprefix("NeuroCar-").removesuffix("-v0").lower()

    def _new_folder(self, config: TrainConfig) -> Path:
        source = self.track if isinstance(self.track, str | Path) else self.preset
        source = source or config.env.name.removeprefix("NeuroCar-").removesuffix("-v0")
        return new_folder(f"{Path(source).stem}-{config.algo}")


def new_folder(title: str) -> Path:
    """A path under runs/ that nothing has yet."""
    name = "".join(letter if letter.isalnum() else "-" for letter in title.lower())[:80]
    return next(path for number in itertools.count(1) if not (path := Path("runs") / f"{name}-{number}").exists())


def driving_core(env: AnyEnv) -> Driving | None:
    """The car under an environment's wrappers, if it has one."""
    core = cores_of(env)[0]
    return core if isinstance(core, Driving) else None


def goal_is_survival(env: AnyEnv) -> bool:
    """Whether lasting to the time limit counts as a success."""
    core = driving_core(env)
    return core is not None and core.goal == "survive"


def success_word(env: AnyEnv) -> str:
    """What the episodes that count as successes did."""
    return "survived" if goal_is_survival(env) else "succeeded"


def say_what_was_chosen(env: AnyEnv) -> None:
    """Tell users what was chosen for their track, such as its scale."""
    core = driving_core(env)
    for track in core.tracks if core else ():
        for note in track.notes:
            _log.warning(f"{track.name}: {note}.")
