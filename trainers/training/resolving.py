"""Stacking all the layers of a run's settings, and validating the result for its algorithm."""

from collections.abc import Iterator, Mapping, Sequence

from neurocar_base.errors import InputError
from neurocar_base.naming import as_name
from neurocar_base.settings import merged, suggestion
from trainers.environments.description import EnvDescription
from trainers.environments.sources import short_id
from trainers.policies.champion import champion_path, load_champion
from trainers.policies.opponents import with_opponents_loaded
from trainers.run.algorithm import BUILT_IN
from trainers.run.learner import Algorithm
from trainers.settings.config import BUDGETS, TrainConfig, without_keys
from trainers.settings.layers import Layer, Source, Stack
from trainers.settings.own_options import check_own_options, tuned_settings
from trainers.training.algorithms import find_algorithm

_NETWORK_SHAPE = {"hidden", "activation", "outputs", "recurrent"}


class Resolved(Stack):
    """A run's settings as `resolve` returns them: `config` has every value, and `source` says where it came from."""

    config: TrainConfig


def resolve(
    preset: TrainConfig | None,
    settings: Mapping[str, object],
    *,
    beside: Sequence[Algorithm] = (),
    tuned: bool | None = None,
    more: Sequence[Layer] = (),
    preset_name: str = "the preset",
) -> Resolved:
    """Stack all the layers of a run's settings, validate them, and fill in every default.

    What a preset holds for other algorithms is dropped. A setting of the user's that would have no effect is refused.

    Args:
        preset: a preset or a stored run. None stands for `default_preset`.
        settings: the user's settings, as dotted keys or nested tables.
        beside: all the algorithms that get these settings, if there are several. One that uses a key is enough.
        tuned: whether to use the tuned values. By default, only algorithms without a population use them.
        more: the layers of the calling command.
        preset_name: how a message refers to the preset.
    """
    settings = merged({}, settings)
    if start := settings.get("start_from"):
        settings["start_from"] = str(champion_path(str(start)))
    preset = preset or default_preset(start)
    stack = Resolved(preset, settings, preset_name)
    if "env.factory" in stack.given and preset.env.options and not (preset.env.factory or start):
        lost = next(iter(preset.env.options))
        raise InputError(f"a function makes this environment, so the preset's env.{lost} would have no effect")
    with stack.naming_sources():
        algorithm = find_algorithm(as_name(stack.values.get("algo", preset.algo)))
        for layer in [*more, *_imposed(stack, preset, algorithm)]:
            stack.insert(layer)
        stack.insert_id()
        stack.env = with_opponents_loaded(stack.env)
        # The remaining layers depend on the values so far, so those are checked first.
        draft = TrainConfig.parse({**stack.values, "env": stack.env})
        _refuse_idle_settings(stack, draft, algorithm, beside)
        check_own_options(draft, algorithm.table)
        if start:
            stack.insert(_shape_of_start(stack, draft))
        if not algorithm.has_population if tuned is None else tuned:
            stack.insert(Layer(Source.TUNED, tuned_settings(draft, algorithm.table), "the tuned settings"))
        stack.config = _completed(stack, draft, algorithm)
    return stack


def configured(
    preset: TrainConfig | None,
    settings: Mapping[str, object],
    beside: Sequence[Algorithm] = (),
    tuned: bool | None = None,
) -> TrainConfig:
    """Return the user's settings laid over a preset, validated, with every default filled in. See `resolve`."""
    return resolve(preset, settings, beside=beside, tuned=tuned).config


def default_preset(start_from: object = None) -> TrainConfig:
    """Return what stands in for a missing preset: nothing, or the environment of the champion to start from."""
    return TrainConfig(env=load_champion(str(start_from)).env if start_from else EnvDescription())


def _imposed(stack: Stack, preset: TrainConfig, algorithm: Algorithm) -> Iterator[Layer]:
    """Yield the layers that follow from the user's choice of budget, environment and algorithm."""
    env = stack.env
    if stack.given.keys() & set(BUDGETS):
        yield Layer(Source.IMPOSED, dict.fromkeys(BUDGETS), "your budget, which replaces the preset's")
    has_other_id = preset.env.id and env.id and short_id(preset.env.id) != short_id(env.id)
    if has_other_id and env.traits.place_option is None:  # the groups hold options of the preset's kind of task
        yield Layer(Source.IMPOSED, {"groups": ()}, "your choice of environment")
    if algorithm.needs_discrete_actions and env.traits.discrete_actions and not env.factory:
        yield Layer(Source.IMPOSED, {"env": env.traits.discrete_actions}, "the algorithm's need of discrete actions")


def _refuse_idle_settings(stack: Stack, draft: TrainConfig, algorithm: Algorithm, beside: Sequence[Algorithm]) -> None:
    """Refuse an unknown table, and any setting of the user's that no algorithm would act on."""
    owned = {*BUILT_IN, *(one.table for one in (algorithm, *beside) if one.table)}
    for name in draft.tables.keys() - owned:
        hint = suggestion(name, [*owned, "env", "network", "evaluation", "agent"])
        raise InputError(f"unknown table {name!r}; {hint}")
    for key, value in stack.given.items():
        if value is not None and not any(_uses(one, key) for one in beside or [algorithm]):
            raise InputError(f"{key} has no effect on {'these algorithms' if beside else draft.algo}; leave it out")
    if draft.evaluation.validations and stack.given.get("evaluation.validation_interval"):
        raise InputError("evaluation.validation_interval has no effect with evaluation.validations; leave it out")


def _uses(algorithm: Algorithm, key: str) -> bool:
    head = key.partition(".")[0]
    if head not in TrainConfig.model_fields:
        return head == algorithm.table
    return not {head, key} & {*algorithm.unused, "tables"}


def _shape_of_start(stack: Stack, draft: TrainConfig) -> Layer:
    """Return the layer that gives the networks the shape of the champion that they are bred from."""
    layout = load_champion(str(draft.start_from)).layout
    shape = layout.model_dump(include=_NETWORK_SHAPE)
    asked = draft.network.model_dump(include=_NETWORK_SHAPE)
    if isinstance(asked["outputs"], str):
        asked["outputs"] = (asked["outputs"],) * len(layout.outputs)
    for name in ["centred", *(name for name in shape if asked[name] != shape[name])]:
        if stack.source(f"network.{name}") == Source.USER:
            raise InputError(f"network.{name} has no effect with start_from: the networks have the champion's shape")
    return Layer(Source.IMPOSED, {"network": shape}, "the champion to start from")


def _completed(stack: Stack, draft: TrainConfig, algorithm: Algorithm) -> TrainConfig:
    """Insert the defaults, and return exactly the settings that the algorithm acts on."""
    has_budget = draft.generations or draft.max_steps or draft.max_seconds
    stops = not (has_budget or draft.env.traits.improves_after_success)
    stack.insert(Layer(Source.DEFAULT, TrainConfig(stop_on_success=stops).as_table(), "the defaults"))
    general = {key: value for key, value in stack.values.items() if key in TrainConfig.model_fields}
    values = without_keys({**general, "groups": stack.groups_over_id(draft.groups)}, algorithm.unused)
    if algorithm.has_population:
        values["population"] = values["population"] or algorithm.default_population
    if not has_budget:
        values |= algorithm.default_budget
    if name := algorithm.table:
        table = stack.values.get(name, {})
        assert isinstance(table, Mapping)
        own = algorithm.settings_class.parse(table, prefix=f"{name}.")
        if idle := stack.given.keys() & {f"{name}.{key}" for key in own.idle_keys()}:
            raise InputError(f"{idle.pop()} has no effect with the other settings of [{name}]; leave it out")
        values[name] = own.model_dump()
    return TrainConfig.parse({**values, "env": stack.env})
