"""Any policy as a driver."""

import json
import zipfile

import gymnasium as gym
import own_code
import pytest
from support import FIGURE8
from support import neurocar as command

import neurocar
import trainers


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trainers.reports.plots.save_plots", lambda *_: None)  # they take longer than these runs


def test_a_function_is_a_driver_by_itself_or_by_name():
    expected = trainers.play(own_code.steady, gym.make(FIGURE8), trainers.TEST_SEED).total_reward
    assert neurocar.evaluate(own_code.steady).mean_return == expected > 100
    assert command("eval", "own_code:steady", "--preset", "figure8", "--json").json["mean_return"] == expected


@pytest.mark.parametrize("driver", [own_code.Tiring(), "own_code:Tiring"])
def test_a_policy_with_a_memory_is_reset_for_each_episode(driver):
    first, second = neurocar.evaluate(driver, episodes=2).results
    assert first.total_reward == second.total_reward > 1 and not first.success


def test_shipped_names_work_wherever_a_run_does():
    observation = gym.make(FIGURE8, **trainers.load_champion("racer").env.options).reset()[0]
    assert (neurocar.load_driver("racer")(observation) == trainers.load_champion("racer")(observation)).all()
    assert trainers.train(start_from="racer", generations=1, population=3).best_return > 150
    assert neurocar.evaluate("rule-based", track="oval").success_rate == 1


def test_a_model_with_predict_is_a_driver_and_its_zip_is_not():
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.PPO("MlpPolicy", gym.make(FIGURE8), seed=0, device="cpu")
    by_hand = neurocar.evaluate(lambda seen: model.predict(seen, deterministic=True)[0])
    assert neurocar.evaluate(model).results == by_hand.results
    model.save("model.zip")
    assert zipfile.is_zipfile("model.zip") and "examples/sb3_driver.py" in command("eval", "model.zip", status=2).err


def test_an_agent_may_return_code(tmp_path):
    trained = command("train", "--algo", "own_code:CodeAgent", "--generations", 2, "--out", "run", "--json").json
    assert trained["test"]["success_rate"] == 1 and not (tmp_path / "run" / "champion.npz").exists()
    assert "module:name" in command("eval", "run", status=2).err


@pytest.mark.parametrize("is_snapshot", [True, False])
def test_a_code_champion_has_the_score_that_it_earns_in_the_end(is_snapshot):
    class Worsening(own_code.CodeAgent):
        rounds = 0

        def learn(self):
            super().learn()
            self.rounds += 1

        def network(self):
            then = self.rounds
            return lambda seen: own_code.steady(seen) if (then if is_snapshot else self.rounds) < 2 else [0, 0]

    result = neurocar.train(algo=Worsening, generations=2)
    assert result.best_return == result.test.mean_return and result.test.success_rate == is_snapshot


def test_drivers_are_fixed_rows_of_a_comparison():
    entrants = [own_code.CodeAgent, own_code.steady, "racer", "own_code:Tiring"]
    found = neurocar.compare(entrants, seeds=1, max_steps=5000, episodes=2)
    assert [row.algo for row in found.drivers] == ["steady", "racer", "own_code:Tiring"]
    assert found.runs[0].mean_return == found.drivers[0].mean_return > found.drivers[2].mean_return
    assert "racer" in (found.out / "results.csv").read_text()


def test_versions_are_shown_and_recorded(trained_run):
    versions = json.loads((trained_run / "versions.json").read_text())
    assert command("--version").out == f"neurocar {neurocar.__version__}\n"
    assert (versions["neurocar"], versions["gymnasium"]) == (neurocar.__version__, gym.__version__)
