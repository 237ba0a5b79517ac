"""Frozen drivers as the opponents in training and tests."""

import sys

import gymnasium as gym
import numpy as np
import pytest
from support import THREE_WORKERS, fingerprint, neurocar, sampled, sized

import neurocar as nc
import neurocar_env
import trainers
from neurocar_base.errors import InputError
from trainers.policies.kinds.dense import Dense
from trainers.policies.layout import Layout
from trainers.policies.opponents import entry_of, with_opponents_loaded

RACE = "NeuroCar-Race-v0"
SHORT = {"env.time_limit": 1, "evaluation.validation_scenarios": 2}
QUICK = ("--env", RACE, "--population", 8, "--set", "env.time_limit=1", "--set", "evaluation.validation_scenarios=2")
SENSES = [
    {"rays": [-60, -20, 0, 20, 60, 180], "observe": ["distance", "rivals", "commands"], "action_repeat": 3},
    {"actions": "speed", "observe": ["speed", "lookahead"], "sensor_noise": 0.05},
    {"actions": "discrete", "action_repeat": 2},
    {"actions": "opposed"},
]


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(trainers, "save_plots", lambda *_: None)


def random_champion(senses, seed=0):
    """Return a recurrent network with small weights, and a bias that makes it drive off."""
    with gym.make(RACE, **senses) as env:
        layout = Layout.for_spaces(env.observation_space, env.action_space, hidden=(4,), recurrent=True)
    rng = np.random.default_rng(seed)
    biases = {"discrete": np.eye(9)[3] * 0.3, "opposed": [0, 0, 1, -1]}.get(senses.get("actions"), [0, 1])
    layers = [
        (rng.normal(0, 0.3, (4, layout.inputs + layout.memory)), np.zeros(4)),
        (rng.normal(0, 0.1, (len(biases), 4)), np.array(biases, float)),
    ]
    return trainers.Champion(Dense.from_layers(layout, layers), {"env_id": RACE, "env_options": senses})


def described(against, **options):
    return with_opponents_loaded(trainers.EnvDescription(RACE, {"against": against, **options}))


def all_poses(env):
    return env.unwrapped.snapshot(with_opponents=True).pose


@pytest.mark.parametrize("senses", sampled(SENSES, quick=2))
def test_an_opponent_drives_as_its_policy_does_when_it_is_asked_by_hand(senses):
    champion = random_champion(senses)
    env = described([champion], split="test").single()
    env.reset(seed=3)
    oracle = neurocar_env.parallel_env(2, track="circuit", split="test")
    oracle.reset(seed=3, options={"pose": all_poses(env)})
    lens = neurocar_env.Lens(oracle, {"observe": ["distance", "speed", "rivals"], **senses, "action_repeat": 1})
    start, gas = all_poses(env), np.array([0, 0.3], np.float32)
    for step in range(30):
        if step % senses.get("action_repeat", 1) == 0:
            action = champion(lens.observe(1))
        oracle.step({"car_0": gas, "car_1": lens.controls(action, 1)})
        env.step(gas)
    assert np.linalg.norm(all_poses(env)[1, :2] - start[1, :2]) > 0.5
    np.testing.assert_allclose(all_poses(env), oracle.pose, atol=1e-5)


@pytest.mark.parametrize("contact", sampled(["crash", "solid"], quick=1))
def test_engines_batches_and_held_actions_agree(contact):
    against = [random_champion(SENSES[0]), "rule-based", "racer", random_champion(SENSES[1])]
    options = {"time_limit": 2.05, "contact": contact}
    batch = described(against, action_repeat=4, **options).vector(5)
    held, unheld = (described(against, action_repeat=repeat, **options).single() for repeat in (4, 1))
    gas = np.array([0, 0.6], np.float32)
    batch.reset(seed=0)
    batch.step(np.tile(gas, (5, 1)))  # so that world 4 starts again out of step with the others
    batch.reset(seed=[7] * 5, options={"reset_mask": np.arange(5) == 4})
    held.reset(seed=7), unheld.reset(seed=7)
    ended = False
    while not ended:
        observations, rewards, _, _, infos = batch.step(np.tile(gas, (5, 1)))
        observation, reward, terminated, truncated, info = held.step(gas)
        steps = [unheld.step(gas) for _ in range(info["steps"])]
        assert reward == pytest.approx(sum(step[1] for step in steps)) == pytest.approx(rewards[4], abs=1e-6)
        assert infos["steps"][4] == info["steps"]
        np.testing.assert_allclose(observations[4], observation, atol=1e-5)
        np.testing.assert_array_equal(all_poses(held), all_poses(unheld))
        ended = terminated or truncated
    assert info["steps"] < 4 and held.unwrapped.opponent_names == ["champion", None, "racer", "champion"]
    if contact == "crash":
        np.testing.assert_allclose(all_poses(batch)[-5:], all_poses(held), atol=1e-6)


@pytest.mark.usefixtures("no_plots")
def test_a_run_keeps_its_opponents_and_repeats_and_resumes_without_their_files(tmp_path):
    file, whole, parts = tmp_path / "pupil.npz", tmp_path / "whole", tmp_path / "parts"
    random_champion(SENSES[0]).save(file)
    against = "--against", file, "--against", "self", "--set", "env.cars=2"
    done = neurocar("train", *QUICK, *against, "--generations", 5, "--out", whole, "--json")
    neurocar("train", *QUICK, *against, "--generations", 2, "--out", parts)
    neurocar("train", "--resume", parts, "--generations", 3, *against)
    file.unlink()
    neurocar("train", "--resume", parts, "--generations", 5)
    neurocar("train", "--preset", whole / "config.toml", "--out", tmp_path / "again")
    assert fingerprint(whole) == fingerprint(parts) == fingerprint(tmp_path / "again")

    (whole / "champion.npz").rename(file)
    assert neurocar("eval", file, "--episodes", 1, "--json").json["results"][0] == done.json["test"]["results"][0]
    with trainers.load_champion(file).env.single() as env:
        assert env.unwrapped.opponent_names == ["pupil", None, None]

    random_champion(SENSES[0], seed=1).save(parts / "opponents" / "pupil.npz")
    assert "env.against was" in neurocar("train", "--resume", parts, "--generations", 6, status=2).err


@pytest.mark.parametrize("algo", ["ga", pytest.param("ppo", marks=pytest.mark.slow)])
def test_self_is_an_earlier_champion_in_training_and_rule_based_in_validation(algo):
    settings = {**SHORT, "algo": algo, "env.against": ["self"], "generations": 3}
    settings |= {"population": 8} if algo == "ga" else {"ppo.round_steps": 1024}
    with trainers.Training(RACE, settings=settings) as training:
        champions = []
        training.run(lambda _row: champions.append(entry_of(training.champion)["network"]))
        (entry,) = training.envs.groups[0].options["against"]
        env = training.generation().groups[0].env if algo == "ga" else training.learner._parts[0][1]
        assert entry["network"] in champions and env.unwrapped.opponent_names == ["self"]
        assert training.envs.sample.unwrapped.opponent_names == [None]


@pytest.mark.parametrize(
    ("settings", "names"), [({}, ["racer"]), ({"env.opponents": 3}, ["racer", None, None])], ids=["replace", "more"]
)
def test_named_drivers_replace_the_opponents_unless_more_are_asked_for(settings, names):
    from neurocar.experiments import EnvChoice

    base = trainers.EnvDescription(RACE, {"opponents": 5})
    with EnvChoice(against=["racer"], settings=settings).applied_to(base).single() as env:
        assert env.unwrapped.opponent_names == names


def test_a_parked_opponent_is_beaten_and_a_quick_one_is_not():
    task = {"track": "oval", "episodes": 1, "settings": {"env.action_repeat": 2}}
    assert nc.evaluate("rule-based", against=lambda _: np.zeros(2), **task).win_rate == 1
    assert nc.evaluate(lambda _: np.zeros(2), against="racer", **task).results[0].position == 2


@pytest.mark.usefixtures("no_plots")
def test_a_file_never_runs_an_opponents_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parked_car.py").write_text("def policy(observation):\n    return [0, 0]\n")
    named = "--against", "parked_car:policy"
    done = neurocar("train", *QUICK, *named, "--generations", 1, "--out", "run")
    assert "eval run --against parked_car:policy" in done.out
    del sys.modules["parked_car"]
    (tmp_path / "preset.toml").write_text(f'[env]\nid = "{RACE}"\nagainst = ["parked_car:policy"]\n')
    resume = "train", "--resume", "run", "--generations", 2
    for command in [
        ("eval", "run"),
        resume,
        ("train", "--preset", "run/config.toml"),
        ("train", "--preset", "preset.toml"),
    ]:
        assert "--against parked_car:policy" in neurocar(*command, status=2).err
    for table in ("[env]", "[[groups]]"):  # a dotted key must not get past the check
        (tmp_path / "preset.toml").write_text(f'{table}\n"against.code" = "parked_car:policy"\n')
        assert "against" in neurocar("train", "--preset", "preset.toml", status=2).err
    assert "parked_car" not in sys.modules
    neurocar(*resume, *named)
    neurocar("eval", "run", *named, "--episodes", 1)


@pytest.mark.parametrize(
    ("about", "more", "cause"),
    [
        ({"env_wrappers": ["some:Wrapper"]}, {}, "needs a wrapper"),
        ({"env_id": "CartPole-v1"}, {}, "trained on CartPole-v1"),
        ({"env_options": {"steps_per_second": 10}}, {}, "needs 10 steps a second"),
        ({}, {"settings": {"env.opponents": 0}}, "no room"),
        ({}, {"settings": {"env.cars": 16}}, "a world holds 16"),
        ({}, {"env": "CartPole-v1"}, "CartPole-v1 has none"),
    ],
)
def test_a_driver_that_cannot_share_the_road_is_refused_before_anything_is_written(tmp_path, about, more, cause):
    champion = random_champion({})
    champion.about |= about
    with pytest.raises(InputError, match=cause):
        nc.train(against=[champion], out=tmp_path / "run", **more)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_groups_wrappers_pixels_and_ppo_work_with_frozen_opponents(tmp_path):
    seeing = nc.load_driver(
        lambda seen: [0, seen.mean() / 255], settings={"env.observe": "pixels", "env.image_size": 8}
    )
    wrapper = "gymnasium.wrappers.vector:ClipReward(max_reward=1)"
    settings = {**SHORT, "groups": [{"track": "oval"}, {"opponents": 0}], "ppo.round_steps": sized(512, 512, 4096)}
    run = nc.train(
        RACE, algo="ppo", against=["racer", seeing], wrapper=wrapper, settings=settings, generations=1, out=tmp_path
    )
    assert run.test.results[0].position in (1, 2, 3)


def test_a_lens_over_a_batch_gives_rows_what_their_own_environment_would():
    senses = {"observe": ["distance", "rivals", "commands"], "rays": [-30, 30], "actions": "speed"}
    race, own = (gym.make_vec(RACE, 18, cars=3, opponents=0, **options).unwrapped for options in ({}, senses))
    lens, rows = neurocar_env.Lens(race, senses), np.arange(18)
    actions = np.random.default_rng(0).uniform(-0.2, 0.2, (18, 2)).astype(np.float32)
    race.reset(seed=0), own.reset(seed=0)
    for _ in range(5):
        race.step(lens.controls_for_rows(actions, rows))
        np.testing.assert_array_equal(own.step(actions)[0][1::3], lens.observe_rows(rows[1::3]))


def test_workers_that_get_the_opponents_by_pickle_give_the_local_run():
    settings = {
        **SHORT,
        "env.against": [entry_of(random_champion(SENSES[0])), "self"],
        "population": 8,
        "generations": 3,
    }
    with trainers.Training(RACE, settings=settings, cluster=THREE_WORKERS) as training:
        sharded = training.run().history
    local = trainers.train(RACE, settings).history
    assert [row._replace(seconds=0) for row in sharded] == [row._replace(seconds=0) for row in local]
    assert local[-1].env_steps <= 3 * (8 + 3 * 2) * 30  # learners' steps of 1 s episodes, in training and validation


def test_compare_says_when_a_champion_meets_another_rate_or_car(caplog):
    from neurocar.comparison.yardsticks import fixed_rows

    task = trainers.EnvDescription(RACE, {"steps_per_second": 20, "car": {"grip": 2}, "time_limit": 1})
    fixed_rows([nc.load_driver("racer")], task, 1)
    assert "trained at 30 steps a second" in caplog.text and "trained in another car" in caplog.text
