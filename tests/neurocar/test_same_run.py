"""Python and the command line mean the same by the same settings."""

import importlib.util
import itertools
import tomllib

import pytest
from support import fingerprint, sized
from support import neurocar as command

import neurocar
import trainers
from neurocar.experiments import PRESETS

EVOLUTION, RL = ["ga", "es", "cma", "neat"], ["ppo", "sac", "dqn"]
# In CI, every preset and every algorithm; in full, every pair.
PAIRS = sized(
    [("checkpoints", "es"), ("mirror", "neat")],
    list(zip(PRESETS, itertools.cycle([*EVOLUTION, *RL]))),
    [(preset, algo) for preset in PRESETS for algo in (*EVOLUTION, *RL)],
)


@pytest.mark.parametrize(("preset", "algo"), PAIRS)
def test_each_interface_gives_the_same_run_and_resumes_the_others(tmp_path, monkeypatch, preset, algo):
    if algo in RL and not importlib.util.find_spec("stable_baselines3"):
        pytest.skip("needs the rl extra")
    monkeypatch.chdir(tmp_path)
    small = {"population": 8} if algo in EVOLUTION else {f"{algo}.round_steps": 600, f"{algo}.envs": 4}
    settings = {**small, "env.pool_size": 2, "env.time_limit": 3, "evaluation.validation_scenarios": 2}
    options = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
    if preset == "generalist":  # its own pool takes a minute to generate
        settings["groups"] = [{"track": "varied", "pool_size": 2}]
        options += ["--set", "groups=[{track='varied', pool_size=2}]"]
    arguments = "train", "--preset", preset, "--algo", algo, *options, "--generations", 1, "--out", "a"
    if (preset, algo) == ("highway", "sac"):
        assert "sac needs Box actions" in command(*arguments, status=2).err
        return
    command(*arguments)
    neurocar.train(preset=preset, algo=algo, settings=settings, generations=1, out="b")
    trainers.train(config=trainers.read_config(PRESETS[preset]), algo=algo, generations=1, out="c", **settings)
    assert fingerprint("a") == fingerprint("b") == fingerprint("c")
    assert len({(tmp_path / name / "config.toml").read_text() for name in "abc"}) == 1
    trainers.train(resume="a", generations=2)
    command("train", "--resume", "b", "--generations", 2)
    neurocar.train(resume="c", generations=2)
    assert fingerprint("a") == fingerprint("b") == fingerprint("c") and len(fingerprint("a")[0]) == 2


def test_results_have_the_keys_of_json(tmp_path):
    result = neurocar.train(generations=1, out=tmp_path / "a")
    assert command("train", "--generations", 1, "--out", tmp_path / "b", "--json").json.keys() <= vars(result).keys()
    assert command("eval", tmp_path / "b", "--json").json.keys() == vars(neurocar.evaluate(result)).keys()


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "es", "ga.elites": 1},
        {"algo": "neat", "network.hidden": 4},
        {"agent.cars": 4},
        {"ga.selection": "best", "ga.tournament_size": 4},
        {"algo": "own_code:CodeAgent", "evaluation.scenarios": 2},
        {"start_from": "racer", "network.hidden": 5},
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings):
    with pytest.raises(ValueError, match=f"{list(settings)[-1]} has no effect"):
        neurocar.train(settings=settings)


@pytest.mark.slow
def test_a_run_records_only_what_its_algorithm_uses(tmp_path):
    pytest.importorskip("stable_baselines3")
    neurocar.train(preset="checkpoints", algo="ppo", max_steps=100, out=tmp_path)
    recorded = tomllib.loads((tmp_path / "config.toml").read_text())
    assert not recorded.keys() & {"ga", "network", "population"} and list(recorded["evaluation"]) == [
        "validation_scenarios",
        "validations",
    ]
