"""Every training setting, and the TOML file that holds them."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BeforeValidator, Field

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, decode, read_bytes
from neurocar_base.settings import OrNone, Settings, merged
from trainers.networks.layout import Activation

FORMAT_VERSION = 1
MAX_POPULATION = 2**20

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Count = Annotated[int, Field(ge=1)]
Layers = Annotated[tuple[Count, ...], BeforeValidator(lambda value: [value] if isinstance(value, int) else value)]


class NetworkConfig(Settings):
    hidden: Layers = (8,)
    activation: Activation = "tanh"
    outputs: OrNone[Activation | tuple[Activation, ...]] = None  # default: to suit the action space
    centred: bool = False  # map bounded observations to [-1, 1]
    init: Literal["balanced", "normal", "uniform", "scaled"] = "balanced"
    init_scale: Positive = 1.0
    init_bias: Annotated[float, Field(ge=0, le=1e6)] = 0.3  # first biases, relative to first weights


class EvaluationConfig(Settings):
    scenarios: Annotated[int, Field(ge=1, le=10_000)] = 1  # episodes a genome
    fixed: bool = False  # the same scenarios in every generation
    validation_scenarios: Annotated[int, Field(ge=1, le=10_000)] = 16
    validation_candidates: Annotated[int, Field(ge=1, le=1000)] = 3
    validation_interval: Count = 1  # generations


class GAConfig(Settings):
    elites: Annotated[int, Field(ge=0)] | Annotated[float, Field(gt=0, lt=1)] = 3  # a count, or a share
    rerun_elites: bool = True
    selection: Literal["tournament", "truncation", "best"] = "tournament"
    tournament_size: Annotated[int, Field(ge=1, le=1000)] = 2
    parent_share: Annotated[float, Field(gt=0, le=1)] = 0.2  # for truncation
    crossover_share: Share = 1.0  # of the next generation; other children have one parent
    fitter_parent_bias: Share = 0.7
    mutation: Literal["normal", "uniform", "blend"] = "normal"
    mutation_rate: Share = 0.1
    mutation_strength: Annotated[float, Field(ge=0, le=1e6)] = 0.35


class ESConfig(Settings):
    sigma: Positive = 0.3
    learning_rate: Positive = 0.1
    weight_decay: Share = 0.0
    decay: Annotated[float, Field(gt=0, le=1)] = 1.0  # of sigma and learning rate, each generation


class CMAConfig(Settings):
    sigma: Positive = 0.5
    diagonal: OrNone[bool] = None  # default: above 400 weights


class NEATConfig(Settings):
    species: Count = 8  # the compatibility threshold adapts toward this many
    elites: Annotated[int, Field(ge=0)] = 2  # in each species
    parent_share: Annotated[float, Field(gt=0, le=1)] = 0.2
    max_stagnation: Count = 20
    add_node_rate: Share = 0.1
    add_edge_rate: Share = 0.3
    delete_node_rate: Share = 0.03
    delete_edge_rate: Share = 0.1
    mutation_rate: Share = 0.5
    mutation_strength: Annotated[float, Field(ge=0, le=1e6)] = 0.5


class RLConfig(Settings):
    """What the baselines share. `options` go to Stable-Baselines3's constructor as they are."""

    envs: Annotated[int, Field(ge=1, le=65_536)]
    hidden: Layers = (64, 64)
    learning_rate: Positive
    gamma: Share = 0.995
    batch_size: Annotated[int, Field(ge=2)] = 256
    round_steps: Count = 8192  # between validations
    options: dict[str, int | float | bool | str] = {}  # noqa: RUF012


class PPOConfig(RLConfig):
    envs: Annotated[int, Field(ge=1, le=65_536)] = 32
    learning_rate: Positive = 1e-3
    rollout_steps: Count = 64  # of each env
    epochs: Count = 10
    noise_steps: Annotated[int, Field(ge=0)] = 16  # that gSDE holds its noise for; 0 for plain Gaussian noise
    log_std_init: float = -2.0
    gae_lambda: Share = 0.98


class OffPolicyConfig(RLConfig):
    envs: Annotated[int, Field(ge=1, le=65_536)] = 16
    learning_rate: Positive = 1e-3
    gradient_steps: Count = 1  # for each step of all the envs
    return_steps: Count = 20  # n-step returns


class SACConfig(OffPolicyConfig):
    gamma: Share = 0.99
    return_steps: Count = 10
    tau: Annotated[float, Field(gt=0, le=1)] = 0.03
    first_entropy: Positive = 0.1  # the entropy coefficient, before it adapts
    target_entropy: float = -0.25  # for each action value


class DQNConfig(OffPolicyConfig):
    target_interval: Count = 500  # steps
    gamma: Share = 0.99
    exploration_steps: Count = 30_000
    final_exploration: Share = 0.05


class Change(Settings):
    """Something done to a run while it was going, kept so that the run can be repeated."""

    generation: Count
    set: dict[str, int | float] = {}  # noqa: RUF012
    cut_at: Annotated[int, Field(ge=0)] | None = None  # the generation ended after this many steps
    new_population: bool = False
    start_from: str | None = None


class TrainConfig(Settings):
    """See docs/training.md. `env` and `groups` are for whoever builds the environments."""

    algo: str = "ga"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    population: OrNone[Annotated[int, Field(ge=1, le=MAX_POPULATION)]] = None  # default: the algorithm's
    generations: OrNone[Count] = None
    max_steps: OrNone[Count] = None
    max_seconds: OrNone[Annotated[float, Field(gt=0)]] = None
    stop_on_success: bool = False
    start_from: OrNone[str] = None
    threads: OrNone[Annotated[int, Field(ge=1, le=4096)]] = None
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 10.0
    env: dict[str, Any] = {}  # noqa: RUF012
    groups: tuple[dict[str, Any], ...] = ()
    network: NetworkConfig = NetworkConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    ga: GAConfig = GAConfig()
    es: ESConfig = ESConfig()
    cma: CMAConfig = CMAConfig()
    neat: NEATConfig = NEATConfig()
    ppo: PPOConfig = PPOConfig()
    sac: SACConfig = SACConfig()
    dqn: DQNConfig = DQNConfig()
    agent: dict[str, Any] = {}  # noqa: RUF012
    changes: tuple[Change, ...] = ()

    def updated(self, changes: dict[str, Any]) -> "TrainConfig":
        """A copy with other values; keys may be dotted."""
        return TrainConfig.parse(merged(self.model_dump(), changes))

    def to_toml(self) -> str:
        """Every setting that the chosen algorithm uses."""
        unused = {"ga", "es", "cma", "neat", "ppo", "sac", "dqn"} - {self.algo}
        unused |= {name for name in ("env", "groups", "agent") if not getattr(self, name)}
        values = self.model_dump(exclude={*unused, "changes"})
        if self.changes:
            values["changes"] = [change.model_dump(exclude_defaults=True) for change in self.changes]
        return tomli_w.dumps(_without_nulls({"format": FORMAT_VERSION, **values}))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items()}
    return "none" if value is None else [*map(_without_nulls, value)] if isinstance(value, list | tuple) else value


def read_config(path: PathLike) -> TrainConfig:
    """Read a preset or a run's config.toml. Champions that it starts from are found beside the file."""
    try:
        values = tomllib.loads(decode(read_bytes(path, limit_mb=64)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    version = values.pop("format", FORMAT_VERSION)
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} has format {version!r}, newer than this NeuroCar reads; upgrade NeuroCar")
    try:
        config = TrainConfig.parse(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    def located(settings: Any) -> Any:
        name = settings.start_from
        return settings.model_copy(update={"start_from": name and str(Path(path).parent / name)})

    return located(config).model_copy(update={"changes": tuple(map(located, config.changes))})
