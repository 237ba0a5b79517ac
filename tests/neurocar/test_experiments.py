"""What the commands' shared options mean where they meet presets, stored runs and each other."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import RANDOM
from support import neurocar as command

import neurocar
import trainers
from neurocar.experiments import Experiment, new_folder
from neurocar_env import Car
from neurocar_env.sim.simulation import Simulation

SMALL_CAR = "car = { length = 0.58, width = 0.31, wheelbase = 0.33, mass = 3.74, drive_force = 30, top_speed = 8 }"
TINY = {"generations": 1, "population": 4}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trainers.reports.plots.save_plots", lambda *_: None)  # they take longer than these runs


def ring(name, radius, width):
    angles = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    table = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(80, width)])
    np.savetxt(name, table, delimiter=",", header="x,y,width")
    return name


def preset(*lines):
    Path("preset.toml").write_text("\n".join(["[env]", "time_limit = 1", *lines]))
    return "preset.toml"


def road(env):
    track = env.single().unwrapped.track
    return pytest.approx((track.length / (2 * np.pi), track.width), rel=0.01)


# A road of 0.5 m is a model even for this car, so only the stated scale keeps it as it is.
@pytest.mark.parametrize(("lines", "width"), [([], 1.8), (["track = 'own.csv'", "track_scale = 1"], 0.5)])
def test_a_small_car_drives_another_map_at_its_true_size(lines, width):
    ring("own.csv", 9, 1.8)
    other, small = ring("other.csv", 6, width), preset(SMALL_CAR, *lines)
    neurocar.train(preset=small, out="run", **TINY)
    assert road(neurocar.load_driver("run", track=other).env) == (6, width)
    assert road(neurocar.load_driver("rule-based", preset=small, track=other).env) == (6, width)
    assert road(neurocar.train(preset=small, track=other, **TINY).champion.env) == (6, width)
    assert road(neurocar.train(start_from="run", track=other, **TINY).champion.env) == (6, width)


@pytest.mark.slow
def test_a_comparison_gives_a_small_car_the_map_at_its_true_size():
    small, other = preset(SMALL_CAR), ring("other.csv", 6, 1.8)
    found = neurocar.compare("ga", preset=small, track=other, seeds=1, max_steps=50, episodes=1)
    assert road(trainers.load_champion(found.out / "runs" / "ga-0").env) == (6, 1.8)


def test_a_full_size_car_gets_the_same_map_enlarged():
    assert road(neurocar.load_driver("racer", track=ring("other.csv", 6, 1.75)).env) == (36, 10.5)


def test_describing_a_track_takes_the_car_into_account():
    small = {"env.car": {"length": 0.58, "width": 0.31, "wheelbase": 0.33}}
    assert neurocar.describe_track(ring("other.csv", 6, 1.8), settings=small).track.scale == 1


def test_a_scale_or_width_goes_only_with_the_track_that_it_was_stated_for(caplog):
    own, other = ring("own.csv", 50, 8), ring("other.csv", 30, 8)
    sized_roads = ["track_scale = 2", "track_width = 12"]
    assert road(Experiment(preset=preset(*sized_roads), track=other).config().env) == (60, 12)
    assert road(neurocar.load_driver("rule-based", preset=preset(*sized_roads), track=other).env) == (60, 12)
    with_track = preset("track = 'own.csv'", *sized_roads)
    assert road(Experiment(preset=with_track, track=own).config().env) == (100, 12)
    assert not caplog.text
    assert road(Experiment(preset=with_track, track=other, settings={"env.track_width": 9}).config().env) == (30, 9)
    assert "env.track_scale=2 belonged to the old track" in caplog.text and "track_width" not in caplog.text


def test_the_size_of_the_training_pool_changes_no_test(caplog):
    settings = {"env.pool_size": 1, "env.time_limit": 0.2}
    result = neurocar.train(RANDOM, settings=settings, **TINY)
    assert len({episode.track for episode in result.test.results}) == 20 and len(result.champion.about["seeds"]) == 16
    assert neurocar.evaluate(result.out) == result.test and not caplog.text
    assert neurocar.evaluate(result.out, settings={"env.pool_size": 2}) == result.test
    assert "env.pool_size sizes only the pool of training tracks" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("leak", [{"env.pool_size": 1}, {"env.split": "train"}])
def test_a_comparison_tests_on_held_out_tracks_whatever_it_trains_on(leak):
    def test_results(settings):
        settings = {"env.time_limit": 0.2, "population": 4, **settings}
        found = neurocar.compare("ga,rule-based", env=RANDOM, settings=settings, seeds=1, max_steps=20, episodes=2)
        return [(row.mean_return, row.lap_time) for row in (*found.drivers, *found.baselines)]

    assert test_results(leak) == test_results({})


def test_a_trained_result_has_the_score_that_eval_gives():
    result = neurocar.train(**TINY)
    assert result.test == neurocar.evaluate(result) and 25 < result.test.reference_lap_time < 26
    trained = command("train", "--generations", 1, "--population", 4, "--json").json
    assert trained["test"] == command("eval", trained["out"], "--json").json


def test_an_empty_table_resets_the_car_of_a_preset_and_of_a_champion():
    command("train", "--preset", "highway", "--generations", 1, "--population", 4, "--out", "town")
    command("train", "--preset", "town/config.toml", "--set", "env.car={}", "--out", "standard")
    for driver, settings in (("standard", {}), ("town", {"env.car": {}})):
        car = neurocar.load_driver(driver, settings=settings).env.single().unwrapped.config.car
        assert car.model_dump() == Car().model_dump()


@pytest.mark.parametrize("arguments", [["train"], ["eval", "rule-based"]])
def test_an_error_in_the_environment_names_the_preset(arguments):
    error = command(*arguments, "--preset", preset("laps = 0"), status=2).err
    assert "'laps' cannot be 0" in error and "(it comes from the preset preset.toml)" in error


def test_runs_that_start_together_claim_different_folders():
    together = threading.Barrier(8)

    def claim(_):
        together.wait()
        with new_folder("Oval ga") as path:
            return path.as_posix()

    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(claim, range(8))) == [f"runs/oval-ga-{number}" for number in range(1, 9)]
    assert neurocar.train(track="oval", **TINY).out == Path("runs/oval-ga-9")


def test_training_builds_only_the_simulations_that_it_plays_in(monkeypatch):
    built, build = [], Simulation.__init__
    monkeypatch.setattr(Simulation, "__init__", lambda *given, **more: built.append(build(*given, **more)))
    result = neurocar.train(**TINY, threads=1)
    assert len(built) == 4  # for the first observations, the generations, confirming the champion, and its test
    neurocar.evaluate(result)
    assert len(built) == 5


def test_a_loaded_driver_may_be_given_a_training_pool(caplog):
    driver = neurocar.load_driver("racer", env=RANDOM, track="random", settings={"env.pool_size": 2})
    with driver.env.single() as env:
        assert len(env.unwrapped.tracks) == 2 and not caplog.text


def test_the_split_of_a_preset_is_for_training_only():
    Path("own.toml").write_text(f'[env]\nid = "{RANDOM}"\nsplit = "train"\ntime_limit = 0.2\n')
    held_out = neurocar.evaluate("rule-based", env=RANDOM, settings={"env.time_limit": 0.2}, episodes=1)
    assert neurocar.evaluate("rule-based", preset="own.toml", episodes=1) == held_out


def test_clearing_a_table_that_a_run_never_had_is_no_change():
    first = neurocar.train(**TINY)
    assert neurocar.train(resume=first.out, settings={"env.car": {}}, generations=2).generations == 2
    with pytest.raises(trainers.InputError, match=r"env\.laps cannot change"):
        neurocar.train(resume=first.out, settings={"env.laps": None}, generations=3)
    heavy = neurocar.train(settings={"env.car.mass": 1500}, **TINY)
    with pytest.raises(trainers.InputError, match=r"env\.car cannot change"):
        neurocar.train(resume=heavy.out, settings={"env.car": {}}, generations=2)


def test_an_option_that_is_none_is_a_fact_of_the_run():
    run = neurocar.train(**TINY)
    file = run.out / "config.toml"
    file.write_text(file.read_text().replace("[env]\n", '[env]\nlaps = "none"\n'))
    with pytest.raises(trainers.InputError, match=r"env\.laps was not set, and is now null"):
        neurocar.train(resume=run.out, generations=2)
