"""From a preset and the user's own settings to exactly the settings that a run acts on."""

from collections.abc import Mapping, Sequence

from neurocar_base.errors import InputError
from neurocar_base.protocols import Options
from neurocar_base.settings import flattened, merged, suggestion
from trainers.environments.sources import short_id
from trainers.policies.champion import champion_path, load_champion
from trainers.run.algorithm import BUILT_IN, find_algorithm
from trainers.run.learner import Algorithm
from trainers.settings.config import BUDGETS, TrainConfig
from trainers.settings.own_options import check_own_options, tuned_settings

_SHAPE = ("hidden", "activation", "outputs", "recurrent")


def configured(
    preset: TrainConfig | None,
    settings: Mapping[str, object],
    beside: Sequence[Algorithm] = (),
    tuned: bool | None = None,
) -> TrainConfig:
    """Lay the user's settings over a preset, and fill in every default. The command line and Python both call this.

    What a preset holds for other algorithms is dropped. A setting of the user's that would have no effect is refused.

    Args:
        preset: None for `default_preset`.
        settings: dotted keys or nested tables.
        beside: all the algorithms that get these settings, if there are several. One that uses a key is enough.
        tuned: whether what is left open suits the kind of budget. By default it does for learners with no population.
    """
    settings = merged({}, settings)
    given = flattened(settings)
    if start := settings.get("start_from"):
        settings["start_from"] = start = str(champion_path(str(start)))
    base = preset or default_preset(start)
    if "env.factory" in given and base.env.options and not (base.env.factory or start):
        lost = next(iter(base.env.options))
        raise InputError(f"a function makes this environment, so the preset's env.{lost} would have no effect")
    if settings.keys() & set(BUDGETS):  # a budget that the user gives replaces the preset's, of whatever kind
        settings = {**dict.fromkeys(BUDGETS), **settings}
    config = base.updated(settings)
    algorithm = find_algorithm(config.algo)
    _check_tables(config, [algorithm, *beside])
    for key in given:
        if given[key] is not None and not any(_uses(one, key) for one in beside or [algorithm]):
            raise InputError(f"{key} has no effect on {'these algorithms' if beside else config.algo}; leave it out")
    if start:
        config = _shaped_like(str(start), config, given)
    config = _fitted_to_env(config, base, algorithm, given)
    if config.evaluation.validations and given.get("evaluation.validation_interval"):
        raise InputError("evaluation.validation_interval has no effect with evaluation.validations; leave it out")
    check_own_options(config, algorithm.table)
    if not algorithm.has_population if tuned is None else tuned:
        chosen = {*given, *_stated(base)}
        open_ones = {key: value for key, value in tuned_settings(config, algorithm.table).items() if key not in chosen}
        config = config.updated({key: value for key, value in open_ones.items() if not _is_decided(key, config)})
    return _filled_in(config, algorithm, given)


def _stated(preset: TrainConfig) -> Options:
    """What a preset says itself, by dotted keys."""
    general = preset.model_dump(include={"population", "network", "evaluation"}, exclude_unset=True, exclude_none=True)
    return flattened({**general, **preset.tables})


def _is_decided(key: str, config: TrainConfig) -> bool:
    """A run that is bred from a champion has its network."""
    return bool(config.start_from) and key.startswith("network.")


def default_preset(start_from: object = None) -> TrainConfig:
    """The defaults. A run that starts from a champion stays in that champion's environment."""
    return TrainConfig(env=load_champion(str(start_from)).env) if start_from else TrainConfig()


def _check_tables(config: TrainConfig, algorithms: Sequence[Algorithm]) -> None:
    owned = {*BUILT_IN, *(algorithm.table for algorithm in algorithms if algorithm.table)}
    if unknown := config.tables.keys() - owned:
        name = unknown.pop()
        raise InputError(
            f"unknown table {name!r}; {suggestion(name, [*owned, 'env', 'network', 'evaluation', 'agent'])}"
        )


def _uses(algorithm: Algorithm, key: str) -> bool:
    head = key.partition(".")[0]
    if head not in TrainConfig.model_fields:
        return head == algorithm.table
    return not {head, key} & algorithm.unused


def _shaped_like(start: str, config: TrainConfig, given: Options) -> TrainConfig:
    """Networks that are bred from a champion have its shape."""
    layout = load_champion(start).layout
    shape = layout.model_dump(include=set(_SHAPE))
    asked = config.network.model_dump(include=set(_SHAPE))
    if isinstance(asked["outputs"], str):
        asked["outputs"] = (asked["outputs"],) * len(layout.outputs)
    for name in (*_SHAPE, "centred"):
        if f"network.{name}" in given and (name == "centred" or asked[name] != shape[name]):
            raise InputError(f"network.{name} has no effect with start_from: the networks have the champion's shape")
    return config.updated({"network": shape})


def _fitted_to_env(config: TrainConfig, base: TrainConfig, algorithm: Algorithm, given: Options) -> TrainConfig:
    traits = config.env.traits
    moved = base.env.id and config.env.id and short_id(base.env.id) != short_id(config.env.id)
    if moved and traits.place_option is None and "groups" not in given:  # they hold the preset's kind of options
        config = config.updated({"groups": ()})
    if algorithm.needs_discrete_actions and not config.env.factory:
        needed = {key: value for key, value in traits.discrete_actions.items() if f"env.{key}" not in given}
        config = config.updated({"env": needed})
    return config


def _filled_in(config: TrainConfig, algorithm: Algorithm, given: Options) -> TrainConfig:
    values = {key: value for key, value in config.as_table(algorithm.unused).items() if key not in config.tables}
    if algorithm.table:
        own = config.table(algorithm.table, algorithm.settings_class)
        if idle := given.keys() & {f"{algorithm.table}.{key}" for key in own.idle_keys()}:
            raise InputError(f"{idle.pop()} has no effect with the other settings of [{algorithm.table}]; leave it out")
        values[algorithm.table] = own.model_dump()
    if algorithm.has_population:
        values["population"] = config.population or algorithm.default_population
    if not (config.generations or config.max_steps or config.max_seconds):
        values |= algorithm.default_budget
        if not config.env.traits.improves_after_success and "stop_on_success" not in given:
            values["stop_on_success"] = True
    return TrainConfig.parse({**values, "env": config.env})
