"""A run folder records what made it, is checked before it is written to, and loses nothing."""

import errno
import os
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIGURE8, QUICK, RANDOM, ROOT, contents, fingerprint, neurocar, sampled, sized

import trainers
from neurocar_env import Track, load_track
from trainers import RunFolder, TrainConfig, Training, train
from trainers.settings.config_file import config_text, parse_config

TINY = ["--population", 10, "--generations", 6]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if QUICK:  # plots take most of a small run's time
        monkeypatch.setattr(trainers, "save_plots", lambda *_: None)


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """A folder with `run`, which was changed when it was resumed, and `other`, which has another seed."""
    folder = tmp_path_factory.mktemp("runs")
    load_track("oval").save(folder / "mine.csv")
    settings = {"env.track": str(folder / "mine.csv"), "population": 10}
    train(FIGURE8, settings, generations=3, out=folder / "run")
    train(config={"ga.elites": 1}, resume=folder / "run", generations=6)
    train(FIGURE8, settings, generations=6, seed=1, out=folder / "other")
    return folder


def replace_in(file, old, new):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


words = st.sampled_from(["none", "\\none", "None", "", "a.b", "text"]) | st.text(
    st.characters(exclude_categories=["Cs"]), max_size=5
)
keys = st.sampled_from(["laps", "track", "text", "none", "points"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**40) | st.floats(allow_nan=False) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
tables = st.dictionaries(keys, values, max_size=3)


@settings(max_examples=sized(25, 200, 200))
@given(env=tables, groups=st.lists(tables, max_size=2), agent=tables, own=tables, budget=st.none() | st.integers(1, 99))
def test_every_config_survives_writing_and_reading(env, groups, agent, own, budget):
    changes = [{"generation": 2, "set": {"ga.elites": 1}, "cut_at": budget}]
    config = TrainConfig(env=env, groups=groups, agent=agent, own=own, max_steps=budget, changes=changes)
    assert parse_config(config_text(config), "text") == config


def test_a_run_that_starts_from_another_resumes_on_its_road():
    np.savetxt("road.csv", [(30 * i, i % 3 * 4) for i in range(10)], delimiter=",")
    neurocar(
        "train", "--track", "road.csv", "--set", "env.track_scale=2", "--set", "env.track_width=12", *TINY, "--out", "a"
    )
    neurocar("train", "--start-from", "a", *TINY, "--out", "b")
    shutil.rmtree("a")
    neurocar("train", "--resume", "b", "--generations", 8)
    assert trainers.load_champion("b").env.single().unwrapped.track == load_track("road.csv", scale=2, width=12)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda: os.remove("run/checkpoint.npz"), [], "no checkpoint.npz"),
        (lambda: None, ["--generations", 3], "has reached 6"),
        (lambda: None, ["--max-steps", 10], "max_steps is a total"),
        (lambda: replace_in("run/config.toml", "Figure8", "Oval"), [], "env.id was"),
        (lambda: replace_in("run/config.toml", "[env]", "[env]\nlaps = 2"), [], "env.laps was not set"),
        (lambda: replace_in("run/config.toml", "mutation_rate = 0.1", "mutation_rate = 0.2"), [], "ga.mutation_rate"),
        (lambda: replace_in("run/config.toml", '"ga.elites" = 1', '"ga.elites" = 2'), [], "the changes"),
        (lambda: load_track("circuit").save("run/tracks/mine.csv"), [], "env.track was"),
        (lambda: shutil.copy("other/champion.npz", "run"), [], "from another run"),
        (lambda: shutil.copy("other/checkpoint.npz", "run"), [], "seed was 1"),
    ],
)
def test_a_resume_that_would_spoil_a_run_is_refused(two_runs, spoil, options, message):
    shutil.copytree(two_runs, ".", dirs_exist_ok=True)
    spoil()
    before = contents("run")
    assert message in neurocar("train", "--resume", "run", *options, status=2).err and contents("run") == before


def test_a_resume_with_nothing_to_do_keeps_the_budget_that_made_the_run():
    train(FIGURE8, generations=20, seed=1, out="run")
    train(resume="run", stop_on_success=True)
    assert train(config=RunFolder("run").read_config()).generations == 20


def test_a_better_champion_from_the_last_validation_of_a_stopped_run_is_not_lost():
    settings = {"env.random_start": True, "env.time_limit": 5, "evaluation.validation_interval": 100, "population": 12}
    first = train(FIGURE8, settings, generations=6, out="halves")
    assert first.champion.about["generation"] == 6 and first.best_return > first.history[-1].champion_return
    train(resume="halves", generations=7)
    train(FIGURE8, settings, generations=7, out="whole")
    assert fingerprint("halves") == fingerprint("whole")
    kept = [trainers.load_champion(file).about["score"] for file in Path("halves").glob("*champion*")]
    assert max(kept) >= first.best_return


@pytest.mark.slow
def test_the_last_generation_is_validated_and_a_resume_is_still_exact():
    preset = trainers.read_config(ROOT / "neurocar/presets/highway.toml")
    train(config=preset, population=30, generations=10, out="halves")
    first = trainers.load_champion("halves")
    assert (
        first.about["generation"] == 10 and first.about["score"] > RunFolder("halves").read_metrics()[0].champion_return
    )
    train(resume="halves")
    assert trainers.load_champion("halves").network.equals(first.network)
    for total in (12, 14):
        train(resume="halves", generations=total)
    train(config=preset, population=30, generations=14, out="whole")
    assert fingerprint("halves") == fingerprint("whole")
    assert (
        max(trainers.load_champion(file).about["score"] for file in Path("halves").glob("*champion*"))
        >= first.about["score"]
    )


def test_a_run_replaces_no_file_of_the_users():
    Path("tracks").mkdir()
    Path("starts").mkdir()
    load_track("oval").save("mine.csv")
    for name in ("tracks/mine.csv", "starts/1.npz", "tracks/.notes.12.partial.txt"):
        Path(name).write_text("the user's")
    neurocar("train", "--track", "mine.csv", *TINY, "--out", "first")
    before = contents(".")
    neurocar("train", "--start-from", "first", *TINY, "--out", ".")
    neurocar("train", "--resume", ".", "--generations", 7)
    assert "no trace" in neurocar("eval", ".", "--trace", "mine.csv", status=2).err
    assert before.items() <= contents(".").items()


@pytest.mark.parametrize("name", ["learning_curve.png", "versions.json", "hall_of_fame/generation-000005.npz"])
def test_a_folder_with_a_file_in_the_way_is_refused(name):
    Path("hall_of_fame").mkdir()
    Path(name).write_text("the user's")
    assert Path(name).name in neurocar("train", "--out", ".", status=2).err and list(contents(".")) == [name]


def test_a_wrapper_that_fails_at_once_leaves_no_folder():
    with pytest.raises(TypeError):
        train(FIGURE8, {"env.wrappers": "own_code:Scaled(factor=None)"}, out="run")
    assert not Path("run").exists()


@pytest.mark.parametrize("for_good", [False, True])
def test_metrics_that_cannot_be_written_do_not_end_a_run(caplog, for_good):
    def obstruct(row):
        if row.generation == 2:
            os.remove("run/metrics.csv")
            os.mkdir("run/metrics.csv")
        if row.generation == 4 and not for_good:
            os.rmdir("run/metrics.csv")

    result = train(FIGURE8, population=10, generations=6, out="run", on_generation=obstruct)
    assert (
        "cannot write run/metrics.csv" in caplog.text
        and RunFolder("run").read_champion().about == result.champion.about
    )
    if for_good:
        os.rmdir("run/metrics.csv")
        train(resume="run")
    assert RunFolder("run").read_metrics() == result.history


def test_a_file_that_is_held_for_a_moment_is_waited_for(monkeypatch, caplog):
    refused, replace = set(), os.replace

    def held_at_first(draft, path):
        refused.symmetric_difference_update({path})
        if path in refused:
            raise PermissionError(errno.EACCES, "in use")
        replace(draft, path)

    train(FIGURE8, population=10, generations=6, out="plain")
    monkeypatch.setattr(os, "replace", held_at_first)
    train(FIGURE8, population=10, generations=6, out="run")
    assert fingerprint("run") == fingerprint("plain") and not caplog.text


def test_a_last_checkpoint_that_fails_still_leaves_the_champion():
    with Training(FIGURE8, TrainConfig(population=10, generations=8), "run") as training:
        while not training.done:
            training.advance()
        os.rename("run/checkpoint.npz", "first.npz")
        os.mkdir("run/checkpoint.npz")
        with pytest.raises(ValueError, match=r"cannot write run.checkpoint"):
            training.finish()
    assert trainers.load_champion("run").about["score"] == training.champion.about["score"]
    os.rmdir("run/checkpoint.npz")
    os.rename("first.npz", "run/checkpoint.npz")
    assert train(resume="run").best_return == training.champion.about["score"]


@pytest.mark.slow
def test_the_hall_of_fame_holds_a_large_track_once():
    circle = 300 * np.exp(2j * np.pi * np.arange(20_000) / 20_000)
    Track(np.column_stack([circle.real, circle.imag]), 12).save("large.csv")
    neurocar("train", "--track", "large.csv", "--set", "env.time_limit=1", "--population", 4, "--out", "run")
    assert sum(map(len, contents("run").values())) < 4 * Path("large.csv").stat().st_size
    trainers.load_champion("run/hall_of_fame/generation-000050.npz").save("alone.npz")
    shutil.rmtree("run")
    assert neurocar("eval", "alone.npz", "--json").json["results"][0]["track"] == "large"


@pytest.mark.parametrize("room_for", ["config.toml", ("config.toml", ".csv", ".json")])
def test_a_disk_that_is_full_from_the_start_gives_advice_that_works(monkeypatch, room_for):
    replace = os.replace

    def nearly_full(draft, path):
        if not str(path).endswith(room_for):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", nearly_full)
        advice = neurocar("train", *TINY, "--out", "run", status=2).err.splitlines()[-1]
    assert "resume" not in advice and "--preset run/config.toml" in advice.replace(os.sep, "/")
    neurocar("train", "--preset", "run/config.toml", "--out", "again")
    can_resume = "resume it" in neurocar("train", "--out", "run", status=2).err
    neurocar("train", "--resume", "run", status=0 if can_resume else 2)


@pytest.mark.parametrize("release", sampled([1, 2], quick=1))
def test_a_champion_that_was_validated_on_a_smaller_pool_is_scored_again(release):
    def true_score(champion):
        with gym.make(RANDOM, split="validation") as env:
            return np.mean([trainers.play(champion, env, 1_000_000 + index).total_reward for index in range(16)])

    with zipfile.ZipFile(ROOT / f"tests/release/format-{release}.zip") as stored:
        stored.extractall(members=[name for name in stored.namelist() if name.startswith("pool/")])
    before = trainers.load_champion("pool")
    assert before.about["score"] != pytest.approx(true_score(before), rel=1e-2)
    train(resume="pool", generations=7)
    kept = [trainers.load_champion(file) for file in Path("pool").glob("*champion*.npz")]
    assert [one.about["score"] for one in kept] == pytest.approx([true_score(one) for one in kept])
    assert max(one.about["score"] for one in kept) >= true_score(before) - 1e-6
