"""Users' wrappers, ids and functions, through the API and the commands."""

import csv
import functools
import importlib.util

import gymnasium as gym
import numpy as np
import own_code
import pytest
from support import FIGURE8, RANDOM, fingerprint
from support import neurocar as command

import neurocar
import trainers
from neurocar_env import load_track

needs_rl = pytest.mark.skipif(not importlib.util.find_spec("stable_baselines3"), reason="needs the rl extra")
TINY = {"generations": 2, "population": 6}
SHORT_TIME = {"env.time_limit": 2}
SHORT = {"env.pool_size": 3, **SHORT_TIME}
POOLS = {"train": range(3), "validation": range(10_000, 10_100), "test": range(20_000, 20_100)}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trainers.reports.plots.save_plots", lambda *_: None)  # they take longer than these runs
    own_code.tracks_seen.clear()


def splits_seen():
    assert all(int(name.partition(":")[2]) in POOLS[split] for split, name in own_code.tracks_seen)
    return {split for split, _ in own_code.tracks_seen}


def test_settings_of_the_environment_are_applied_and_recorded():
    settings = {"env.track": "oval", "env.rays": [-30, 0, 30]}
    champion = trainers.train(FIGURE8, settings, out="run", **TINY).champion
    assert champion.layout.inputs == 4 and neurocar.evaluate("run").results[0].track == "oval"
    assert trainers.read_config("run/config.toml").env.table == {"id": FIGURE8, "track": "oval", "rays": [-30, 0, 30]}
    with pytest.raises(ValueError, match="unknown option 'nonsense'"):
        trainers.train(FIGURE8, {"env.nonsense": 1})


def test_a_run_from_python_names_its_id():
    trainers.train("NeuroCar-Oval-v0", out="run", **TINY)
    command("train", "--preset", "run/config.toml", "--out", "again")
    assert fingerprint("run") == fingerprint("again")


@pytest.mark.parametrize(
    "change", [{"env": "NeuroCar-Oval-v0"}, {"seed": 1}, {"config": {"env.laps": 2}}, {"config": {"network.hidden": 3}}]
)
def test_resuming_in_python_refuses_other_settings(tmp_path, change):
    trainers.train(FIGURE8, out="run", **TINY)
    before = (tmp_path / "run" / "config.toml").read_text()
    with pytest.raises(ValueError, match="cannot change"):
        trainers.train(resume="run", generations=4, **change)
    assert (tmp_path / "run" / "config.toml").read_text() == before


@pytest.mark.parametrize(
    "how",
    [
        {"env": RANDOM, "wrapper": own_code.Recording, "settings": SHORT},
        {"env": RANDOM, "wrapper": "own_code:RecordingAlone", "settings": SHORT},
        {"env": "own_code:Wrapped-v0", "settings": SHORT},
        {"env": "WrappedBatch-v0", "settings": SHORT},
        pytest.param({"env": "Deaf-v0"}, marks=pytest.mark.slow),
        {"env": lambda: own_code.wrapped(pool_size=3, time_limit=2)},
        {"env": lambda count: own_code.wrapped_batch(count, pool_size=3, time_limit=2)},
    ],
)
def test_validation_and_tests_are_held_out_under_any_wrapping(how):
    result = neurocar.train(**how, **TINY)
    assert splits_seen() == {"train", "validation", "test"}
    assert len(result.champion.about["seeds"]) == 16 and result.test.episodes == 20


def test_either_kind_of_wrapper_gives_the_same_run(caplog):
    batch = neurocar.train(wrapper=own_code.Speed, settings={"env.time_limit": 4}, **TINY)
    assert not caplog.text
    alone = neurocar.train(wrapper=own_code.SpeedAlone, settings={"env.time_limit": 4}, **TINY)
    assert "one pymunk car each" in caplog.text
    assert [row.mean_return for row in batch.history] == pytest.approx([row.mean_return for row in alone.history])
    assert batch.test.mean_return == pytest.approx(alone.test.mean_return) == pytest.approx(batch.best_return)


def test_a_wrapper_goes_through_the_commands_once_it_is_named(tmp_path):
    (tmp_path / "beside.py").write_text("from own_code import Speed")
    wrapper, short = ["--wrapper", "beside:Speed"], {**SHORT_TIME, "population": 16}
    options = [f"--set={key}={value}" for key, value in short.items()]
    trained = command("train", *wrapper, *options, "--generations", 3, "--out", "run", "--json")
    assert "eval run --wrapper beside:Speed" in trained.err
    for arguments in (["eval", "run"], ["train", "--resume", "run"], ["train", "--preset", "run/config.toml"]):
        assert "--wrapper beside:Speed" in command(*arguments, status=2).err
    assert "--wrapper beside:Speed" in command("eval", "run", "--wrapper", "own_code:Negated", status=2).err
    scored = command("eval", "run", *wrapper, "--json").json["mean_return"]
    plain = command("eval", "run", "--set", "env.wrappers=[]", "--json").json["mean_return"]
    assert scored == trained.json["test"]["mean_return"] != plain
    command("train", "--resume", "run", *wrapper, "--generations", 5)
    trainers.train(FIGURE8, {"env.wrappers": [own_code.Speed], **short}, generations=5, out="whole")
    assert fingerprint("run") == fingerprint("whole")


def test_a_wrappers_arguments_are_part_of_its_name():
    result = neurocar.train(
        wrapper=functools.partial(own_code.Scaled, factor=2), settings=SHORT_TIME, out="run", **TINY
    )
    assert "'own_code:Scaled(factor=2)'" in command("eval", "run", status=2).err
    again = command("eval", "run", "--wrapper", "own_code:Scaled(factor=2)", "--episodes", 1, "--json").json
    tripled = neurocar.evaluate(result, wrapper="own_code:Scaled(factor=3)", episodes=1)
    assert again["mean_return"] == pytest.approx(result.test.mean_return) == pytest.approx(tripled.mean_return / 1.5)


def test_a_file_cannot_make_python_import_a_wrapper(tmp_path):
    (tmp_path / "planted.py").write_text("open('imported', 'w').close()")
    (tmp_path / "preset.toml").write_text('[env]\nwrappers = ["planted:Wrapper"]')
    with pytest.raises(ValueError, match="imports code"):
        trainers.train(FIGURE8, trainers.read_config("preset.toml"))
    assert not (tmp_path / "imported").exists()


@needs_rl
@pytest.mark.parametrize("wrapper", [own_code.Speed, own_code.SpeedAlone])
def test_rl_gets_the_wrappers_reward_for_the_step_that_ends_an_episode(wrapper):
    with trainers.Training(FIGURE8, settings={"algo": "ppo", "ppo.envs": 4, "env.wrappers": wrapper}) as training:
        env = training.learner.agent.env.venv
        env.reset()
        while not (step := env.step(np.ones((4, 2), np.float32)))[2].any():
            pass
    assert -50 < step[1][0] < -49 and not step[3][0]["TimeLimit.truncated"] and step[0][0, -1] == 0


@needs_rl
def test_rl_trains_under_an_observation_wrapper_and_in_every_group():
    groups = [{"track": "oval"}, {"track": "circuit"}]
    settings = {"algo": "ppo", "ppo.envs": 5, "ppo.round_steps": 320, "generations": 1, "groups": groups}
    with trainers.Training(FIGURE8, settings={**settings, "env.wrappers": own_code.Negated}) as training:
        seen = training.learner.agent.env.venv.reset()
        assert training.run().generations == 1
    expected = [-gym.make(FIGURE8, **group).reset()[0] for group in groups]
    np.testing.assert_array_equal(seen, np.tile(expected, (3, 1))[:5])


def test_a_champion_from_a_function_says_what_it_needs():
    def make(count):
        return own_code.Negated(gym.make_vec(FIGURE8, count, laps=2, time_limit=3))

    result = trainers.train(make, generations=5, out="run")
    assert "--wrapper module:Name" in command("eval", "run", status=2).err
    for score in (
        neurocar.evaluate(result),
        neurocar.evaluate("run", wrapper="own_code:Negated"),
        neurocar.evaluate("run", env=make),
    ):
        assert score.mean_return == pytest.approx(result.best_return, abs=0.1)
    assert trainers.train(make, resume="run", generations=6).generations == 6
    with pytest.raises(ValueError, match="cannot change"):
        trainers.train(FIGURE8, resume="run", generations=7)


def test_a_function_that_adds_nothing_needs_no_repeating():
    result = trainers.train(functools.partial(gym.make_vec, FIGURE8, track="oval"), out="run", **TINY)
    assert neurocar.evaluate("run").mean_return == pytest.approx(result.best_return)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (gym.make("CartPole-v1"), {}, "lambda: gym.make"),
        (functools.cache(lambda: gym.make("CartPole-v1")), {}, "a new environment each time"),
        (lambda: gym.make_vec("CartPole-v1", 2), {}, "take a number"),
        (lambda: gym.make(FIGURE8), {"env.laps": 2}, "a function makes"),
        (FIGURE8, {"env.id": RANDOM}, "leave one out"),
        (FIGURE8, {"env.wrappers": ["own_code:Speed", "own_code:SpeedAlone"]}, "must come before"),
        (FIGURE8, {"env.wrappers": "own_code:steady"}, "no subclass"),
        (FIGURE8, {"env.wrappers": "own_code:Sped"}, "cannot load the wrapper"),
    ],
)
def test_an_unusable_environment_is_explained(env, settings, message):
    with pytest.raises(ValueError, match=message):
        trainers.train(env, settings, **TINY)


def test_an_id_of_ones_own_takes_presets_and_tracks(tmp_path):
    load_track("circuit").save("mine.csv")
    own = ["--env", "own_code:Doubled-v0", "--set", "env.factor=3"]
    common = ["--preset", "racer", "--track", "mine.csv", "--generations", 1, "--population", 3, "--json"]
    tripled, plain = command("train", *own, *common, "--out", "run").json, command("train", *common).json
    assert tripled["best_return"] == pytest.approx(3 * plain["best_return"], rel=1e-3)
    (tmp_path / "mine.csv").unlink()
    assert command("eval", "run", *own[:2], "--json").json["results"][0]["track"] == "mine"


def test_a_comparison_under_a_wrapped_id_has_random_starts_and_held_out_tests():
    found = neurocar.compare(
        "ga", env="WrappedBatch-v0", settings={**SHORT, "population": 6}, seeds=1, max_steps=4000, episodes=2
    )
    assert splits_seen() == {"train", "validation", "test"} and found.runs[0].error is None
    assert trainers.RunFolder(found.out / "runs" / "ga-0").read_config().env.options["random_start"]


def test_the_trace_has_a_row_for_each_step(tmp_path):
    scored = command("eval", "racer", "--episodes", 2, "--trace", "trace.csv", "--json").json
    rows = list(csv.DictReader((tmp_path / "trace.csv").read_text().splitlines()))
    first = [row for row in rows if row["episode"] == "0"]
    assert [len(first), len(rows) - len(first)] == [episode["steps"] for episode in scored["results"]]
    assert sum(float(row["reward"]) for row in first) == pytest.approx(scored["results"][0]["total_reward"])
    assert float(first[-1]["time"]) == pytest.approx(scored["lap_time"])
    assert {"x", "speed", "offset", "steering", "action_steering", "action_throttle"} <= rows[0].keys()
