"""The settings of a training run, with their defaults and limits."""

from collections.abc import Collection, Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, field_validator, model_validator

from neurocar_base.errors import InputError
from neurocar_base.naming import as_name
from neurocar_base.protocols import Options
from neurocar_base.settings import Count, NotNegative, OrNone, Positive, Settings, Share, merged, plain, plain_table
from trainers.environments.description import KEYS_THAT_NAME_CODE, EnvDescription
from trainers.policies.layout import Activation

MAX_POPULATION = 2**20
BUDGETS = ("generations", "max_steps", "max_seconds")

Table = TypeVar("Table", bound=Settings)
Layers = Annotated[tuple[Count, ...], BeforeValidator(lambda value: [value] if isinstance(value, int) else value)]
FreeTable = Annotated[Options, BeforeValidator(plain)]
PathText = Annotated[str, BeforeValidator(plain)]


def _as_description(value: object) -> EnvDescription:
    if isinstance(value, EnvDescription):
        return value
    if not isinstance(value, Mapping):
        raise InputError("it should be a table, with keys such as env.id and env.laps")
    return EnvDescription.of(value)


class NetworkConfig(Settings):
    """The `[network]` table: the shape and first weights of evolved networks."""

    hidden: Layers = (8,)
    activation: Activation = "tanh"
    outputs: OrNone[Activation | tuple[Activation, ...]] = None  # default: to suit the action space
    centred: bool = False  # map bounded observations to [-1, 1]
    recurrent: bool = False  # the first hidden layer also takes running averages of itself
    init: Literal["balanced", "normal", "uniform", "scaled"] = "balanced"
    init_scale: Positive = 1.0
    init_bias: NotNegative = 0.3  # first biases, relative to first weights


class EvaluationConfig(Settings):
    """The `[evaluation]` table: which episodes give a fitness, and which choose the champion."""

    scenarios: Annotated[int, Field(ge=1, le=10_000)] = 1  # episodes for each member of the population
    fixed: bool = False  # the same scenarios in every generation
    validation_scenarios: Annotated[int, Field(ge=1, le=10_000)] = 16
    validation_candidates: Annotated[int, Field(ge=1, le=1000)] = 3
    validation_interval: Count = 1  # generations
    # If given, the run validates this many times, at fixed points of its budget, and that costs no budget.
    validations: OrNone[Annotated[int, Field(ge=1, le=10_000)]] = None


class Change(Settings):
    """A change made to a run while it was training. It is recorded so that the run can be repeated."""

    generation: Count
    set: dict[str, int | float] = {}  # noqa: RUF012
    cut_at: Annotated[int, Field(ge=0)] | None = None  # the generation ended after this many steps
    new_population: bool = False
    start_from: PathText | None = None


class Pace(Settings):
    """The `[pace]` table: how a run's budget was used up, where its settings cannot say. A repeat follows it."""

    run: str  # the digest of the settings that it is for
    generations: Count  # how many it covers
    cut_at: OrNone[Annotated[int, Field(ge=0)]] = None  # the steps at which an agent's last round ended
    readings: Annotated[tuple[tuple[int, Share], ...], Field(min_length=1)]  # steps, and the share spent by then


class TrainConfig(Settings):
    """A run's settings, as config.toml lists them; see docs/training.md.

    Any further table, such as `ga`, belongs to an algorithm. It is kept in `tables`, and checked by its owner.
    """

    algo: Annotated[str, PlainValidator(as_name)] = "ga"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    population: OrNone[Annotated[int, Field(ge=1, le=MAX_POPULATION)]] = None  # default: the algorithm's
    generations: OrNone[Count] = None
    max_steps: OrNone[Count] = None
    max_seconds: OrNone[Annotated[float, Field(gt=0)]] = None
    stop_on_success: bool = False
    start_from: OrNone[PathText] = None
    threads: OrNone[Annotated[int, Field(ge=1, le=4096)]] = None
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 10.0
    tensorboard: bool = False  # write TensorBoard events to the run folder
    env: Annotated[EnvDescription, PlainValidator(_as_description), PlainSerializer(lambda env: env.table)] = (
        EnvDescription()
    )
    groups: tuple[FreeTable, ...] = ()
    network: NetworkConfig = NetworkConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    agent: FreeTable = {}  # noqa: RUF012
    tables: dict[str, FreeTable] = {}  # noqa: RUF012
    changes: tuple[Change, ...] = ()
    pace: OrNone[Pace] = None

    @model_validator(mode="before")
    @classmethod
    def _gather_tables(cls, values: Mapping[str, object]) -> Options:
        tables = {
            key: item for key, item in values.items() if key not in cls.model_fields and isinstance(item, Mapping)
        }
        others = {key: item for key, item in values.items() if key not in tables}
        return merged(others, {"tables": tables}) if tables else others

    @field_validator("groups")
    @classmethod
    def _hold_only_options(cls, groups: tuple[Options, ...]) -> tuple[Options, ...]:
        if any(key.partition(".")[0] in KEYS_THAT_NAME_CODE for group in groups for key in group):
            raise ValueError("groups differ in their options only; id and wrappers belong in env, and so does against")
        return groups

    def table(self, name: str, kind: type[Table]) -> Table:
        """Return an algorithm's own table, validated by the class `kind`."""
        return kind.parse(self.tables.get(name, {}), prefix=f"{name}.")

    def as_table(self, without: Collection[str] = ()) -> Options:
        """Return every setting as config.toml lists it, leaving out empty tables and the dotted keys in `without`."""
        values = self.model_dump(exclude={"algo", "env", "groups", "agent", "tables", "changes", "pace"})
        changes = [change.model_dump(exclude_defaults=True) for change in self.changes]
        optional: Options = {"env": self.env.table, "groups": self.groups, "agent": self.agent}
        optional |= {"changes": changes, "pace": self.pace}
        table = {"algo": self.algo, **values, **self.tables, **{key: item for key, item in optional.items() if item}}
        return without_keys(table, without)

    def stated_table(self) -> Options:
        """Return the settings that were given a value, as nested tables."""
        return without_keys({**self.stated(), **self.tables, "env": self.env.table}, ["tables"])

    def updated(self, changes: Mapping[str, object]) -> "TrainConfig":
        """Return a validated copy with `changes` laid over it. Their keys may be dotted."""
        changes = merged({}, changes)
        env = self.env.updated(changes["env"]) if "env" in changes else self.env
        return TrainConfig.parse({**merged(self.stated_table(), changes), "env": env})


def without_keys(table: Mapping[str, object], keys: Collection[str]) -> Options:
    """Return a plain copy of `table` that lacks the given keys. A key may have one dot."""
    table = plain_table(table)
    for key in keys:
        head, _, rest = key.partition(".")
        inner = table.get(head) if rest else table
        if isinstance(inner, dict):
            inner.pop(rest or head, None)
    return table
