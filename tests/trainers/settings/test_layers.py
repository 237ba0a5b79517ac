"""Which value of a setting wins, and where each value came from."""

import gymnasium as gym
import pytest
from support import FIGURE8, HIGHWAY, RACE

import trainers
from trainers import InputError, TrainConfig
from trainers.settings.layers import Layer, Source
from trainers.training.resolving import resolve

gym.register("HeavyCar-v0", "neurocar_env:DrivingEnv", kwargs={"car": {"mass": 2000, "grip": 0.9}})


def preset(**values):
    return TrainConfig.parse({"env": {"id": FIGURE8}, **values})


def test_each_layer_wins_over_those_before_it():
    def population(*sources):
        values = {source: {"population": 10 * source} if source in sources else {} for source in Source}
        more = [Layer(source, values[source], "") for source in (Source.IMPOSED, Source.COMMAND_DEFAULT)]
        found = resolve(preset(**values[Source.PRESET]), values[Source.USER], tuned=Source.TUNED in sources, more=more)
        return found.config.population, found.source("population")

    assert population() == (256, Source.DEFAULT)
    assert population(Source.TUNED) == (24, Source.TUNED)  # [ga.steps] of tuned.toml
    order = [Source.TUNED, Source.COMMAND_DEFAULT, Source.PRESET, Source.IMPOSED, Source.USER]
    for count, strongest in enumerate(order[1:], 2):
        assert population(*order[:count]) == (10 * strongest, strongest)


def test_the_options_of_an_id_are_a_layer():
    found = resolve(preset(env={"id": RACE, "reward": "lead"}), {"env.laps": 2})
    sources = [found.source(f"env.{key}") for key in ("rays", "opponents", "reward", "laps")]
    assert sources == [Source.DEFAULT, Source.ID, Source.PRESET, Source.USER]
    assert found.config.env.options == {"reward": "lead", "laps": 2}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (2000, 0.9, 20)),
        ({"env.car.grip": 1}, (2000, 1, 20)),
        ({"env.car": {}}, (2000, 0.9, 39)),
        ({"env.car": {}, "env.car.mass": 900}, (900, 0.9, 39)),
        ({"env": {}}, (2000, 0.9, 39)),
    ],
)
def test_a_table_lies_over_the_presets_and_the_ids_key_by_key(settings, expected):
    config = trainers.configured(preset(env={"id": "HeavyCar-v0", "car": {"top_speed": 20}}), settings)
    car = config.env.single().unwrapped.config.car
    assert (car.mass, car.grip, car.top_speed) == expected


@pytest.mark.parametrize(("first_line", "mass"), [("", 2000), ("format = 2", 1200)])
def test_a_stored_run_keeps_the_table_that_it_was_built_with(tmp_path, first_line, mass):
    (tmp_path / "a.toml").write_text(f'{first_line}\n[env]\nid = "HeavyCar-v0"\ncar = {{ grip = 1 }}')
    for settings, expected in (({}, mass), ({"env.car": {}}, 2000)):
        config = trainers.configured(trainers.read_config(tmp_path / "a.toml"), settings)
        assert config.env.single().unwrapped.config.car.mass == expected


@pytest.mark.parametrize("table", ["ga", "network", "evaluation", "env.car", "env.car_ranges"])
def test_an_empty_table_gives_what_a_preset_without_that_table_gives(table):
    values = {
        "ga.elites": 7,
        "network.hidden": 3,
        "evaluation.scenarios": 5,
        "env.car.grip": 2,
        "env.car_ranges.mass": (900, 1000),
    }
    without = preset().updated({key: value for key, value in values.items() if not key.startswith(f"{table}.")})
    expected = trainers.configured(without, {}, tuned=True)
    found = trainers.configured(preset().updated(values), {table: {}}, tuned=True)
    assert found.as_table(["env"]) == expected.as_table(["env"])
    assert found.env.single().unwrapped.config == expected.env.single().unwrapped.config


def test_the_users_budget_replaces_the_presets_of_any_kind():
    config = trainers.configured(preset(generations=5, max_steps=100), {"max_seconds": 2})
    assert (config.generations, config.max_steps, config.max_seconds) == (None, None, 2)


def test_a_preset_can_keep_a_run_going_after_success():
    cart_pole = preset(env={"id": "CartPole-v1"})
    assert trainers.configured(cart_pole, {}).stop_on_success
    assert not trainers.configured(cart_pole.replaced(stop_on_success=False), {}).stop_on_success


def test_a_resolved_config_resolves_to_itself():
    config = trainers.configured(preset(es={"sigma": 1}), {"env.id": HIGHWAY, "ga.elites": 1}, tuned=True)
    assert trainers.configured(config, {}, tuned=True) == trainers.configured(config, {}) == config


def test_an_error_names_the_layer_of_a_value_that_the_user_did_not_give():
    with pytest.raises(InputError, match=r"'ga.mutation' cannot be 'wild'.*\(it comes from the preset\)$"):
        trainers.configured(preset(ga={"mutation": "wild"}), {})
    with pytest.raises(InputError, match=r"'ga.mutation' cannot be 'wilder'[^(]*$"):
        trainers.configured(preset(ga={"mutation": "wild"}), {"ga.mutation": "wilder"})


def test_only_paths_are_looked_for_beside_a_preset(tmp_path):
    for name in ("speed", "oval", "lap", "gas", "mine.csv", "x.y"):
        (tmp_path / name).touch()
    (tmp_path / "preset.toml").write_text(
        'groups = [{ track = "mine.csv", reward = "lap" }]\n'
        '[env]\ntrack = ["oval", "mine.csv"]\nobserve = "speed"\nactions = "gas"\ntrack_columns = ["x.y"]'
    )
    config, mine = trainers.read_config(tmp_path / "preset.toml"), str(tmp_path / "mine.csv")
    assert config.groups == ({"track": mine, "reward": "lap"},)
    assert config.env.options == {
        "track": ["oval", mine],
        "observe": "speed",
        "actions": "gas",
        "track_columns": ["x.y"],
    }


F1TENTH = "NeuroCar-F1Tenth-v0"


@pytest.mark.parametrize(
    ("written", "settings", "expected"),
    [
        ({}, {"env.car.grip": 1}, {"car": {"name": "f1tenth", "grip": 1}}),
        ({"car": "standard"}, {"env.car.grip": 1}, {"car": {"name": "standard", "grip": 1}}),
        ({"car": {"mass": 4}}, {"env.car": {}}, {"car": "f1tenth"}),
        ({}, {"env.rays.count": 9}, {"rays": {"count": 9, "span": 269.2902}}),
        ({"rays": [0, 10]}, {"env.rays": {"count": 9, "span": 180}}, {"rays": {"count": 9, "span": 180}}),
        ({"rays": {"count": 9}}, {"env.rays": [0, 10]}, {"rays": [0, 10]}),
        ({}, {"env.sensor_noise": 0}, {"sensor_noise": 0}),
    ],
)
def test_an_option_may_be_a_table_in_one_layer_and_not_in_another(written, settings, expected):
    assert resolve(preset(env={"id": F1TENTH, **written}), settings).config.env.options == expected


@pytest.mark.parametrize(
    ("written", "group", "car"),
    [
        ({}, {"car": {"grip": 1}}, {"name": "f1tenth", "grip": 1}),
        ({}, {"car.grip": 1}, {"name": "f1tenth", "grip": 1}),
        ({"car": "standard"}, {"car": {"grip": 1}}, {"name": "standard", "grip": 1}),
        ({"car": {"mass": 4}}, {"car": {"grip": 1}}, {"name": "f1tenth", "mass": 4, "grip": 1}),
        ({"car": {"mass": 4}}, {"car": {}}, "f1tenth"),
    ],
)
def test_a_group_that_changes_part_of_a_table_keeps_the_rest_of_the_ids(written, group, car):
    config = resolve(preset(env={"id": F1TENTH, **written}, groups=[group]), {}).config
    assert config.env.changed(config.groups[0]).options["car"] == car
